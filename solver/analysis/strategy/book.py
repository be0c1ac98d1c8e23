"""Reads a strategy's file into a *book*: its claim, and a legal move for each class."""

import contextlib
import itertools
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from games.kit.errors import PositionError, TableError, UsageError, quoted
from games.kit.game import DRAW, WIN, Game, Value, as_step, overrides
from games.kit.notation import tidy
from games.text.position import find_move, legal_moves, list_moves
from games.text.reading import Reader
from solver.analysis.strategy.turns import Turns, turn_array
from solver.io.input_file import FileRow, read_file, require_readable
from solver.io.output_file import File
from solver.keys import first_occurrences
from solver.loading.catalogue import built_in_name
from solver.loading.user_files import users_code
from solver.rows import Ints
from solver.runtime.progress import Progress

_HEADER = "Its header must name position, move, side and value."

_ROWS_AT_ONCE = 1 << 13
_MOVES_AT_ONCE = 1 << 18
_SPELLINGS = {"side": {"x": "X", "o": "O", "0": "O"}, "value": {"win": "win", "draw": "draw"}}
_CHOICES = {"side": "X or O", "value": "win or draw"}


class Cells(NamedTuple):
    """One row of a strategy's file."""

    position: str
    move: str
    side: str
    value: str


SCHEMA = pa.schema(dict.fromkeys(Cells._fields, pa.string()))


@dataclass(frozen=True)
class Book:
    """A strategy's rows, ascending by key."""

    side: str
    claim: Value
    keys: Ints
    #: Each row's own state, and the turn that its move leads to.
    states: Ints
    children: Ints
    #: Each row's number in the file, counted from the header.
    numbers: Ints


class MoveNames:
    """Converts between moves and their names, without naming every move of every position.

    The moves are those of the strategy's side, and each is known by the turn that it leads to.
    """

    def __init__(self, game: Game) -> None:
        self._game = game
        # In a built-in game no two moves of a position share a name, so each can be named alone.
        self._names_alone = built_in_name(game) is not None and not overrides(game, "named_moves")
        #: For each name, a mask of the bits that all its moves have treated alike, and their flips.
        #: They point to the likely child, which saves naming the others.
        self._patterns: dict[str, tuple[int, int]] = {}

    def name(self, state: int, child: int) -> str | None:
        """Returns a move's name, or None if `named_moves` leaves the move out."""
        if self._names_alone and (name := self._game.move_name(state, max(child, ~child))):
            return name
        return next((name for name, turn in self._named(state) if turn == child), None)

    def find(self, state: int, children: list[int], name: str) -> int | None:
        """Returns the one of a state's children that a name stands for, if any."""
        if self._names_alone and name in self._patterns:
            steady, change = self._patterns[name]
            likely = (state ^ change) & steady
            for child in [child for child in children if child & steady == likely]:
                if self._game.move_name(state, max(child, ~child)) == name:
                    return child
        found = self._find_among_all(state, name) if children else None
        if found is None or found not in children:
            return None
        steady, change = self._patterns.get(name, (-1, state ^ found))
        self._patterns[name] = steady & ~(change ^ state ^ found), change
        return found

    def _find_among_all(self, state: int, name: str) -> int | None:
        for each, turn in self._named(state):
            if each == name:
                return turn
        legal = legal_moves(self._game, state)
        move = find_move(self._game, legal, name) or find_move(self._game, legal, _respelt(name))
        if move is None:
            return None
        return move.state if move.again else ~move.state

    def _named(self, state: int) -> Iterator[tuple[str, int]]:
        for move in self._game.named_moves(state):
            step = as_step(move.state)
            yield move.name, step.state if step.again else ~step.state


def _respelt(name: str) -> str:
    """Restores a whole number, since a spreadsheet may write the move 3 as 3.00 or 3E+00."""
    with contextlib.suppress(ValueError):
        if float(name).is_integer():
            return str(int(float(name)))
    return name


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
    """Returns the columns to read, or none if the line may be a title and not the header."""
    missing = [name for name in Cells._fields if name not in names]
    if 0 < len(missing) < 3:
        raise UsageError(f"The strategy has no column named {missing[0]}. {_HEADER}")
    return [] if missing else list(Cells._fields)


def _cells(number: int, row: FileRow) -> Cells:
    if row.fault:
        raise TableError(f"Row {number:,} of the strategy cannot be read. {row.fault}")
    cells = map(row.cells.get, Cells._fields)
    return Cells(*("" if cell is None else str(cell).strip() for cell in cells))


def read_book(turns: Turns, rows: Iterable[Cells], progress: Progress) -> Book:
    names, claim = MoveNames(turns.game), dict[str, str]()
    arrays = [np.empty((0, 3), np.int64)]
    numbered = enumerate(rows, 1)
    while batch := list(itertools.islice(numbered, _ROWS_AT_ONCE)):
        turns.compile_for(batch[-1][0])
        for number, cells in batch:
            _note_claim(claim, number, cells)
        for column, choice in _CHOICES.items():
            if column not in claim:
                raise TableError(f"The strategy states no {column}. Put {choice} in that column.")
        moves = [(number, cells) for number, cells in batch if cells.position or cells.move]
        arrays.append(_read_moves(turns, names, claim["side"], moves))
        progress.update("Reading the strategy", batch[-1][0], None)
    if not claim:
        raise TableError("The strategy has a header, but no rows.")
    turns.require_room(4 * sum(array.nbytes for array in arrays))
    states, children, numbers = np.concatenate(arrays).T
    keys = turns.classes(states)
    order = np.argsort(keys, kind="stable")
    is_first, targets = first_occurrences(keys[order]), turns.classes(children)[order]
    if (conflicts := ~is_first & first_occurrences(targets)).any():
        at = conflicts.argmax()
        raise TableError(
            f"Rows {numbers[order[at - 1]]:,} and {numbers[order[at]]:,} give different moves for "
            "the same position, or for symmetric ones. Remove one."
        )
    kept, value = order[is_first], WIN if claim["value"] == "win" else DRAW
    return Book(claim["side"], value, keys[kept], states[kept], children[kept], numbers[kept])


def _note_claim(claim: dict[str, str], number: int, cells: Cells) -> None:
    """Records the side and value that a row claims. An empty cell leaves them to other rows."""
    for column, cell in ("side", cells.side), ("value", cells.value):
        if cell and cell != claim.get(column):
            word = _SPELLINGS[column].get(tidy(cell).lower())
            if word is None:
                why = f"The {column} is {_CHOICES[column]}, not {quoted(cell)}."
                raise _bad_row(number, cells, why)
            if claim.setdefault(column, word) != word:
                why = f"Its {column} is {word}, but an earlier row's is {claim[column]}."
                raise _bad_row(number, cells, why)


@users_code()
def _read_moves(turns: Turns, names: MoveNames, side: str, rows: list[tuple[int, Cells]]) -> Ints:
    """Returns each row's state, the turn that its move leads to, and its number."""
    reader = Reader(turns.game)
    states = turn_array([_read_state(reader, side, *row) for row in rows])
    read: list[tuple[int, int, int]] = []
    for some, onward in turns.batches(states, _MOVES_AT_ONCE):
        bounds = onward.parents.searchsorted(np.arange(len(some) + 1)).tolist()
        children = onward.children.tolist()
        for state, (first, end) in zip(some.tolist(), itertools.pairwise(bounds), strict=True):
            number, cells = rows[len(read)]
            child = names.find(state, children[first:end], cells.move)
            if child is None:
                legal = legal_moves(turns.game, state)
                why = f"The legal moves are: {list_moves(legal)}." if legal else "The game is over."
                raise _bad_row(number, cells, f"That move cannot be played. {why}")
            read.append((state, child, number))
    return turn_array(read).reshape(-1, 3)


def _read_state(reader: Reader, side: str, number: int, cells: Cells) -> int:
    try:
        readings = reader.candidates(cells.position)
    except PositionError as error:
        raise _bad_row(number, cells, str(error)) from None
    for position in readings:
        if position.to_move == side:
            return position.state
    why = f"There it is {readings[0].to_move}'s turn, but the strategy is for {side}."
    raise _bad_row(number, cells, why)


def _bad_row(number: int, cells: Cells, why: str) -> TableError:
    return TableError(
        f"Row {number:,} of the strategy, {quoted(cells.move)} at {quoted(cells.position)}: {why}"
    )
