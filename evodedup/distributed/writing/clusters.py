"""Every input row with its cluster, in a file for each piece of the input."""

import numpy as np
import pyarrow as pa

from evodedup.distributed.clusters import Clusters
from evodedup.distributed.reading.load import Input, Loaded
from evodedup.distributed.rows import Rows
from evodedup.distributed.tasks import NUMBER, gather
from evodedup.distributed.writing.folders import Folder
from evodedup.io.annotate import annotated
from evodedup.io.source import Source
from evodedup.results.run import DECIMALS


def write_clusters(folder: Folder, loaded: Loaded, clusters: Clusters) -> None:
    gather(_write, folder, loaded.given, NUMBER, loaded.tables, clusters.of_rows)


def _write(folder: Folder, given: Input, piece: int, table: Source, of_rows: Rows) -> None:
    given.check_unchanged(piece, table)
    added: dict[str, np.ndarray | pa.Array] = {"cluster_id": of_rows[0], "confidence": of_rows[1].round(DECIMALS)}
    if len(given.names) > 1:
        added["source"] = pa.repeat(given.names[given.source[piece]], len(table))
    # Beside empty tables of every schema, each file gets the same columns and types.
    others = [Source("", schema.empty_table()) for schema in given.schemas]
    folder.write(annotated([*others, table], added), piece, len(given.source))
