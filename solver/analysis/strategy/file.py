"""A strategy's columns, and the rows of its file."""

import contextlib
from collections.abc import Iterator
from typing import NamedTuple

import pyarrow as pa

from games.kit.errors import TableError, UsageError
from solver.io.input_file import Row, read_file, require_readable
from solver.io.output_file import File


class Cells(NamedTuple):
    position: str
    move: str
    side: str
    value: str


SCHEMA = pa.schema(dict.fromkeys(Cells._fields, pa.string()))
_HEADER = "Its header must name position, move, side and value."


@contextlib.contextmanager
def rows_in(file: File) -> Iterator[Iterator[Cells]]:
    require_readable(file)
    with read_file(file, _choose_columns) as (lines, rows):
        if rows is None and not any(map(str.strip, lines)):
            raise UsageError("The strategy's file is empty.")
        if rows is None:
            raise UsageError(f"The strategy has no header. {_HEADER}")
        filled = (row for row in rows if not row.is_blank)
        yield (_cells(number, row) for number, row in enumerate(filled, 1))


def _choose_columns(names: list[str]) -> list[str]:
    """A line with only one of the names may be a title. One with more is taken for the header."""
    missing = [name for name in Cells._fields if name not in names]
    if 0 < len(missing) < 3:
        raise UsageError(f"The strategy has no column named {missing[0]}. {_HEADER}")
    return [] if missing else list(Cells._fields)


def _cells(number: int, row: Row) -> Cells:
    if row.fault:
        raise TableError(f"Row {number:,} of the strategy cannot be read. {row.fault}")
    cells = map(row.cells.get, Cells._fields)
    return Cells(*("" if cell is None else str(cell).strip() for cell in cells))
