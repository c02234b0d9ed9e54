"""Pictures, rasters and arrays: their formats, their bands, and how they become 0–255."""
