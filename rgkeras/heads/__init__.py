"""Classifiers on fixed embeddings, in NumPy and SciPy."""
