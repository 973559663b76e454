"""Applying a model on a Dask cluster. `apply.py` shows the flow; every step calls the kernels of a local run."""
