"""Working among embeddings: neighbours, choosing what to label, and spreading labels."""
