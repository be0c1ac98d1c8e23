"""Readable positions with their values and best moves, as CSV or Parquet."""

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
from games.kit.scoring import ending_of
from games.text.position import LegalMove, legal_moves, position_of, write_position
from solver.cells import Boards
from solver.io.output_file import File, format_of, replacing, rows_path, write_rows
from solver.keys import grouped, scrambled
from solver.loading.spec import GameLike, load_game
from solver.loading.user_files import users_code
from solver.oracle import judge
from solver.results import HIDDEN, OPTIONAL, VALUE_NAMES, Chances, Outcome, ResultList, ValuedResult
from solver.rows import NO_REMOTENESS, Ints, Piece, Rows
from solver.rules.plain import PlainRules, Rules
from solver.runtime.machine import free_disk, size_text, thread_count
from solver.runtime.progress import QUIET, Progress, Stage
from solver.runtime.workers import Workers
from solver.tables.folders import Folder
from solver.tables.scanning import MOST_SEED, rules_for, scan
from solver.tables.solving import open_stored
from solver.tables.stored import StoredTable
from solver.values import value_name
from solver.values.base import Valuation

# MERGED
# Exported rows, and the columns that they have in a file.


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


# MERGED
# Which rows an export wants.


Numbers = int | str | Iterable[int] | None
Ranges = list[tuple[int, int]]

_MOST = (1 << 31) - 1
_RANGE = re.compile(r"([0-9]{1,9})|([0-9]{0,9})\.\.([0-9]{0,9})")
_CODES = {value_name(name): code for code, name in VALUE_NAMES.items()}


class Filter(NamedTuple):
    """None lets everything through."""

    tiers: Ranges | None
    codes: list[int] | None
    remoteness: Ranges | None
    #: Keep only wins that are not yet over.
    puzzles: bool

    def keeps(self, values: NDArray[Any], remoteness: NDArray[Any]) -> NDArray[np.bool_]:
        kept = _within(remoteness, self.remoteness)
        if self.codes is not None:
            kept &= np.logical_or.reduce([values == code for code in self.codes])
        if self.puzzles:
            kept &= (values == _CODES["win"]) & (remoteness != 0)  # scored games have none
        return kept

    def of_rows(self, rows: Rows) -> NDArray[np.bool_]:
        return self.keeps(rows.values, rows.remoteness)

    def estimate(self, table: StoredTable) -> dict[int, float]:
        """The tiers that have such rows, each with about how many, going by the census."""
        census = table.census
        tiers, positions, values, remoteness = np.array(
            [
                (row.tier, row.positions, _CODES[value_name(row.value)], _number(row.remoteness))
                for row in census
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
    tier: Numbers, value: str | Iterable[str] | None, remoteness: Numbers, unique_best: bool
) -> Filter:
    codes = None if value is None else _codes(value)
    if unique_best and codes is not None and _CODES["win"] not in codes:
        raise UsageError("--unique-best gives wins only, so --value must allow win.")
    return Filter(_ranges("tier", tier), codes, _ranges("remoteness", remoteness), unique_best)


def _codes(value: Any) -> list[int]:
    is_list = isinstance(value, Iterable) and not isinstance(value, str)
    names = [str(name).strip().lower() for name in (value if is_list else str(value).split(","))]
    if not names or not all(name in _CODES for name in names):
        raise UsageError(
            f"--value takes win, draw or loss, or chance where none is forced; not {quoted(value)}."
        )
    return [_CODES[name] for name in names]


def _ranges(option: str, given: Any) -> Ranges | None:
    if given is None:
        return None
    if isinstance(given, range) and given.step == 1:
        return [(max(given.start, 0), given.stop - 1)]
    is_list = isinstance(given, Iterable) and not isinstance(given, str)
    return [_range(option, str(item)) for item in (given if is_list else str(given).split(","))]


def _range(option: str, text: str) -> tuple[int, int]:
    if option == "remoteness" and text.strip().lower() == "none":
        return NO_REMOTENESS, NO_REMOTENESS
    if match := _RANGE.fullmatch(text.strip()):
        low, high = int(match[1] or match[2] or 0), int(match[1] or match[3] or _MOST)
        if low <= high:
            return low, high
    raise UsageError(
        f"--{option} takes whole numbers and rising ranges, such as 5, 3..7, 10.. or 2,4; "
        f"not {quoted(text)}."
    )


def _within(numbers: NDArray[Any], ranges: Ranges | None) -> NDArray[np.bool_]:
    kept = np.full(len(numbers), ranges is None)
    for low, high in ranges or ():
        kept |= (low <= numbers) & (numbers <= high)
    return kept


def _number(remoteness: int | None) -> int:
    return NO_REMOTENESS if remoteness is None else remoteness


# MERGED
# Turns picked rows into readable positions with their best moves.


_MOVES_AT_ONCE = 1 << 18
_LETTERS_AT_ONCE = 1 << 24
_WIN_AT_ONCE = Outcome("win", 1)


@users_code()
def describe_rows(
    table: StoredTable, rules: Rules, picks: Rows, unique_best: bool
) -> tuple[int, list[ExportRow]]:
    """Takes as many of the first picks as make one batch. Returns how many, and their rows."""
    game, valuation = table.game, table.valuation
    longest = max(1, _LETTERS_AT_ONCE // (1 + len(game.format(game.start()))))
    # Reading scattered rows is the slow part, so what is known without them is noted here.
    known: dict[int, Outcome | None] = {}
    moves: list[list[LegalMove]] = []
    count = 0
    for index, key in enumerate(picks.keys[:longest].tolist()):
        known[key], legal = valuation.outcome_at(picks, index), legal_moves(game, key)
        if isinstance(rules, PlainRules):  # a larger export reads most row groups in any case
            for move in legal:
                if move.state not in known and (ending := ending_of(game, move.state)):
                    known[move.state] = valuation.ending(ending)
            if known[key] == _WIN_AT_ONCE and not unique_best:
                legal = [move for move in legal if move.state in known]
        moves.append(legal)
        if (count := count + len(legal) + 1) >= _MOVES_AT_ONCE:
            break

    def outcomes_of(states: list[int]) -> list[Outcome | None]:
        unknown = [state for state in dict.fromkeys(states) if state not in known]
        keys = rules.canonical(np.array(unknown, np.int64))
        found = table.outcomes(np.stack([rules.tiers(keys), keys], 1))
        known.update(zip(unknown, found, strict=True))
        return [known[state] for state in states]

    keys, rows = picks.keys[: len(moves)], []
    judgements = judge(table, keys.tolist(), moves, outcomes_of)
    facts = np.stack([rules.tiers(keys), keys, rules.class_sizes(keys)], 1).tolist()
    for (tier, key, size), (outcome, judged) in zip(facts, judgements, strict=True):
        if unique_best and sum(each.outcome.value == outcome.value for each in judged) != 1:
            continue
        position = position_of(game, key)
        best = " ".join(each.move.name for each in judged if each.best)
        about = {"best_moves": best, "tier": tier, "key": key, "positions": size}
        about |= vars(outcome) | {"exact": None}  # as in the files, which have no such column
        rows.append(ExportRow(write_position(game, position), position.to_move, **about))
    return len(moves), rows


# MERGED
# The rows that pass a filter: in the table's order, or shuffled by a seed.
#
# The `Rows` that are picked may be of any tiers, in any order.


_LAST_LOT = (1 << 64) - 1


def in_order(table: StoredTable, tiers: Iterable[int], wanted: Filter) -> Iterator[Rows]:
    for tier in tiers:
        for rows in table.chunks(tier):
            yield rows.select(wanted.of_rows(rows))


def shuffled(
    table: StoredTable,
    tiers: Iterable[int],
    wanted: Filter,
    seed: int,
    needed: int,
    progress: Progress,
) -> Iterator[Rows]:
    """Each pass over the table gives the next rows of the shuffle, about `needed` or more.

    A row's *lot* is its place in the shuffle. It depends only on its key and the seed, so
    threads and row groups play no part.
    """
    pieces, at_once = table.pieces(*tiers), table.tuning.scan_rows
    salt = int(np.random.default_rng(seed).integers(_LAST_LOT, dtype=np.uint64))
    least, most = 0, _LAST_LOT  # the lots that may yet be among a pass's lowest

    def lowest_of(groups: list[Rows]) -> Rows:
        columns = zip(*(rows.arrays() for rows in groups), strict=True)
        arrays: list[Any] = [np.concatenate(column) for column in columns]
        rows = Rows(0, *arrays)
        return rows.select(scrambled(rows.keys, salt).argsort(kind="stable")[:size])

    def candidates(pieces: list[Piece]) -> Rows:
        found = []
        for rows in itertools.chain.from_iterable(piece.load() for piece in pieces):
            lots = scrambled(rows.keys, salt)
            is_low = (least <= lots) & (lots <= most)
            found.append(rows.select(np.flatnonzero(is_low & wanted.of_rows(rows))))
        return lowest_of(found)

    while True:
        size, lowest = min(needed, at_once), table.valuation.blank(0, 0)
        for rows in scan("Sampling", pieces, candidates, at_once, progress):
            lowest = lowest_of([lowest, rows])
            if len(lowest.keys) == size:
                most = int(scrambled(lowest.keys[-1:], salt)[0])
        yield lowest
        if most == _LAST_LOT:
            return
        least, most, needed = most + 1, _LAST_LOT, needed * 16


# MERGED
# Shuffles the rows of a large table by their numbers, so that a sample reads few row groups.


_ROUNDS = 8
_FEWEST_DRAWS, _MOST_DRAWS = 64, 1 << 20


def drawn(
    table: StoredTable,
    tiers: Iterable[int],
    wanted: Filter,
    seed: int,
    draws: int,
    progress: Progress,
) -> Iterator[Rows]:
    """The wanted rows among the first `draws` of the shuffle, and then among ever more."""
    pieces = table.pieces(*tiers)
    firsts = np.cumsum([0, *(piece.most_rows for piece in pieces)])
    total, done = int(firsts[-1]), 0
    salts = np.random.default_rng(seed).integers(1 << 63, size=_ROUNDS).tolist()
    while done < total:
        end = min(done + min(draws, _MOST_DRAWS), total)
        numbers = _permuted(np.arange(done, end, dtype=np.uint64), total, salts)
        homes = firsts.searchsorted(numbers, side="right") - 1
        offsets, groups = numbers - firsts[homes], list(grouped(homes))
        units = [partial(_read, pieces[home], offsets[where]) for home, where in groups]
        picks = table.valuation.blank(0, len(numbers))
        stage = Stage("Sampling", len(units), progress)
        with Workers(thread_count(None)) as workers:
            for index, rows in workers.each(units):
                picks.fill(groups[index][1], rows)
                stage.advance(1)
        yield picks.select(wanted.of_rows(picks))
        done, draws = end, max(end // 4, _FEWEST_DRAWS)


def _read(piece: Piece, offsets: Ints) -> Rows:
    (group,) = piece.load()
    return group.select(offsets)


def _permuted(places: NDArray[np.uint64], total: int, salts: list[int]) -> Ints:
    """A Feistel network permutes a power of 4. What lands past `total` goes through it again."""
    half = np.uint64((total.bit_length() + 1) // 2)
    mask = (np.uint64(1) << half) - np.uint64(1)
    outside = np.arange(len(places))
    while len(outside):
        high, low = places[outside] >> half, places[outside] & mask
        for salt in salts:
            high, low = low, high ^ scrambled(low, salt) & mask
        places[outside] = high << half | low
        outside = outside[places[outside] >= total]
    return places.astype(np.int64)


# MERGED
# The rows of one export: how many there will be, and the rows in batches.


MOST_ROWS = 1 << 62
_BYTES_WORTH_A_NOTICE = 20 << 20
_BYTES_BESIDE_POSITION = 50
_STATES_PER_ROW = 10  # about: its own and its children
_PICKS_PER_PUZZLE = 100
_ROWS_SCANNED_PER_DRAW = 20  # in the time of one draw, beside reading the row groups


class Selection:
    """At most `most` wanted rows: shuffled by `seed`, or without one in the table's order."""

    def __init__(
        self,
        table: StoredTable,
        wanted: Filter,
        most: int | None,
        seed: int | None,
        progress: Progress,
    ) -> None:
        self._table, self._wanted, self._seed, self._progress = table, wanted, seed, progress
        self._most, self._is_bounded = MOST_ROWS if most is None else most, most is not None
        self._tiers = wanted.estimate(table)
        self._matching = sum(self._tiers.values())
        #: The rows given so far.
        self.rows = 0

    def state_size(self, path: Path | None, force: bool) -> None:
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

    def _draws(self) -> int | None:
        """How many rows drawn by their numbers should be enough, unless a scan is as good."""
        rows = sum(self._table.tiers[tier] for tier in self._tiers)
        if rows <= self._table.tuning.rows_scanned_for_sample:
            return None
        draws = math.ceil(self._most * rows / self._matching)
        return draws if draws * _ROWS_SCANNED_PER_DRAW < rows else None

    def __iter__(self) -> Iterator[list[ExportRow]]:
        table, wanted, most, progress = self._table, self._wanted, self._most, self._progress
        needed = most * (_PICKS_PER_PUZZLE if wanted.puzzles else 1)
        rules = rules_for(table, min(self._matching, needed) * _STATES_PER_ROW, progress)
        if self._seed is None:
            source = in_order(table, self._tiers, wanted)
        elif draws := self._draws():
            source = drawn(table, self._tiers, wanted, self._seed, draws, progress)
        else:
            source = shuffled(table, self._tiers, wanted, self._seed, needed, progress)
        used = 0
        for picks in source if most else ():
            while len(picks.keys):
                # Going by the share of picks that have passed, this many more should be enough.
                enough = math.ceil((most - self.rows) * (used + 1) / (self.rows + 1))
                some = picks.select(slice(enough))
                count, rows = describe_rows(table, rules, some, wanted.puzzles)
                picks, rows = picks.select(slice(count, None)), rows[: most - self.rows]
                used += count
                self.rows += len(rows)
                yield rows
                progress.update("Exporting", max(used / self._matching, self.rows / most), 1)
                if self.rows == most:
                    return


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
