"""Learners side by side: the same evidence, the same folds and the same budget."""

from evodedup.comparison.winner import best, train

__all__ = ["best", "train"]
