"""Turning prepared images into a run folder. `trainers.trainer_for` is the way in."""
