"""How delimited text is written, so that a result opens in a spreadsheet as its input did."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Dialect:
    separator: str = ","
    decimal_mark: str = "."
    """Applies to the numbers that evodedup adds. The input's own cells are text, and stay as they are."""
    byte_order_mark: bool = False
    """Whether to write the mark, by which Excel recognises UTF-8. Set if the input had one or was not UTF-8."""


PLAIN = Dialect()
