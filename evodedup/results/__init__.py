"""Applying a model to data, and the results: clusters, golden records, joins, explanations and reports."""
