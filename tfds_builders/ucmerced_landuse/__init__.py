"""UC Merced Land Use."""
