"""Turning files and DataFrames into cleaned columns, ids, labels and pairs."""
