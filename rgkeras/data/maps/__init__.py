"""Scenes as pixels to be mapped: points on them, their labels, and the map as a file."""
