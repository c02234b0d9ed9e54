"""SimCLR on all the bands, with no download."""
