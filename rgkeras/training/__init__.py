"""The engine that all recipes share, from prepared images to a run folder."""
