"""What people have decided: the log on disk, what stands by it, and the rules for adding."""
