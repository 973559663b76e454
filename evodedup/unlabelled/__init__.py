"""Learning without labels: the data suggests its own entities, and those teach a formula."""
