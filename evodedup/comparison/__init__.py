"""Learners side by side: the same evidence, the same folds and the same budget."""
