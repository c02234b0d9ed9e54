"""SimCLR on a log-polar network, under a kernel head."""
