"""Readers, each returning an `ImageSet`, and how their pixels are prepared."""
