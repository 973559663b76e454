"""Speeds up the start of a command by avoiding the import of pandas."""

import sys


class _NoPandas:
    def find_spec(self, name: str, *_: object) -> None:
        if name == "pandas":
            raise ImportError(name)


def stop_arrow_importing_pandas() -> None:
    """Stops Arrow from importing pandas when it builds its first array. That import takes longer than a small job.

    Arrow only wants to check for a Series, which commands never pass. It can still import pandas to make a DataFrame.
    """
    import pyarrow as pa

    sys.meta_path.insert(0, finder := _NoPandas())
    try:
        pa.array([0])
    finally:
        sys.meta_path.remove(finder)
