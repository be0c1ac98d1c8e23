"""Exported rows as CSV or Parquet."""

import csv
import io
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any, BinaryIO, NamedTuple

import pyarrow as pa
import pyarrow.parquet as pq

from solver.model.results import HIDDEN, OPTIONAL, Chances, ResultList, ValuedResult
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
    #: Each cell's mark, by its name, if asked for. In a table each is a column.
    cells: dict[str, str] | None = field(
        default=None, kw_only=True, repr=False, hash=False, metadata=HIDDEN
    )

    def to_dict(self) -> dict[str, Any]:
        return super().to_dict() | (self.cells or {})


class Layout(NamedTuple):
    """What decides an export's columns."""

    valuation: Valuation
    cell_names: list[str]


class ExportRows(ResultList[ExportRow]):
    def __init__(self, rows: Iterable[ExportRow], layout: Layout) -> None:
        super().__init__(rows)
        self._layout = layout

    def _columns(self) -> list[str]:
        return _schema(self._layout).names


def write_csv(stream: BinaryIO, batches: Iterable[list[ExportRow]], layout: Layout) -> None:
    stream.write(_csv_bytes([_schema(layout).names]))
    for rows in batches:
        stream.write(_csv_bytes(_cells(rows, layout)))


def write_parquet(stream: BinaryIO, batches: Iterable[list[ExportRow]], layout: Layout) -> None:
    schema = _schema(layout)
    with pq.ParquetWriter(stream, schema, compression="zstd") as writer:
        for rows in filter(None, batches):
            columns = list(zip(*_cells(rows, layout), strict=True))
            writer.write_table(pa.table(columns, schema=schema))


def _cells(rows: list[ExportRow], layout: Layout) -> list[list[Any]]:
    return [
        [
            *(getattr(row, name) for name in _FIELDS),
            *layout.valuation.result_cells(row),
            *(row.cells or {}).values(),
        ]
        for row in rows
    ]


def _csv_bytes(rows: Iterable[Iterable[object]]) -> bytes:
    text = io.StringIO()
    csv.writer(text, lineterminator="\n").writerows(map(csv_cell, row) for row in rows)
    return text.getvalue().encode()


def _schema(layout: Layout) -> pa.Schema:
    cells = dict.fromkeys(layout.cell_names, pa.string())
    return pa.schema({**_FIELDS, **layout.valuation.result_columns, **cells})


WRITERS = {"csv": write_csv, "parquet": write_parquet}
