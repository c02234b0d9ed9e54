"""A pretrained backbone, and labels spread over the pool."""
