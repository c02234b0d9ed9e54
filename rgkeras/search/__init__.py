"""The index, ranking its images, and choosing which to label."""
