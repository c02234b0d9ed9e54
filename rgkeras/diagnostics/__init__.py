"""Metrics, novelty, shift, class fractions and audits, on plain arrays."""
