"""The run folder, and everything that runs a finished model. It needs no TensorFlow."""
