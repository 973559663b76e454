"""`Model`: a learned formula, and the ways to put it to work. All but `apply_on` and `export` go through `run`."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Unpack

import evodedup
from evodedup.api.arguments import ColumnName, TwoIds, checked
from evodedup.api.index import Index, build_index
from evodedup.api.options import ApplyingOptions, DecisionOptions, FileOptions, given, outputs_of
from evodedup.api.result import REVIEWED_PAIRS, Result
from evodedup.io.atomic import StrPath, check_outputs
from evodedup.io.write import opened, write_text
from evodedup.matching import model_file
from evodedup.records.frames import DataFrame
from evodedup.records.inputs import Data, Table, as_sources
from evodedup.results.delivery import Outputs, input_paths
from evodedup.results.explanation import Explanation
from evodedup.results.report.summary import settings, summary, verdict
from evodedup.results.run import read_request, start


class ApplyOptions(ApplyingOptions, FileOptions):
    pass


@dataclass(frozen=True, repr=False)
class Model:
    """A formula with all that it needs to find duplicates. `train` and `load` return one."""

    stored: model_file.ModelFile
    path: StrPath | None = field(default=None, compare=False)
    """The file that it was loaded from, which no output of a run may replace."""

    @property
    def formula(self) -> str:
        """The formula's text, as `with_formula` takes it."""
        return "\n".join(self.stored.formula)

    @property
    def validation(self) -> dict[str, float] | None:
        """Precision, recall and F1 on labelled entities that the search did not see; None if they were too few."""
        held_out = self.stored.training.held_out
        return held_out.model_dump() if held_out else None

    @property
    def alternatives(self) -> list["Model"]:
        """The other models of the same training, shortest first. `train` chooses among them with `prefer`."""
        return [Model(stored, self.path) for stored in self.stored.others()]

    @checked
    def with_formula(self, text: str) -> "Model":
        """A copy of the model with another formula.

        Args:
            text: The new formula.
        """
        edited = self.stored.model_copy(update={"formula": tuple(text.split("\n"))})
        return Model(model_file.from_json(edited.model_dump_json().encode(), "The new formula"))

    @checked
    def run(self, *data: Data, outputs: Outputs | None = None, **options: Unpack[ApplyingOptions]) -> Result:
        """Finds the duplicates in some data. The result answers further questions without scoring again.

        Args:
            data: One table or path for each source: one by one, in a list, or in a dict that names them.
            outputs: Files to write at once. They are checked before any work is done.
        """
        sources, constraints = as_sources(data), options.get("constraints")
        request = read_request(constraints, options.get("previous"), options.get("threshold"), options.get("precision"))
        inputs = input_paths(self.path, *sources, constraints)
        if outputs:
            outputs.check(sources, inputs, request.previous)
        result = Result(self, start(self.stored, sources, options.get("id"), request), inputs)
        if outputs:
            result.save(outputs)
        return result

    @checked
    def apply(self, *data: Data, **options: Unpack[ApplyOptions]) -> DataFrame:
        """Every row in order, with `cluster_id`, `confidence` and, for several tables, `source`.

        Args:
            data: As in `run`.
        """
        return self.run(*data, outputs=outputs_of(options), **given(options, ApplyingOptions)).clusters()

    @checked
    def index(
        self,
        *data: Data,
        id: ColumnName | None = None,
        previous: Table | None = None,
        constraints: Table | None = None,
        source: int | None = None,
    ) -> Index:
        """Prepares a master list for looking single records up. This takes somewhat longer than `apply`.

        Args:
            data: The master list: one table or path, or several parts of it for a model of one table.
            id, previous, constraints: As in `run`. They give the master list the cluster ids that `apply` would.
            source: For a model that links several tables, which of them the master list is, from 1. By default its
                columns tell.
        """
        request = read_request(constraints, previous, None, None)
        return build_index(self.stored, as_sources(data), id, request, source)

    @checked
    def golden(
        self, *data: Data, rules: Mapping[str, str] | None = None, **options: Unpack[ApplyingOptions]
    ) -> DataFrame:
        """One merged record for each cluster.

        Args:
            data: As in `run`.
            rules: As in `Result.golden`.
        """
        return self.run(*data, **options).golden(rules)

    @checked
    def filter(self, *data: Data, **options: Unpack[ApplyingOptions]) -> tuple[DataFrame, DataFrame]:
        """The fullest row of each cluster, and the other rows.

        Args:
            data: As in `run`.
        """
        return self.run(*data, **options).filter()

    @checked
    def explain(self, *data: Data, pair: TwoIds, **options: Unpack[ApplyingOptions]) -> Explanation:
        """Why two records ended together or apart.

        Args:
            data: As in `run`.
            pair: As in `Result.explain`.
        """
        return self.run(*data, **options).explain(pair)

    @checked
    def review(
        self,
        *data: Data,
        output: StrPath | None = None,
        pairs: int = REVIEWED_PAIRS,
        **options: Unpack[ApplyingOptions],
    ) -> DataFrame:
        """The pairs whose answers matter most, for a person to check. What the constraints settle is not asked.

        Args:
            data: As in `run`.
            output, pairs: As in `Result.review`.
        """
        return self.run(*data, **options).review(output, pairs=pairs)

    @checked
    def pairs(self, *data: Data, **options: Unpack[ApplyingOptions]) -> DataFrame:
        """The pairs that blocking finds and the formula does not rule out, likeliest first.

        Args:
            data: As in `run`.
        """
        return self.run(*data, **options).pairs()

    @checked
    def score(self, *data: Data, candidates: Table, **options: Unpack[ApplyingOptions]) -> DataFrame:
        """`probability` and `match` for pairs of your own choice.

        Args:
            data: As in `run`.
            candidates: As in `Result.score`.
        """
        return self.run(*data, **options).score(candidates)

    @checked
    def evaluate(
        self,
        *data: Data,
        entity: ColumnName | None = None,
        labels: Table | None = None,
        precision: float | None = None,
        report: StrPath | None = None,
        id: ColumnName | None = None,
        **options: Unpack[DecisionOptions],
    ) -> dict[str, float]:
        """Pairwise and B-cubed precision, recall and F1 of the clusters, and the recall of blocking.

        Args:
            data, id: As in `run`.
            entity, labels, precision, report: As in `Result.evaluate`.
        """
        result = self.run(*data, id=id, **options)
        return result.evaluate(entity=entity, labels=labels, precision=precision, report=report)

    @checked
    def apply_on(
        self,
        cluster: Any,
        *data: StrPath | Sequence[StrPath],
        output: StrPath,
        pairs: StrPath | None = None,
        golden: StrPath | None = None,
        rules: Mapping[str, str] | None = None,
        constraints: Table | None = None,
        id: ColumnName | None = None,
        threshold: float | None = None,
        partition_size: int | None = None,
        encoding: str | None = None,
        separator: str | None = None,
    ) -> "evodedup.Outcome":
        """As `apply`, on a Dask cluster: from files to a new folder of Parquet.

        Args:
            cluster: A `distributed.Client`, or the address of a scheduler.
            data: For each source a file, a folder or a list of files, which the workers can read. They may be URLs,
                such as `s3://bucket/customers`.
            output: The folder to make, by its path or URL.
            pairs, golden: Further folders to make, with what `Outputs` writes under these names.
            rules: As in `Outputs`.
            constraints, id, threshold: As in `run`.
            partition_size: The number of records in a task.
            encoding, separator: As in `evodedup.read`.
        """
        from evodedup.distributed.apply import apply_on

        return apply_on(
            cluster,
            self.stored,
            data,
            output=output,
            pairs=pairs,
            golden=golden,
            rules=rules,
            constraints=constraints,
            id_column=id,
            threshold=threshold,
            partition_size=partition_size,
            encoding=encoding,
            separator=separator,
        )

    @checked
    def export(self, to: str, *data: Data, id: ColumnName | None = None, output: StrPath | None = None) -> str:
        """The model as code that runs without evodedup.

        Args:
            to: `sql`, `python`, `duckdb-expression` or `postgresql-expression`.
            data: The data to fix the calibration for. Without any, it is that of the training sample.
            id: As in `run`.
            output: Where to write the code too.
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
        """The formula in plain words, the rule for a match, and how well they did in training."""
        return verdict(self.stored)

    def show(self) -> str:
        """As `describe`, after the model's columns, its blocking and the formula's text."""
        return summary(self.stored)

    @checked
    def save(self, path: StrPath) -> None:
        """Writes the model as JSON.

        Args:
            path: The file to write.
        """
        model_file.save(self.stored, path)

    def _repr_html_(self) -> str:
        """What a notebook displays."""
        from evodedup.results.report.page import render

        return str(render("model.html", verdict=verdict(self.stored), settings=settings(self.stored)))

    __str__ = __repr__ = show


@checked
def load(path: StrPath) -> Model:
    """Reads a model.

    Args:
        path: A file that `train` or `Model.save` wrote.
    """
    return Model(model_file.load(path), path)
