"""From the rows of a strategy's file to its claim, and a legal move for each class."""

import itertools
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from games.kit.errors import PositionError, TableError, quoted
from games.kit.game import DRAW, WIN, Value
from games.kit.notation import tidy
from games.text.position import legal_moves, list_moves
from games.text.reading import Reader
from solver.analysis.strategy.file import Cells
from solver.analysis.strategy.naming import MoveNames
from solver.analysis.strategy.turns import Turns
from solver.keys import first_occurrences
from solver.loading.user_files import users_code
from solver.rows import Ints
from solver.runtime.progress import Progress

_ROWS_AT_ONCE = 1 << 13
_MOVES_AT_ONCE = 1 << 18
_CLAIMS = {"side": {"x": "X", "o": "O", "0": "O"}, "value": {"win": "win", "draw": "draw"}}
_CHOICES = {"side": "X or O", "value": "win or draw"}


@dataclass(frozen=True)
class Book:
    """A strategy's rows, ascending by key."""

    side: str
    claim: Value
    keys: Ints
    #: Each row's own state, and the turn that its move leads to.
    states: Ints
    children: Ints
    #: Counted from the header.
    numbers: Ints


def read_book(turns: Turns, rows: Iterable[Cells], progress: Progress) -> Book:
    names, claim = MoveNames(turns.game), dict[str, str]()
    parts = [np.empty((0, 3), np.int64)]
    numbered = enumerate(rows, 1)
    while batch := list(itertools.islice(numbered, _ROWS_AT_ONCE)):
        if len(parts) == 2:  # one batch is not worth compiling for
            turns.compile()
        for number, cells in batch:
            _note_claim(claim, number, cells)
        for column, choice in _CHOICES.items():
            if column not in claim:
                raise TableError(f"The strategy states no {column}. Put {choice} in that column.")
        moves = [(number, cells) for number, cells in batch if cells.position or cells.move]
        parts.append(_read_moves(turns, names, claim["side"], moves))
        progress.update("Reading the strategy", batch[-1][0], None)
    if not claim:
        raise TableError("The strategy has a header, but no rows.")
    turns.require_room(4 * sum(part.nbytes for part in parts))
    states, children, numbers = np.concatenate(parts).T
    keys = turns.classes(states)
    order = np.argsort(keys, kind="stable")
    is_first, targets = first_occurrences(keys[order]), turns.classes(children)[order]
    for at in np.flatnonzero(~is_first & first_occurrences(targets))[:1]:
        raise TableError(
            f"Rows {numbers[order[at - 1]]:,} and {numbers[order[at]]:,} give different moves for "
            "the same position, or for symmetric ones. Remove one."
        )
    kept, value = order[is_first], WIN if claim["value"] == "win" else DRAW
    return Book(claim["side"], value, keys[kept], states[kept], children[kept], numbers[kept])


def _note_claim(claim: dict[str, str], number: int, cells: Cells) -> None:
    """An empty cell leaves the claim to the other rows."""
    for column, cell in ("side", cells.side), ("value", cells.value):
        if cell and cell != claim.get(column):
            word = _CLAIMS[column].get(tidy(cell).lower())
            if word is None:
                why = f"The {column} is {_CHOICES[column]}, not {quoted(cell)}."
                raise _bad_row(number, cells, why)
            if claim.setdefault(column, word) != word:
                why = f"Its {column} is {word}, but an earlier row's is {claim[column]}."
                raise _bad_row(number, cells, why)


@users_code()
def _read_moves(turns: Turns, names: MoveNames, side: str, rows: list[tuple[int, Cells]]) -> Ints:
    reader = Reader(turns.game)
    states = np.array([_read_state(reader, side, *row) for row in rows], np.int64)
    read: list[tuple[int, int, int]] = []
    for some, options in turns.batches(states, _MOVES_AT_ONCE):
        bounds = options.parents.searchsorted(np.arange(len(some) + 1)).tolist()
        children = options.children.tolist()
        for state, (first, end) in zip(some.tolist(), itertools.pairwise(bounds), strict=True):
            number, cells = rows[len(read)]
            child = names.find(state, children[first:end], cells.move)
            if child is None:
                legal = legal_moves(turns.game, state)
                why = f"The legal moves are: {list_moves(legal)}." if legal else "The game is over."
                raise _bad_row(number, cells, f"That move cannot be played. {why}")
            read.append((state, child, number))
    return np.array(read, np.int64).reshape(-1, 3)


def _read_state(reader: Reader, side: str, number: int, cells: Cells) -> int:
    try:
        readings = reader.turns(cells.position)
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
