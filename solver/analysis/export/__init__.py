"""Readable positions with their values and best moves, as CSV or Parquet."""

import contextlib
import os
from collections.abc import Iterable
from dataclasses import replace
from typing import Any, BinaryIO, cast

from games.kit.errors import UsageError, quoted, require_range
from solver.analysis.export.filters import Numbers, read_filter
from solver.analysis.export.result import ExportRow, ExportRows, in_columns, schema_of
from solver.analysis.export.selection import MOST_ROWS, Selection
from solver.analysis.scanning import MOST_SEED
from solver.cells import Boards
from solver.io.output_file import File, format_of, replacing, rows_path, write_rows
from solver.loading.spec import GameLike, load_game
from solver.runtime.progress import QUIET, Progress
from solver.tables.folders import Folder
from solver.tables.solving import open_stored


def export(
    game: GameLike,
    file: File | BinaryIO | None = None,
    *,
    format: str | None = None,
    tier: Numbers = None,
    value: str | Iterable[str] | None = None,
    remoteness: Numbers = None,
    unique_best: bool = False,
    cells: bool = False,
    limit: int | None = None,
    sample: int | None = None,
    seed: int = 0,
    force: bool = False,
    tables: Folder | None = None,
    solve: bool = True,
    trust_symmetries: bool = False,
    progress: Progress = QUIET,
) -> Any:
    """One position of each class of symmetric ones, with its value and its best moves.

    With a `file` it writes them there, in the format that its name ends in, and returns how many.
    Without, it returns them. `tier` and `remoteness` take 5, "3..7" or a list. `unique_best` keeps
    wins with exactly one winning move. `limit` takes the first rows, and `sample` takes rows at
    random. Over ten million rows need one of those two, or `force`. `cells` adds a column for each
    cell of the board, which holds its mark.

    >>> solver.export("tictactoe", unique_best=True, remoteness=5, limit=1)[0].remoteness
    5
    """
    rules = load_game(game)
    wanted = read_filter(tier, value, remoteness, unique_best)
    bounds = {name: n for name, n in [("--limit", limit), ("--sample", sample)] if n is not None}
    for name, number in bounds.items():
        require_range(name, number, 0, MOST_ROWS)
    require_range("--seed", seed, 0, MOST_SEED)
    most = min(bounds.values(), default=None)
    if unique_best and rules.throws:
        raise UsageError("--unique-best needs a game without chance: each throw has its own moves.")
    path = rows_path(file) if isinstance(file, str | os.PathLike) else None
    if format not in (None, "csv", "parquet"):
        raise UsageError(f"The format is csv or parquet, not {quoted(format)}.")
    format = format or (format_of(path, ", or give --format") if path else "csv")
    boards = Boards(rules) if cells else None
    table = open_stored(rules, tables, solve, progress, trust_symmetries=trust_symmetries)
    selection = Selection(table, wanted, most, None if sample is None else seed, progress)
    selection.state_size(path, force)
    batches = (_with_cells(rows, boards) for rows in selection) if boards else selection
    schema = schema_of(table.valuation, boards.names if boards else [])
    if file is None:
        return ExportRows((row for rows in batches for row in rows), schema)
    lines = ([in_columns(row, table.valuation) for row in rows] for rows in batches)
    with replacing(path) if path else contextlib.nullcontext(cast(BinaryIO, file)) as stream:
        write_rows(stream, format, schema, lines)
    return selection.rows


def _with_cells(rows: list[ExportRow], boards: Boards) -> list[ExportRow]:
    return [
        replace(row, cells=dict(zip(boards.names, boards.marks_in(row.position), strict=True)))
        for row in rows
    ]
