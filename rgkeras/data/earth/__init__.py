"""Georeferenced scenes: their tiles, where those lie, and labels and results on the map."""
