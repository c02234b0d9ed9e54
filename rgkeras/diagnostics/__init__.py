"""Metrics, calibration and novelty, on plain arrays."""
