"""The CSV conventions of an input file. Outputs reuse them, so that a spreadsheet opens both in the same way."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Dialect:
    separator: str = ","
    decimal_mark: str = "."
    """Applies to the numbers that evodedup adds. The input's own cells are text, and stay as they are."""
    byte_order_mark: bool = False
    """Whether to write a BOM, which Excel needs to recognise UTF-8. True if the input had one or was not UTF-8."""


PLAIN = Dialect()
