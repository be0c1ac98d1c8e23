"""Exported rows as CSV or Parquet."""

import csv
import io
from collections.abc import Iterable
from typing import Any, BinaryIO

import pyarrow as pa
import pyarrow.parquet as pq

from solver.analysis.export.describing import ExportRow
from solver.model.results import csv_cell

_FIELDS = {
    **dict.fromkeys(("position", "to_move", "value"), pa.string()),
    "remoteness": pa.int32(),
    "best_moves": pa.string(),
    **dict.fromkeys(("tier", "key", "positions"), pa.int64()),
}
_CHANCES = "win", "draw", "loss"


def write_csv(stream: BinaryIO, batches: Iterable[list[ExportRow]], chance: bool) -> None:
    stream.write(csv_bytes([_schema(chance).names]))
    for rows in batches:
        stream.write(csv_bytes(map(cells, rows)))


def write_parquet(stream: BinaryIO, batches: Iterable[list[ExportRow]], chance: bool) -> None:
    schema = _schema(chance)
    with pq.ParquetWriter(stream, schema, compression="zstd") as writer:
        for rows in filter(None, batches):
            writer.write_table(pa.table(list(zip(*map(cells, rows), strict=True)), schema=schema))


def cells(row: ExportRow) -> list[Any]:
    chances = [float(getattr(row.chances, name)) for name in _CHANCES if row.chances]
    return [*(getattr(row, name) for name in _FIELDS), *chances]


def csv_bytes(rows: Iterable[Iterable[object]]) -> bytes:
    text = io.StringIO()
    csv.writer(text, lineterminator="\n").writerows(map(csv_cell, row) for row in rows)
    return text.getvalue().encode()


def _schema(chance: bool) -> pa.Schema:
    return pa.schema(_FIELDS | {f"{name}_chance": pa.float64() for name in _CHANCES if chance})


WRITERS = {"csv": write_csv, "parquet": write_parquet}
