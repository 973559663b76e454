"""Blocking: finding the pairs that are worth a score, without looking at all pairs."""
