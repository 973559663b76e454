"""The command that says why two records ended together or apart."""

from typing import Annotated

from typer import Option

from evodedup.cli import options as o
from evodedup.cli.apply import Constraints, Threshold, read_given


def explain(
    model: o.ModelFile,
    data: o.DataFiles,
    pair: Annotated[tuple[str, str], Option(metavar="ID ID", help="Two records; SOURCE:ID where ids overlap.")],
    constraints: Constraints = None,
    threshold: Threshold = None,
    id: o.IdColumn = None,
    encoding: o.Encoding = None,
    separator: o.Separator = None,
    record: o.Record = None,
) -> None:
    """Show two records, what each term of the formula adds, and what joined or parted them."""
    from evodedup.matching.model_file import load
    from evodedup.results import explanation
    from evodedup.results.run import Request, start

    request = Request(read_given(constraints), threshold=threshold)
    print(explanation.explain(start(load(model), o.read_all(data, encoding, separator, record), id, request), pair))
