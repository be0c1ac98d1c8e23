"""What following every move and sampling playouts both add up."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from games.kit.game import DRAW, Game, is_scored
from solver.rows import NO_VALUE, Rows

Floats = NDArray[np.float64]


class Totals(NamedTuple):
    """Expected amounts in one random game. The results are the first player's."""

    loss: float
    draw: float
    win: float
    plies: float
    #: The moves on offer, summed over the plies.
    offered: float
    #: Moves made from won or drawn positions, and those of them that kept the value.
    risked: float
    kept: float
    #: The part of `draw` in which play does not end.
    endless: float


LOSSES, DRAWS, WINS, PLIES, OFFERED, RISKED, KEPT, ENDLESS = range(len(Totals._fields))


def worth_of(game: Game, rows: Rows) -> Floats:
    """A number whose sign is each row's value, or NaN where chance decides."""
    if is_scored(game):
        assert rows.details is not None
        return rows.details[:, 0].astype(np.float64)
    return np.where(rows.values == NO_VALUE, np.nan, rows.values - float(DRAW))


def odds_of_throws(game: Game) -> Floats:
    weights = list(game.throws.values()) or [1]
    return np.array([weight / sum(weights) for weight in weights])
