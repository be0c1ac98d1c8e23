"""Outcomes in an impartial game. An *outcome* is the Grundy value itself."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from games.kit.errors import MOVES
from games.kit.game import DRAW, LOSS, WIN
from solver.rows import Expansion, Ints, Places, Rows
from solver.runtime.jit import inlined, kernel
from solver.values.base import no_grundy, rows_without_plies

_WIN = int(WIN)


class GrundyFold:
    def outcomes(self, expansion: Expansion, places: Places, replies: NDArray[Any]) -> NDArray[Any]:
        require_plain_turns(expansion.endings, expansion.again is not None)
        values = np.empty(len(expansion.endings), np.int32)
        _take_least(expansion.endings, expansion.ends, replies.astype(np.int32)[places], values)
        return values.astype(np.min_scalar_type(values.max(initial=0)))

    def rows(self, tier: int, keys: Ints, outcomes: NDArray[Any], sizes: Ints) -> Rows:
        values, details = np.where(outcomes, WIN, LOSS), outcomes.astype(np.int64)[:, None]
        return rows_without_plies(tier, keys, values, np.zeros_like(keys), details, sizes)


def require_plain_turns(endings: NDArray[np.int8], has_extra_turns: bool) -> None:
    if has_extra_turns:
        raise no_grundy("a move can give an extra turn")
    if (endings == int(DRAW)).any():
        raise no_grundy("it can end in a draw")


@inlined
def grundy_value(ending: int, children: Places, row: int, seen_at: Places) -> int:
    """`seen_at` notes, for each value, one more than the last row that had a move to it."""
    for child in children:
        seen_at[child] = row + 1
    least = 0
    while seen_at[least] == row + 1:
        least += 1
    return 1 if ending == _WIN else least


@kernel
def _take_least(endings: NDArray[np.int8], ends: Places, children: Places, values: Places) -> None:
    seen_at, first = np.zeros(MOVES + 2, np.int32), 0
    for row in range(len(endings)):
        values[row] = grundy_value(endings[row], children[first : ends[row]], row, seen_at)
        first = ends[row]
