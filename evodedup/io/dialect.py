"""How delimited text is written, so that a result opens in a spreadsheet as its input did."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Dialect:
    separator: str = ","
    decimal_mark: str = "."
    """For the numbers that evodedup adds. The input's own cells are text, and stay as they are."""
    byte_order_mark: bool = False
    """Whether a file starts with the mark. Without it, Excel does not take the file for UTF-8."""


PLAIN = Dialect()
