"""Plots, pictures and HTML reports."""
