"""The command that shows what evodedup does."""

from typing import Annotated

from typer import Argument

import evodedup


def demo(folder: Annotated[str, Argument(help="Where to leave the files.")] = "evodedup-demo") -> None:
    """Train on a generated customer list, apply the formula to another, and leave the files to play with."""
    evodedup.demo(folder)
