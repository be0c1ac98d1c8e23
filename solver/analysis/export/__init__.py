"""Readable positions with their values and best moves, as CSV or Parquet."""

import contextlib
import math
import os
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any, BinaryIO, cast

from games.kit.errors import UsageError, quoted
from games.kit.limits import require_range
from games.loading.spec import GameLike, load_game
from solver.analysis.export.describing import describe_rows
from solver.analysis.export.filters import Filter, Numbers, read_filter
from solver.analysis.export.picking import in_order, shuffled
from solver.analysis.scanning import MOST_SEED, rules_for
from solver.pipeline.solving import open_stored
from solver.present.destination import File, checked_path, replacing
from solver.present.export_file import WRITERS, ExportRow, ExportRows
from solver.runtime.machine import free_disk, size_text
from solver.runtime.progress import QUIET, Progress
from solver.store.places import MANIFEST, Folder
from solver.store.stored_table import StoredTable

_ROWS_WORTH_A_NOTICE = 100_000
_ROWS_UNASKED = 10_000_000
_BYTES_WORTH_A_NOTICE = 20 << 20
_BYTES_BESIDE_POSITION = 50
_MOST_ROWS = 1 << 62
_STATES_PER_ROW = 10  # about: its own and its children
_PICKS_PER_PUZZLE = 100
_FORMATS = {".csv": "csv", ".parquet": "parquet", ".pq": "parquet"}


@dataclass(frozen=True)
class _Request:
    wanted: Filter
    #: The most rows to give, if there is a bound.
    most: int | None
    #: None for the table's own order.
    seed: int | None


def export(
    game: GameLike,
    file: File | BinaryIO | None = None,
    *,
    format: str | None = None,
    tier: Numbers = None,
    value: str | Iterable[str] | None = None,
    remoteness: Numbers = None,
    unique_best: bool = False,
    limit: int | None = None,
    sample: int | None = None,
    seed: int = 0,
    force: bool = False,
    tables: Folder | None = None,
    solve: bool = True,
    progress: Progress = QUIET,
) -> Any:
    """One position of each class of symmetric ones, with its value and its best moves.

    With a `file` it writes them there, in the format that its name ends in, and returns how many.
    Without, it returns them. `tier` and `remoteness` take 5, "3..7" or a list. `unique_best` keeps
    wins with exactly one winning move. `limit` takes the first rows, and `sample` takes rows at
    random. Over ten million rows need one of those two, or `force`.

    >>> solver.export("tictactoe", unique_best=True, remoteness=5, limit=1)[0].remoteness
    5
    """
    rules = load_game(game)
    request = _read_request(read_filter(tier, value, remoteness, unique_best), limit, sample, seed)
    if unique_best and rules.throws:
        raise UsageError("--unique-best needs a game without chance: each throw has its own moves.")
    path = _destination(file) if isinstance(file, str | os.PathLike) else None
    write = WRITERS[_format(format, path)]
    table = open_stored(rules, tables, solve, progress)
    tiers = request.wanted.estimate(table)
    _state_size(table, request, sum(tiers.values()), path, force, progress)
    export = _Export(table, request, tiers, progress)
    if file is None:
        return ExportRows((row for rows in export.batches() for row in rows), table.valuation)
    with replacing(path) if path else contextlib.nullcontext(cast(BinaryIO, file)) as stream:
        write(stream, export.batches(), table.valuation)
    return export.rows


class _Export:
    def __init__(
        self, table: StoredTable, request: _Request, tiers: dict[int, float], progress: Progress
    ) -> None:
        self._table, self._request, self._tiers, self._progress = table, request, tiers, progress
        #: The rows given so far.
        self.rows = 0

    def batches(self) -> Iterator[list[ExportRow]]:
        table, progress = self._table, self._progress
        wanted, seed = self._request.wanted, self._request.seed
        most = _MOST_ROWS if self._request.most is None else self._request.most
        picks_per_row = _PICKS_PER_PUZZLE if wanted.puzzles else 1
        matching = sum(self._tiers.values())
        rules = rules_for(
            table.game, min(matching, most * picks_per_row) * _STATES_PER_ROW, progress
        )
        if seed is None:
            source = in_order(table, self._tiers, wanted)
        else:
            source = shuffled(table, self._tiers, wanted, seed, most * picks_per_row, progress)
        used = 0
        for picks in source if most else ():
            while len(picks):
                # Going by the share of picks that have passed, this many more should be enough.
                enough = math.ceil((most - self.rows) * (used + 1) / (self.rows + 1))
                count, rows = describe_rows(table, rules, picks[:enough], wanted.puzzles)
                picks, used, rows = picks[count:], used + count, rows[: most - self.rows]
                self.rows += len(rows)
                yield rows
                progress.update("Exporting", max(used / matching, self.rows / most), 1)
                if self.rows == most:
                    return


def _read_request(wanted: Filter, limit: int | None, sample: int | None, seed: int) -> _Request:
    bounds = {name: n for name, n in [("--limit", limit), ("--sample", sample)] if n is not None}
    for name, number in bounds.items():
        require_range(name, number, 0, _MOST_ROWS)
    require_range("--seed", seed, 0, MOST_SEED)
    return _Request(wanted, min(bounds.values(), default=None), None if sample is None else seed)


def _destination(file: File) -> Path:
    path = checked_path(file)
    if (path.resolve().parent / MANIFEST).exists():
        raise UsageError(f"{quoted(file, 300)} is inside a table's folder. Choose another place.")
    return path


def _format(format: str | None, path: Path | None) -> str:
    if format is not None and format not in WRITERS:
        raise UsageError(f"The format is csv or parquet, not {quoted(format)}.")
    if format or path is None or not path.suffix:
        return format or "csv"
    if path.suffix.lower() not in _FORMATS:
        raise UsageError(
            f"Cannot tell the format of {quoted(path.name)}. End the name in .csv or .parquet, "
            "or give --format."
        )
    return _FORMATS[path.suffix.lower()]


def _state_size(
    table: StoredTable,
    request: _Request,
    matching: float,
    path: Path | None,
    force: bool,
    progress: Progress,
) -> None:
    rows = round(matching if request.most is None else min(matching, request.most))
    size = rows * (len(table.game.format(table.game.start())) + _BYTES_BESIDE_POSITION)
    amount = (
        f"{'up to' if request.wanted.puzzles else 'about'} {rows:,} rows, {size_text(size)} as CSV"
    )
    if rows > _ROWS_UNASKED and request.most is None and not force:
        raise UsageError(
            f"This export has {amount}. Narrow it with --tier, --value, --remoteness, --limit or "
            "--sample, or add --force to write it all."
        )
    if rows > _ROWS_WORTH_A_NOTICE or size > _BYTES_WORTH_A_NOTICE:
        progress.notice(f"Exporting {amount}.")
        if path and size > (free := free_disk(path.parent)):
            progress.notice(f"That may not fit: the disk has {size_text(free)} to spare.")
