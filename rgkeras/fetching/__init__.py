"""Clients for SkyView, VizieR and GIBS."""
