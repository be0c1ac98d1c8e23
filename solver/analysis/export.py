"""`solvox export`: readable positions with their values and best moves, as CSV or Parquet."""

import contextlib
import itertools
import math
import os
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import Any, BinaryIO, NamedTuple, cast

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from games.kit.errors import UsageError, quoted, require_range
from games.kit.game import WIN
from games.kit.scoring import ending_of
from games.text.position import LegalMove, legal_moves, position_of, write_position
from solver.cells import Boards
from solver.io.output_file import File, format_of, replacing, rows_path, write_rows
from solver.keys import as_ints, as_keys, is_wide, widened
from solver.loading.spec import GameLike, load_game
from solver.loading.user_files import users_code
from solver.oracle import judge
from solver.results import (
    HIDDEN,
    OPTIONAL,
    VALUE_CODES,
    VALUE_NAMES,
    Chances,
    Outcome,
    ResultList,
    ValuedResult,
)
from solver.rows import NO_REMOTENESS, Bools, Rows, Shard, count_rows
from solver.rules.plain import Rules
from solver.runtime.machine import free_disk, size_text
from solver.runtime.progress import QUIET, Progress
from solver.tables.folders import Folder
from solver.tables.scanning import in_random_order, require_seed, rules_for, scan
from solver.tables.solving import open_stored
from solver.tables.stored import StoredTable
from solver.values import value_name
from solver.values.base import Valuation

_COLUMNS = {
    **dict.fromkeys(("position", "to_move", "value"), pa.string()),
    "remoteness": pa.int32(),
    "best_moves": pa.string(),
    **dict.fromkeys(("tier", "key", "positions"), pa.int64()),
}

NumberFilter = int | str | Iterable[int] | None
_Ranges = list[tuple[int, int]]

_LARGEST_NUMBER = (1 << 31) - 1
_RANGE = re.compile(r"([0-9]{1,9})|([0-9]{0,9})\.\.([0-9]{0,9})")
_CODES = {value_name(name): code for code, name in VALUE_NAMES.items()}

_MOVES_AT_ONCE = 1 << 18
_CHARACTERS_AT_ONCE = 1 << 24
_WIN_AT_ONCE = Outcome("win", 1)

_MOST_ROWS = 1 << 62
_BYTES_WORTH_A_NOTICE = 20 << 20
_BYTES_BESIDE_POSITION = 50
_STATES_PER_ROW = 10  # roughly, counting its children
_PICKS_PER_PUZZLE = 100  # wins that may have to be looked at to find one
_ROWS_SCANNED_PER_DRAW = 20  # drawing one row takes as long as filtering this many


@dataclass(frozen=True)
class ExportRow(ValuedResult):
    """A position that stands for its class: the `positions` that are symmetric to it."""

    position: str
    to_move: str
    value: str | None
    remoteness: int | None
    #: Their names, with spaces between them. A game of chance has the best for each throw.
    best_moves: str
    tier: int
    key: int
    positions: int
    chances: Chances | None = field(default=None, metadata=OPTIONAL)
    #: If asked for, each cell's mark by the cell's name. In a table, each is a column.
    cells: dict[str, str] | None = field(
        default=None, kw_only=True, repr=False, hash=False, metadata=HIDDEN
    )

    def to_dict(self) -> dict[str, Any]:
        return super().to_dict() | (self.cells or {})

    def _line(self, valuation: Valuation, key_bytes: int) -> list[object]:
        """Returns the row as a file has it. The key stays a number if `key_bytes` is 0."""
        own = {name: getattr(self, name) for name in _COLUMNS}
        if key_bytes:
            own["key"] = self.key.to_bytes(key_bytes)
        return [*own.values(), *valuation.result_cells(self), *(self.cells or {}).values()]


class _ExportRows(ResultList[ExportRow]):
    """A list of rows that keeps its columns even when it is empty."""

    def __init__(self, rows: Iterable[ExportRow], schema: pa.Schema, key_bytes: int) -> None:
        super().__init__(rows)
        self._names: list[str] = schema.names
        self._key_bytes = key_bytes

    def _columns(self) -> list[str]:
        return self._names

    def to_arrow(self) -> pa.Table:
        """Returns the rows as a table. Wide keys are bytes, as in Parquet, so that they sort."""
        table = super().to_arrow()
        if not self._key_bytes:
            return table
        keys = [row.key.to_bytes(self._key_bytes) for row in self]
        place = table.schema.get_field_index("key")
        return table.set_column(place, "key", pa.array(keys, pa.binary(self._key_bytes)))


def export(
    game: GameLike,
    file: File | BinaryIO | None = None,
    *,
    format: str | None = None,
    tier: NumberFilter = None,
    value: str | Iterable[str] | None = None,
    remoteness: NumberFilter = None,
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
    """Gives one position of each class of symmetric ones, with its value and its best moves.

    With a `file` it writes them there, in the format that its name ends in, and returns how many.
    Without, it returns them. `tier` and `remoteness` take 5, "3..7" or a list. `unique_best` keeps
    wins with exactly one winning move. `limit` takes the first rows, and `sample` takes rows at
    random. Over ten million rows need one of those two, or `force`. `cells` adds a column for each
    cell of the board, which holds its mark.

    >>> solver.export("tictactoe", unique_best=True, remoteness=5, limit=1)[0].remoteness
    5
    """
    loaded = load_game(game)
    wanted = read_filter(tier, value, remoteness, unique_best)
    bounds = {name: n for name, n in [("--limit", limit), ("--sample", sample)] if n is not None}
    for name, number in bounds.items():
        require_range(name, number, 0, _MOST_ROWS)
    require_seed(seed)
    most = min(bounds.values(), default=None)
    if unique_best and loaded.throws:
        raise UsageError("--unique-best needs a game without chance: each throw has its own moves.")
    path = rows_path(file) if isinstance(file, str | os.PathLike) else None
    if format not in (None, "csv", "parquet"):
        raise UsageError(f"The format is csv or parquet, not {quoted(format)}.")
    format = format or (format_of(path, ", or give --format") if path else "csv")
    boards = Boards(loaded) if cells else None
    table = open_stored(loaded, tables, solve, progress, trust_symmetries=trust_symmetries)
    selection = Selection(table, wanted, most, None if sample is None else seed, progress)
    selection.announce(path, force)
    batches = (_with_cells(rows, boards) for rows in selection) if boards else selection
    cell_columns = dict.fromkeys(boards.names if boards else [], pa.string())
    schema = pa.schema({**_COLUMNS, **table.valuation.result_columns, **cell_columns})
    wide_bytes = table.key_type.itemsize if is_wide(table.key_type) else 0
    if file is None:
        return _ExportRows((row for rows in batches for row in rows), schema, wide_bytes)
    key_bytes = wide_bytes if format == "parquet" else 0
    if key_bytes:  # Parquet has no such numbers, so the keys are written as the table has them
        schema = schema.set(schema.get_field_index("key"), pa.field("key", pa.binary(key_bytes)))
    lines = ([row._line(table.valuation, key_bytes) for row in rows] for rows in batches)
    with replacing(path) if path else contextlib.nullcontext(cast(BinaryIO, file)) as stream:
        write_rows(stream, format, schema, lines)
    return selection.rows


def _with_cells(rows: list[ExportRow], boards: Boards) -> list[ExportRow]:
    return [
        replace(row, cells=dict(zip(boards.names, boards.marks_in(row.position), strict=True)))
        for row in rows
    ]


class Filter(NamedTuple):
    """Which rows an export wants. A field that is None lets everything through."""

    tiers: _Ranges | None
    codes: list[int] | None
    remoteness: _Ranges | None
    #: Whether to keep only wins that are not yet over.
    puzzles: bool

    def keeps(self, values: NDArray[Any], remoteness: NDArray[Any]) -> Bools:
        kept = _within(remoteness, self.remoteness)
        if self.codes is not None:
            kept &= np.logical_or.reduce([values == code for code in self.codes])
        if self.puzzles:
            kept &= (values == WIN) & (remoteness != 0)
        return kept

    def apply(self, rows: Rows) -> Rows:
        return rows.select(np.flatnonzero(self.keeps(rows.values, rows.remoteness)))

    def estimate(self, table: StoredTable) -> dict[int, float]:
        """Estimates from the census how many rows pass, in each tier that has any."""
        tiers, positions, values, remoteness = np.array(
            [
                (
                    row.tier,
                    row.positions,
                    VALUE_CODES[row.value],
                    NO_REMOTENESS if row.remoteness is None else row.remoteness,
                )
                for row in table.census
            ]
        ).T
        kept = _within(tiers, self.tiers) & self.keeps(values, remoteness)
        names, which = np.unique(tiers, return_inverse=True)
        shares = np.bincount(which, positions * kept) / np.bincount(which, positions)
        return {
            tier: share * table.tiers.get(tier, 0)
            for tier, share in zip(names.tolist(), shares.tolist(), strict=True)
            if share
        }


def read_filter(
    tier: NumberFilter,
    value: str | Iterable[str] | None,
    remoteness: NumberFilter,
    unique_best: bool,
) -> Filter:
    codes = None if value is None else _codes(value)
    if unique_best and codes is not None and WIN not in codes:
        raise UsageError("--unique-best gives wins only, so --value must allow win.")
    return Filter(_ranges("tier", tier), codes, _ranges("remoteness", remoteness), unique_best)


def _codes(value: Any) -> list[int]:
    names = [name.lower() for name in _items(value)]
    if not names or not all(name in _CODES for name in names):
        raise UsageError(
            f"--value takes win, draw or loss, or chance where none is forced; not {quoted(value)}."
        )
    return [_CODES[name] for name in names]


def _ranges(option: str, given: Any) -> _Ranges | None:
    if given is None:
        return None
    if isinstance(given, range) and given.step == 1:
        return [(max(given.start, 0), given.stop - 1)]
    return [_range(option, item) for item in _items(given)]


def _items(given: Any) -> list[str]:
    """Returns the items of a list, or of text with commas between them."""
    is_list = isinstance(given, Iterable) and not isinstance(given, str)
    return [str(item).strip() for item in (given if is_list else str(given).split(","))]


def _range(option: str, text: str) -> tuple[int, int]:
    if option == "remoteness" and text.lower() == "none":
        return NO_REMOTENESS, NO_REMOTENESS
    if match := _RANGE.fullmatch(text):
        low, high = int(match[1] or match[2] or 0), int(match[1] or match[3] or _LARGEST_NUMBER)
        if low <= high:
            return low, high
    raise UsageError(
        f"--{option} takes whole numbers and rising ranges, such as 5, 3..7, 10.. or 2,4; "
        f"not {quoted(text)}."
    )


def _within(numbers: NDArray[Any], ranges: _Ranges | None) -> Bools:
    kept = np.full(len(numbers), ranges is None)
    for low, high in ranges or ():
        kept |= (low <= numbers) & (numbers <= high)
    return kept


class Selection:
    """Yields batches of up to `most` wanted rows in all. A `seed` shuffles them."""

    def __init__(
        self,
        table: StoredTable,
        wanted: Filter,
        most: int | None,
        seed: int | None,
        progress: Progress,
    ) -> None:
        self._table, self._wanted, self._seed, self._progress = table, wanted, seed, progress
        self._most = _MOST_ROWS if most is None else most
        self._is_bounded = most is not None
        self._tiers = wanted.estimate(table)
        self._matching = sum(self._tiers.values())
        #: How many rows have been yielded.
        self.rows = 0

    def announce(self, path: Path | None, force: bool) -> None:
        """Announces a large export, and refuses a huge one that was not asked for."""
        game, tuning = self._table.game, self._table.tuning
        rows = round(min(self._matching, self._most))
        size = rows * (len(game.format(game.start())) + _BYTES_BESIDE_POSITION)
        about = "up to" if self._wanted.puzzles else "about"
        amount = f"{about} {rows:,} rows, {size_text(size)} as CSV"
        if rows > tuning.rows_unasked and not self._is_bounded and not force:
            raise UsageError(
                f"This export has {amount}. Narrow it with --tier, --value, --remoteness, --limit "
                "or --sample, or add --force to write it all."
            )
        if rows > tuning.rows_worth_a_notice or size > _BYTES_WORTH_A_NOTICE:
            self._progress.notice(f"Exporting {amount}.")
            if path and size > (free := free_disk(path.parent)):
                self._progress.notice(f"That may not fit: the disk has {size_text(free)} to spare.")

    def _picks(self) -> Iterator[Rows]:
        """Yields the rows that pass the filter. A puzzle's moves have yet to be looked at."""
        table, wanted = self._table, self._wanted
        if not self._most or not self._matching:
            return iter(())
        if self._seed is None:
            chunks = itertools.chain.from_iterable(map(table.chunks, self._tiers))
            return map(wanted.apply, chunks)
        shards = table.shards(*self._tiers)
        rows = count_rows(shards)
        draws = math.ceil(self._most * rows / self._matching)
        if self._matching < rows <= draws * _ROWS_SCANNED_PER_DRAW:
            # So many draws would be thrown away that it is quicker to count the wanted rows first.
            shards, draws = self._wanted_rows_of(shards), self._most
        return map(wanted.apply, in_random_order(table, shards, self._seed, draws, self._progress))

    def _wanted_rows_of(self, shards: list[Shard]) -> list[Shard]:
        """Returns shards of the wanted rows alone. If those are few, they stay in memory."""
        at_once, narrowed = self._table.tuning.scan_rows, dict[Shard, Shard]()

        def load(shard: Shard) -> Iterator[Rows]:
            return map(self._wanted.apply, shard.load())

        def narrow(shard: Shard) -> Shard:
            (rows,) = load(shard)
            if self._matching > at_once:
                return Shard(shard.tier, len(rows.keys), partial(load, shard))
            return Shard(shard.tier, len(rows.keys), lambda: iter([rows]))

        def narrow_each(some: list[Shard]) -> dict[Shard, Shard]:
            return {shard: narrow(shard) for shard in some}

        for some in scan("Counting", shards, narrow_each, at_once, self._progress):
            narrowed.update(some)
        return [narrowed[shard] for shard in shards]

    def __iter__(self) -> Iterator[list[ExportRow]]:
        table, wanted, most, progress = self._table, self._wanted, self._most, self._progress
        needed = most * (_PICKS_PER_PUZZLE if wanted.puzzles else 1)
        rules = rules_for(table, min(self._matching, needed) * _STATES_PER_ROW, progress)
        used = 0
        for picks in self._picks():
            while len(picks.keys):
                # Going by the share of picks that have passed, this many more should be enough.
                enough = math.ceil((most - self.rows) * (used + 1) / (self.rows + 1))
                some = picks.select(slice(enough))
                count, rows = _describe_rows(table, rules, some, wanted.puzzles)
                picks, rows = picks.select(slice(count, None)), rows[: most - self.rows]
                used += count
                self.rows += len(rows)
                yield rows
                progress.update("Exporting", max(used / self._matching, self.rows / most), 1)
                if self.rows == most:
                    return


@users_code()
def _describe_rows(
    table: StoredTable, rules: Rules, picks: Rows, unique_best: bool
) -> tuple[int, list[ExportRow]]:
    """Adds positions and best moves to one batch of the first picks.

    It returns how many picks it used, and their rows. With `unique_best`, only puzzles are kept.
    """
    game, valuation = table.game, table.valuation
    most_rows = max(1, _CHARACTERS_AT_ONCE // (1 + len(game.format(game.start()))))
    # Reading scattered rows is the slow part, so what is known without them is noted here.
    known: dict[int, Outcome | None] = {}
    moves: list[list[LegalMove]] = []
    count = 0
    for index, key in enumerate(as_ints(picks.keys[:most_rows])):
        known[key], legal = valuation.outcome_at(picks, index), legal_moves(game, key)
        if not rules.is_compiled:  # a large export gains nothing, as it reads most row groups
            for move in legal:
                if move.state not in known and (ending := ending_of(game, move.state)):
                    known[move.state] = valuation.ending(ending)
            if known[key] == _WIN_AT_ONCE and not unique_best:
                legal = [move for move in legal if move.state in known]
        moves.append(legal)
        count += len(legal) + 1
        if count >= _MOVES_AT_ONCE:
            break

    def look_up(states: list[int]) -> list[Outcome | None]:
        unknown = [state for state in dict.fromkeys(states) if state not in known]
        keys = widened(rules.canonical, as_keys(unknown))
        found = table.outcomes_of(*table.find_keys(widened(rules.tiers, keys), keys))
        known.update(zip(unknown, found, strict=True))
        return [known[state] for state in states]

    keys, rows = picks.keys[: len(moves)], []
    judgements = judge(table, as_ints(keys), moves, look_up)
    tiers, sizes = widened(rules.tiers, keys).tolist(), widened(rules.class_sizes, keys).tolist()
    facts = zip(tiers, as_ints(keys), sizes, judgements, strict=True)
    for tier, key, size, (outcome, judged) in facts:
        if unique_best and sum(each.outcome.value == outcome.value for each in judged) != 1:
            continue
        position = position_of(game, key)
        best = " ".join(each.move.name for each in judged if each.best)
        about = {"best_moves": best, "tier": tier, "key": key, "positions": size}
        about |= vars(outcome) | {"exact": None}  # the files have no such column
        rows.append(ExportRow(write_position(game, position), position.to_move, **about))
    return len(moves), rows
