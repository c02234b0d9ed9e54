"""Whole scenes: mapping them, writing the map, and measuring its classes."""
