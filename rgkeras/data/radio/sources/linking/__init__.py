"""The parts of `joining.join`: which pairs to weigh, what to measure of them, and the networks."""
