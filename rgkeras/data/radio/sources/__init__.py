"""From emission to galaxies: finding components, and joining them into sources."""
