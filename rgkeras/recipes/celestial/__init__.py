"""CELESTIAL (Kotha et al.), as published."""
