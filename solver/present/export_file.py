"""Exported rows as CSV or Parquet."""

import csv
import io
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any, BinaryIO

import pyarrow as pa
import pyarrow.parquet as pq

from solver.model.results import OPTIONAL, Chances, ResultList, ValuedResult
from solver.model.valuations.base import Valuation
from solver.present.columns import csv_cell

_FIELDS = {
    **dict.fromkeys(("position", "to_move", "value"), pa.string()),
    "remoteness": pa.int32(),
    "best_moves": pa.string(),
    **dict.fromkeys(("tier", "key", "positions"), pa.int64()),
}


@dataclass(frozen=True)
class ExportRow(ValuedResult):
    """A position that stands for its class: the `positions` that are symmetric to it."""

    position: str
    to_move: str
    value: str | None
    remoteness: int | None
    #: With a space between them. In a game of chance, the best for each throw.
    best_moves: str
    tier: int
    key: int
    positions: int
    chances: Chances | None = field(default=None, metadata=OPTIONAL)


class ExportRows(ResultList[ExportRow]):
    def __init__(self, rows: Iterable[ExportRow], valuation: Valuation) -> None:
        super().__init__(rows)
        self._valuation = valuation

    def _columns(self) -> list[str]:
        return _schema(self._valuation).names


def write_csv(stream: BinaryIO, batches: Iterable[list[ExportRow]], valuation: Valuation) -> None:
    stream.write(_csv_bytes([_schema(valuation).names]))
    for rows in batches:
        stream.write(_csv_bytes(_cells(rows, valuation)))


def write_parquet(
    stream: BinaryIO, batches: Iterable[list[ExportRow]], valuation: Valuation
) -> None:
    schema = _schema(valuation)
    with pq.ParquetWriter(stream, schema, compression="zstd") as writer:
        for rows in filter(None, batches):
            columns = list(zip(*_cells(rows, valuation), strict=True))
            writer.write_table(pa.table(columns, schema=schema))


def _cells(rows: list[ExportRow], valuation: Valuation) -> list[list[Any]]:
    return [[*(getattr(r, name) for name in _FIELDS), *valuation.result_cells(r)] for r in rows]


def _csv_bytes(rows: Iterable[Iterable[object]]) -> bytes:
    text = io.StringIO()
    csv.writer(text, lineterminator="\n").writerows(map(csv_cell, row) for row in rows)
    return text.getvalue().encode()


def _schema(valuation: Valuation) -> pa.Schema:
    return pa.schema({**_FIELDS, **valuation.result_columns})


WRITERS = {"csv": write_csv, "parquet": write_parquet}
