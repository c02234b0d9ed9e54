"""Slijepcevic et al. (2022), as published."""
