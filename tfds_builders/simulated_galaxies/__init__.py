"""Simulated radio galaxies."""
