"""A run's images: read once, kept on disk, and parted into labelled, pool and test."""
