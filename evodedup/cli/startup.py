"""Keeping the start of a command short."""

import sys


class _NoPandas:
    def find_spec(self, name: str, *_: object) -> None:
        if name == "pandas":
            raise ImportError(name)


def stop_arrow_importing_pandas() -> None:
    """Arrow imports pandas to check whether its first array is a Series, which takes longer than a small job.

    Commands pass no Series, so that one import is made to fail. Arrow still imports pandas to make a DataFrame.
    """
    import pyarrow as pa

    sys.meta_path.insert(0, finder := _NoPandas())
    try:
        pa.array([0])
    finally:
        sys.meta_path.remove(finder)
