"""Boards as arrays of small numbers, and back."""

import random
from collections.abc import Iterable
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from games.kit.errors import PositionError, UsageError, quoted
from games.kit.game import Game
from games.kit.limits import STATE_BITS
from games.kit.notation import BLOCKED, EMPTY, write_board
from games.loading.catalogue import built_in_name
from games.loading.user_file import users_code
from games.rubiks_magic import RubiksMagic
from games.text.gestures import Board, board_in
from games.text.position import legal_moves, position_of, start_position, write_position
from solver.pipeline.bitboards import decoder_for

BLOCKED_CODE = 9
_USUAL_MARKS = ("XO", "xo", "XxOo")
_KEYS_AT_ONCE = 1 << 15  # so that the arrays on the way stay in the cache
_PLAYOUTS, _MOST_PLIES = 20, 100


class Boards:
    """The board that a game's text shows. Raises UsageError if it shows none."""

    def __init__(self, game: Game) -> None:
        self._game = game
        with users_code():
            start = write_position(game, start_position(game))
        self._start = board = board_in(start)
        if not board.cells:
            raise UsageError(
                f"This game's positions show no board: its start is {quoted(start)}. To have "
                "cells, format() must write rows with / between them, as Grid.write does."
            )
        self.rows, self.cols = len(board.cells) // board.cols, board.cols

    @cached_property
    def names(self) -> list[str]:
        """Along the rows. After z, columns go on as in a spreadsheet."""
        return [f"{_letters(col)}{row + 1}" for row in range(self.rows) for col in range(self.cols)]

    def marks_in(self, position: str) -> str:
        board = board_in(position)
        if (len(board.cells), board.cols) != (len(self._start.cells), self.cols):
            raise UsageError(
                f"The position {quoted(position)} is not a board of {self.rows}x{self.cols} "
                "cells, as the start is."
            )
        return board.cells

    def decode(self, keys: Any) -> NDArray[np.int8]:
        states = _as_states(keys)
        cells = np.empty((len(states), self.rows * self.cols), np.int8)
        decode = decoder_for(self._game) or self._decode_text
        for first in range(0, len(states), _KEYS_AT_ONCE):
            some = slice(first, first + _KEYS_AT_ONCE)
            cells[some] = decode(states[some])
        if decode != self._decode_text:
            cells[:, [mark == BLOCKED for mark in self._start.cells]] = BLOCKED_CODE
        return cells.reshape(-1, self.rows, self.cols)

    def text(self, cells: Any) -> str:
        """One board, flat or nested, as a position."""
        board = np.asarray(cells, dtype=object)
        if board.shape not in ((self.rows * self.cols,), (self.rows, self.cols)):
            raise PositionError(
                f"cells must be one board: {self.rows} rows of {self.cols} numbers, or all "
                f"{self.rows * self.cols} in one list. This has the shape {board.shape}."
            )
        marks = {code: mark for mark, code in self._codes.items()}
        given = board.ravel().tolist()
        if self._marks in _USUAL_MARKS[:2] and 2 not in given:
            marks[-1] = marks[2]
        for code in given:
            if not isinstance(code, int | float | np.number) or code not in marks:
                known = ", ".join(f"{n} for {mark}" for n, mark in enumerate(self._marks, 1))
                raise PositionError(f"A cell is 0 if empty, or {known}; not {quoted(code)}.")
        return write_board("".join(marks[code] for code in given), self.cols)

    def _decode_text(self, states: NDArray[np.int64]) -> NDArray[np.int8]:
        game, codes = self._game, self._codes
        with users_code():
            texts = [write_position(game, position_of(game, state)) for state in states.tolist()]
        marks = "".join(map(self.marks_in, texts))
        for mark in sorted(set(marks) - codes.keys()):
            raise UsageError(
                f"The mark {quoted(mark)} has no number: only {' '.join(self._marks)} have. "
                "`export --cells` gives any mark as text."
            )
        numbers = marks.translate({ord(mark): code for mark, code in codes.items()})
        return np.frombuffer(numbers.encode(), np.int8).reshape(len(states), -1)

    @cached_property
    def _codes(self) -> dict[str, int]:
        return {mark: code for code, mark in enumerate(EMPTY + self._marks)} | {
            BLOCKED: BLOCKED_CODE
        }

    @cached_property
    def _marks(self) -> str:
        """In the order of their numbers. A user's own marks are those that seeded playouts show."""
        if built_in_name(self._game):
            return "XxOo" if isinstance(self._game, RubiksMagic) else "XO"
        seen = {mark for board in self._played() for mark in board.cells} - {EMPTY, BLOCKED}
        own = "".join(sorted(seen, key=lambda mark: (mark != "X", mark != "O", mark)))
        return next(
            (usual for usual in _USUAL_MARKS if seen <= set(usual)), own[: BLOCKED_CODE - 1]
        )

    @users_code()
    def _played(self) -> list[Board]:
        game, dice, boards = self._game, random.Random(0), [self._start]
        for _ in range(_PLAYOUTS):
            state = game.start()
            for _ in range(_MOST_PLIES):
                if not (moves := legal_moves(game, state)):
                    break
                state = dice.choice(moves).state
                boards.append(board_in(write_position(game, position_of(game, state))))
        return boards


def _letters(col: int) -> str:
    return (_letters(col // 26 - 1) if col >= 26 else "") + chr(ord("a") + col % 26)


def _as_states(keys: Any) -> NDArray[np.int64]:
    is_listed = isinstance(keys, Iterable) and not hasattr(keys, "__array__")
    given = np.asarray(list(keys) if is_listed else keys).ravel()
    if given.dtype == object:  # as a data frame's column may be
        given = np.asarray(given.tolist())
    if given.size and (
        given.dtype.kind not in "iu" or given.min() < 0 or int(given.max()) >> STATE_BITS
    ):
        raise PositionError(f"Keys are whole numbers from 0 to 2**{STATE_BITS} - 1.")
    return given.astype(np.int64, copy=False)
