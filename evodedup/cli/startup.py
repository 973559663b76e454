"""Keeping the start of a command short."""

import sys


class _NoPandas:
    def find_spec(self, name: str, *_: object) -> None:
        if name == "pandas":
            raise ImportError(name)


def spare_arrow_pandas() -> None:
    """Arrow imports pandas to see whether its first array comes from a Series, which takes longer than a small job.

    Commands have no Series. Arrow asks once, and still imports pandas when told to make a DataFrame.
    """
    import pyarrow as pa

    sys.meta_path.insert(0, finder := _NoPandas())
    try:
        pa.array([0])
    finally:
        sys.meta_path.remove(finder)
