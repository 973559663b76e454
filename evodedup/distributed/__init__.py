"""Applying a model on a Dask cluster. `apply.py` shows the flow, and each step calls the functions of a local run.

The data is divided in three ways, and each division is a `Chunks` with one task for each of its items:

- A piece is a run of input rows from one file.
- A partition is a run of cleaned records, which are sorted by content as in a local run.
- A batch is a set of candidate pairs that one task scores.
"""
