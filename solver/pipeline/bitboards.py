"""Decodes many states at once, for games that keep one of the kit's own `format` methods."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from games.kit.errors import PositionError
from games.kit.filling import FillingGame
from games.kit.game import Game
from games.kit.grid import Grid
from games.kit.placing import PlacingGame
from games.rubiks_magic import RubiksMagic
from solver.model.rows import Ints

Planes = NDArray[Any]  # a row for each cell, and a column for each state


def decoder_for(game: Game) -> Callable[[Ints], NDArray[Any]] | None:
    """The function gives a row of cells for each state, with blocked ones as if empty."""

    def keeps(kind: type[Game], *methods: str) -> bool:
        own = (getattr(getattr(game, name, None), "__func__", None) for name in methods)
        return list(own) == [getattr(kind, name) for name in methods]

    if isinstance(game, RubiksMagic) and keeps(RubiksMagic, "format"):
        return partial(_tiles, game.grid)
    if isinstance(game, PlacingGame) and keeps(PlacingGame, "format", "marks"):
        return partial(_layers, game.grid, 2)
    if isinstance(game, FillingGame) and keeps(FillingGame, "format"):
        return partial(_layers, game.grid, 1)
    return None


def _layers(grid: Grid, layers: int, states: Ints) -> NDArray[Any]:
    crosses, noughts = states & grid.full, states >> grid.cells & grid.full * (layers - 1)
    _require(states, (states == crosses | noughts << grid.cells) & (crosses & noughts == 0))
    return (_planes(grid, crosses) + 2 * _planes(grid, noughts)).T


def _tiles(grid: Grid, states: Ints) -> NDArray[Any]:
    """As `Tiles.unpack`, which has the layout of a state."""
    crosses, noughts = states >> 2 * grid.cells, states >> grid.cells & (1 << grid.cells) - 1
    faces = (states & (1 << grid.cells) - 1).astype(np.int32)
    is_x, is_o = _planes(grid, crosses), _planes(grid, noughts)
    xs, os = (each.sum(0, np.int8).astype(np.int32) for each in (is_x, is_o))
    is_layout = (crosses & noughts | (crosses | noughts) & ~grid.full) == 0
    _require(states, is_layout & (faces >> xs + os == 0))
    x_width, o_width = np.maximum(xs - 1, 0), np.maximum(os - 1, 0)
    lasts = faces >> x_width + o_width
    # A bit for each of a player's tiles, in cell order, that is set if it is face down.
    x_down = (faces >> o_width & (1 << x_width) - 1) ^ -(lasts >> np.minimum(os, 1) & 1)
    o_down = (faces & (1 << o_width) - 1) ^ -(lasts & 1)
    cells = is_x + 3 * is_o
    for cell, x, o in zip(cells, is_x, is_o, strict=True):
        cell += x_down.astype(np.int8) & x | o_down.astype(np.int8) & o
        x_down >>= x
        o_down >>= o
    return cells.T


def _planes(grid: Grid, masks: Ints) -> Planes:
    planes = np.empty((grid.cells, len(masks)), np.int8)
    for first in range(0, grid.cells, 8):
        byte = (masks >> first).astype(np.int8)
        for bit, plane in enumerate(planes[first : first + 8]):
            np.bitwise_and(byte >> bit, 1, out=plane)
    return planes


def _require(states: Ints, is_board: NDArray[np.bool_]) -> None:
    if not is_board.all():
        raise PositionError(f"{states[is_board.argmin()]} is not a key of this game.")
