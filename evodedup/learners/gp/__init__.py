"""Genetic programming: the default learner, and the classic method of the papers."""
