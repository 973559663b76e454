"""A model at work on data, and what comes of it: clusters, golden records, explanations and reports."""
