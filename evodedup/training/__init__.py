"""Training: turns records, with or without labels, into a model."""
