"""Applying a model on a Dask cluster. `apply.py` shows the flow, and each step calls the functions of a local run.

The data is divided in three ways. Each division is a `Chunks` (a Dask collection) with one task per item:

- A piece is a range of consecutive input rows from one file.
- A partition is a range of consecutive cleaned records, which are sorted by content as in a local run.
- A batch is a set of candidate pairs that one task scores.
"""
