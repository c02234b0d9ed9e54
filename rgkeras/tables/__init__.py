"""Tables as people save them: their columns, reading and writing, and `--where`."""
