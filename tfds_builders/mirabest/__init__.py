"""MiraBest."""
