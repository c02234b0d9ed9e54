"""Tables of sky positions, as source finders and surveys write them."""
