"""Writing every input row with its cluster, in a file for each piece of the input."""

import pyarrow as pa

from evodedup.distributed.reading.load import Input
from evodedup.distributed.rows import Rows
from evodedup.distributed.writing.folders import Folder
from evodedup.io.annotate import annotated
from evodedup.io.source import Source
from evodedup.results.run import DECIMALS


def write_piece(folder: Folder, given: Input, piece: int, table: Source, clusters: Rows) -> None:
    rows = given.rows(piece, table)
    added = {"cluster_id": clusters["cluster_id"], "confidence": clusters["confidence"].round(DECIMALS)}
    if len(given.names) > 1:
        added["source"] = pa.repeat(given.names[given.source[piece]], len(rows))
    # Stacking the piece under an empty table of each schema gives all files the same columns and types.
    empty = [Source("", schema.empty_table()) for schema in given.schemas]
    folder.write(annotated([*empty, table], added), piece, len(given.source))
