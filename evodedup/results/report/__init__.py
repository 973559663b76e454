"""Describing models and runs for people, as text and as HTML."""
