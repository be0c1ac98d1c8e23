"""Tells a caller how a position was read, where that may not be what was meant."""

import inspect
import math
import warnings
from typing import Any

import numpy as np
from numpy.typing import NDArray

from games.kit.game import Game
from games.kit.grid import Grid
from games.text.gestures import board_in
from games.text.position import Notice
from solver.runtime.progress import QUIET, Progress

_CELL_CODES = range(-1, 5)  # 0 for empty, with 1 and 2, 1 and -1, or four faces


def first_notice(progress: Progress = QUIET) -> Notice:
    """Passes on one notice and drops its repeats. With no one listening it is a Python warning."""
    is_first = True

    def notice(message: str) -> None:
        nonlocal is_first
        if is_first:
            is_first = False
            (_warn if progress is QUIET else progress.notice)(message)

    return notice


def warn_if_board(game: Game, given: NDArray[Any]) -> None:
    """A board of small numbers is also a list of valid keys."""
    if given.size < 2 or not all(
        isinstance(each, int | np.integer) and each in _CELL_CODES for each in given.flat
    ):
        return
    start = game.format(game.start())
    board, grid = board_in(start), getattr(game, "grid", None)
    cells = grid.cells if isinstance(grid, Grid) else len(board.cells)
    is_square = given.ndim == 2 and given.shape[0] == given.shape[1]
    if cells in (given.shape[-1], math.prod(given.shape[-2:])) or (is_square and not cells):
        _warn(
            "This looks like a board, but probe() reads each number as the key of a whole "
            f"position. Give a board as text, such as {start!r}, or give its numbers to "
            "solver.query(game, cells=board)."
        )


def _warn(message: str) -> None:
    """At the caller's own line, however deep in solvox this is."""
    frame, level = inspect.currentframe(), 1
    while frame and frame.f_globals.get("__name__", "").startswith(("games.", "solver.")):
        frame, level = frame.f_back, level + 1
    warnings.warn(message, stacklevel=level)
