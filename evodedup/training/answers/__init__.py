"""Generalises the user's few yes/no answers to all pairs, and writes the result into a formula."""
