"""A tier's *links*: its moves within itself, between numbered rows."""

import numpy as np

from solver.rows import Expansion, Places
from solver.runtime.jit import kernel
from solver.values import remoteness_fold as scores
from solver.values.remoteness_fold import NO_MOVE, WIN_IN_ONE, Scores

#: The low bits of a link hold a row's number. The sign bit marks an extra turn.
ROW_MASK = (1 << 31) - 1


def split_moves(
    expansion: Expansion, places: Places, worth: Scores, children: Places, rows: Places
) -> tuple[Scores, Places]:
    """Each parent's exit, and the links of its moves that are still open and may matter.

    Move i is worth `worth[places[i]]`. If that is NO_MOVE it is open, and leads to the row
    `rows[children[i]]`. `children` and the expansion's `ends` are overwritten.
    """
    exits = scores.best_scores(expansion, places, worth)
    if expansion.again is not None:
        children = children | expansion.again * np.int32(~ROW_MASK)
    links = children[: _keep_open(exits, expansion.ends, places, worth, children)].copy()
    _to_rows(links, rows)
    return exits, links


@kernel
def _keep_open(exits: Scores, ends: Places, places: Places, worth: Scores, children: Places) -> int:
    first = kept = 0
    for parent in range(len(ends)):
        if exits[parent] < WIN_IN_ONE:
            for move in range(np.uint32(first), np.uint32(ends[parent])):
                is_open = worth[np.uint32(places[move])] == NO_MOVE
                children[np.uint32(kept)] = children[move]
                kept += is_open
        first, ends[parent] = ends[parent], kept
    return kept


@kernel
def _to_rows(links: Places, rows: Places) -> None:
    for i in range(len(links)):
        links[i] = rows[np.uint32(links[i] & ROW_MASK)] | links[i] & ~ROW_MASK
