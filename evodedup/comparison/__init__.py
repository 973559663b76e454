"""Learners side by side: each trained as `train` would, and judged on the same folds."""
