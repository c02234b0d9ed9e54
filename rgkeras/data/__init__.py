"""Readers, each returning an `ImageSet`; how pixels are prepared; splits."""
