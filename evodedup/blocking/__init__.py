"""Blocking: finding the candidate pairs that are worth scoring, without looking at all pairs."""
