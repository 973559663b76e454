"""`Model`: a learned formula and the ways to use it. Most methods call `run`, and then a method of its `Result`."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Annotated, Any, Unpack

import evodedup
from evodedup.api import options as o
from evodedup.api.arguments import checked
from evodedup.api.index import Index, build_index
from evodedup.api.result import REVIEWED_PAIRS, Result, ReviewedPairs, TargetPrecision
from evodedup.io.atomic import StrPath, check_outputs
from evodedup.io.write import opened, write_text
from evodedup.matching import model_file
from evodedup.records.frames import DataFrame
from evodedup.records.inputs import Data, as_sources
from evodedup.results.delivery import input_paths
from evodedup.results.explanation import Explanation
from evodedup.results.report.summary import description, settings, summary
from evodedup.results.run import start


class ApplyOptions(o.ApplyingOptions, o.FileOptions):
    pass


class DaskOptions(o.DecisionOptions, total=False):
    pairs: Annotated[StrPath | None, "A folder to make for the pairs that were not ruled out."]
    golden: Annotated[StrPath | None, "A folder to make for one merged record of each cluster."]
    rules: o.GoldenRules
    partition_size: Annotated[int | None, "The number of records in one Dask task."]
    encoding: Annotated[str | None, "The encoding of the data, if it is misjudged."]
    separator: Annotated[str | None, "The separator of the data, if it is misjudged."]


@dataclass(frozen=True, repr=False)
class Model:
    """A formula with all that it needs to find duplicates. `train` and `load` return one."""

    stored: model_file.ModelFile
    path: StrPath | None = field(default=None, compare=False)
    """The file that the model was loaded from. No output of a run may replace it."""

    @property
    def formula(self) -> str:
        """The formula's text, as `with_formula` takes it."""
        return "\n".join(self.stored.formula)

    @property
    def validation(self) -> dict[str, float] | None:
        """Precision, recall and F1 on held-out entities, or None if there were too few labels to hold any out."""
        held_out = self.stored.training.held_out
        return held_out.model_dump() if held_out else None

    @property
    def alternatives(self) -> list["Model"]:
        """The other models that the same training produced, shortest first. `train(prefer=...)` picks among them."""
        return [Model(stored, self.path) for stored in self.stored.others()]

    @checked
    def with_formula(self, text: Annotated[str, "The new formula."]) -> "Model":
        """Returns a copy of the model with another formula."""
        edited = self.stored.model_copy(update={"formula": tuple(text.split("\n"))})
        return Model(model_file.from_json(edited.model_dump_json().encode(), "The new formula"))

    @checked
    def run(self, *data: o.Tables, outputs: o.OutputFiles = None, **options: Unpack[o.ApplyingOptions]) -> Result:
        """Finds the duplicates in some data. The result gives clusters, pairs and more without scoring again."""
        sources, request = as_sources(data), o.request_of(options)
        inputs = o.inputs_of(options, self.path, *sources)
        if outputs:
            outputs.check(sources, inputs, request.previous)
        result = Result(self, start(self.stored, sources, options.get("id"), request), inputs)
        if outputs:
            result.save(outputs)
        return result

    @checked
    def apply(self, *data: o.Tables, **options: Unpack[ApplyOptions]) -> DataFrame:
        """Returns every row in order, with `cluster_id`, `confidence` and, for several tables, `source`."""
        return self.run(*data, outputs=o.outputs_of(options), **o.given(options, o.ApplyingOptions)).clusters()

    @checked
    def golden(self, *data: o.Tables, rules: o.GoldenRules = None, **options: Unpack[o.ApplyingOptions]) -> DataFrame:
        """Returns one merged record for each cluster."""
        return self.run(*data, **options).golden(rules)

    @checked
    def filter(self, *data: o.Tables, **options: Unpack[o.ApplyingOptions]) -> tuple[DataFrame, DataFrame]:
        """Returns two tables: the fullest row of each cluster, and the other rows."""
        return self.run(*data, **options).filter()

    @checked
    def explain(self, *data: o.Tables, pair: o.Pair, **options: Unpack[o.ApplyingOptions]) -> Explanation:
        """Explains why two records ended in one cluster or in different ones."""
        return self.run(*data, **options).explain(pair)

    @checked
    def review(
        self,
        *data: o.Tables,
        output: o.Output = None,
        pairs: ReviewedPairs = REVIEWED_PAIRS,
        **options: Unpack[o.ApplyingOptions],
    ) -> DataFrame:
        """Returns the pairs most worth checking, as `Result.review` does. Constrained pairs are left out."""
        return self.run(*data, **options).review(output, pairs=pairs)

    @checked
    def pairs(self, *data: o.Tables, **options: Unpack[o.ApplyingOptions]) -> DataFrame:
        """Returns the pairs that blocking finds and the formula does not rule out, likeliest first."""
        return self.run(*data, **options).pairs()

    @checked
    def score(self, *data: o.Tables, candidates: o.Candidates, **options: Unpack[o.ApplyingOptions]) -> DataFrame:
        """Returns `probability` and `match` for pairs of your own choice."""
        return self.run(*data, **options).score(candidates)

    @checked
    def evaluate(
        self,
        *data: o.Tables,
        entity: o.Entity = None,
        labels: o.Labels = None,
        precision: TargetPrecision = None,
        report: o.Report = None,
        id: o.Id = None,
        **options: Unpack[o.DecisionOptions],
    ) -> dict[str, float]:
        """Measures pairwise and B-cubed precision, recall and F1 of the clusters, and the recall of blocking."""
        result = self.run(*data, id=id, **options)
        return result.evaluate(entity=entity, labels=labels, precision=precision, report=report)

    @checked
    def index(
        self,
        *data: Annotated[Data, "The master list: a table or path. A model of one table also takes it in parts."],
        id: o.Id = None,
        previous: o.Previous = None,
        constraints: o.Constraints = None,
        source: int | None = None,
    ) -> Index:
        """Prepares a master list for looking up single records. This takes somewhat longer than `apply`.

        Args:
            source: For a model that links several tables, which of them the master list is, numbered from 1. By
                default its columns decide.
        """
        request = o.request_of({"constraints": constraints, "previous": previous})
        return build_index(self.stored, as_sources(data), id, request, source)

    @checked
    def apply_on(
        self,
        cluster: Any,
        *data: StrPath | Sequence[StrPath],
        output: StrPath,
        id: o.Id = None,
        **options: Unpack[DaskOptions],
    ) -> "evodedup.Outcome":
        """As `apply`, on a Dask cluster: reads files and writes a new folder of Parquet.

        Args:
            cluster: A `distributed.Client`, or the address of a scheduler.
            data: For each source a file, a folder or a list of files that the workers can read. They may be URLs,
                such as `s3://bucket/customers`.
            output: The path or URL of the folder to make.
        """
        from evodedup.distributed.apply import apply_on

        every_option: dict[str, Any] = dict.fromkeys(DaskOptions.__annotations__) | options
        return apply_on(cluster, self.stored, data, output=output, id_column=id, **every_option)

    @checked
    def export(self, to: str, *data: Data, id: o.Id = None, output: o.Output = None) -> str:
        """Returns the model as code that runs without evodedup.

        Args:
            to: `sql`, `python`, `duckdb-expression` or `postgresql-expression`.
            data: The data to calibrate the probabilities for. By default they are calibrated for the training sample.
        """
        from evodedup.export import export

        sources = as_sources(data) if data else []
        check_outputs([output], input_paths(self.path, *sources))
        code = export(self.stored, to, sources, id)
        if output is not None:
            with opened(output) as file:
                write_text(file, code.encode())
        return code

    def describe(self) -> str:
        """Returns the formula in plain words, the threshold, and the accuracy on held-out entities."""
        return description(self.stored)

    def show(self) -> str:
        """Returns the model's columns, its blocking and the formula's text, followed by `describe()`."""
        return summary(self.stored)

    @checked
    def save(self, path: o.OutputPath) -> None:
        """Writes the model as JSON."""
        model_file.save(self.stored, path)

    def _repr_html_(self) -> str:
        from evodedup.results.report.page import render

        return str(render("model.html", description=description(self.stored), settings=settings(self.stored)))

    __str__ = __repr__ = show


@checked
def load(path: Annotated[StrPath, "A file that `train` or `Model.save` wrote."]) -> Model:
    """Reads a model."""
    return Model(model_file.load(path), path)
