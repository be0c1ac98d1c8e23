"""Rows as a user's CSV or Parquet file, written a batch at a time."""

import csv
import io
import itertools
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import BinaryIO

import pyarrow as pa
import pyarrow.parquet as pq

from games.kit.errors import UsageError, quoted
from solver.present.columns import csv_cell
from solver.present.destination import File, checked_path
from solver.store.ownership import table_files

Batch = Sequence[Sequence[object]]

_FORMATS = {"": "csv", ".csv": "csv", ".parquet": "parquet", ".pq": "parquet"}


def rows_path(file: File) -> Path:
    """Among a table's parts, the file could replace one or be taken for one."""
    path = checked_path(file)
    if table_files(path.resolve().parent):
        raise UsageError(f"{quoted(file, 300)} is inside a table's folder. Choose another place.")
    return path


def format_of(path: Path, other_cure: str = "") -> str:
    if path.suffix.lower() not in _FORMATS:
        raise UsageError(
            f"Cannot tell the format of {quoted(path.name)}. End the name in .csv or .parquet"
            f"{other_cure}."
        )
    return _FORMATS[path.suffix.lower()]


def write_rows(stream: BinaryIO, format: str, schema: pa.Schema, batches: Iterable[Batch]) -> None:
    if format == "parquet":
        with pq.ParquetWriter(stream, schema, compression="zstd") as writer:
            for rows in filter(None, batches):
                writer.write_table(pa.table(list(zip(*rows, strict=True)), schema=schema))
        return
    for rows in itertools.chain([[schema.names]], batches):
        text = io.StringIO()
        csv.writer(text, lineterminator="\n").writerows(map(csv_cell, row) for row in rows)
        stream.write(text.getvalue().encode())
