"""Exported rows, and the columns that they have in a file."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any

import pyarrow as pa

from solver.results import HIDDEN, OPTIONAL, Chances, ResultList, ValuedResult
from solver.values.base import Valuation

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


class ExportRows(ResultList[ExportRow]):
    def __init__(self, rows: Iterable[ExportRow], schema: pa.Schema) -> None:
        super().__init__(rows)
        self._names: list[str] = schema.names

    def _columns(self) -> list[str]:
        return self._names


def schema_of(valuation: Valuation, cell_names: list[str]) -> pa.Schema:
    cells = dict.fromkeys(cell_names, pa.string())
    return pa.schema({**_FIELDS, **valuation.result_columns, **cells})


def in_columns(row: ExportRow, valuation: Valuation) -> list[object]:
    own = [getattr(row, name) for name in _FIELDS]
    return [*own, *valuation.result_cells(row), *(row.cells or {}).values()]
