"""From a run folder to the models that servers load."""
