"""The command that opens the page in the browser."""

from typing import Annotated

from typer import Argument, Option


def ui(
    data: Annotated[
        list[str] | None, Argument(metavar="[DATA]...", help="One table or two, or drop them later.")
    ] = None,
    model: Annotated[str | None, Option(metavar="FILE", help="Match with this model instead of learning one.")] = None,
    port: Annotated[int, Option(metavar="N", min=0, max=65535, help="The port; by default any free one.")] = 0,
    browser: Annotated[bool, Option(help="Open the page in the browser.")] = True,
) -> None:
    """Find, check and merge duplicates on a page in the browser. Nothing leaves this computer."""
    from evodedup.ui.server import serve

    serve(data or [], model, port, browser)
