"""Models with scikit-learn's methods."""
