"""Compares learners: each is trained as `train` would train it, and evaluated on the same folds."""
