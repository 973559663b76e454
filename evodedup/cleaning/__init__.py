"""Turning raw cells into values that can be compared, and recognising what a column holds."""
