"""What a distributed run reports. Importing it needs no Dask."""

from dataclasses import dataclass

from evodedup.results.report.summary import tally_of


@dataclass(frozen=True)
class Outcome:
    records: int
    duplicates: int
    clusters: int
    """The number of clusters that have several records."""
    pairs: int
    """The number of candidate pairs that were scored."""

    def __str__(self) -> str:
        return tally_of(self.records, self.duplicates, self.clusters)
