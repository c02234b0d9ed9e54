"""The whole archive as a map: of its embedding, or of the sky or the ground."""
