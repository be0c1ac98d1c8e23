"""Solves a tier with moves inside it, in memory, visiting each move once.

Rows are settled in order of falling |score|: wins and losses from the quickest, then draws from
the quickest. Each tells its parents, through the reversed moves. So the first win or draw that a
row hears of is its best, and the last of its losses is the slowest. A row's best way out of the
tier counts as one more move, heard in its turn. What is never settled is an endless draw.
"""

from collections.abc import Callable, Sequence
from typing import TypeVar

import numpy as np

from solver.compiled_keys import scatter
from solver.engines.general.links import ROW_MASK
from solver.rows import Ints, Places
from solver.runtime.jit import kernel
from solver.values.remoteness_fold import Scores, as_extra_turn, one_ply_before

T = TypeVar("T")

_ROW_BITS = 32


def settle(links: Sequence[Sequence[T]], read: Callable[[T], Places], rows: int) -> Scores:
    """Each batch has rows, their exits, the ends of their links, and the links, for `read`."""
    scores, open_moves = np.empty(rows, np.int32), np.empty(rows, np.int32)
    # The parents of a row are `parents[starts[row] : starts[row + 1]]`, once they are all in.
    starts = np.zeros(rows + 1, np.int64)
    for *_, stored_children in links:
        _count_parents(read(stored_children), starts)
    np.cumsum(starts, out=starts)
    parents = np.empty(starts[-1], np.int32)
    for some in links:
        members, exits, ends, children = map(read, some)
        scatter(scores, members, exits)
        _reverse(members, ends, children, starts, parents, open_moves)
    by_exit = _exit_keys(scores, starts, open_moves)
    by_exit.sort()
    _spread(by_exit, starts, parents, open_moves, scores)
    return scores


@kernel
def _count_parents(children: Places, counts: Ints) -> None:
    for child in children:
        counts[np.uint32(child & ROW_MASK)] += 1


@kernel
def _reverse(
    rows: Places, ends: Places, children: Places, starts: Ints, parents: Places, open_moves: Places
) -> None:
    """Fills each child's range of `parents` from its end, and counts each row's moves."""
    first = 0
    for i in range(len(rows)):
        for link in children[first : ends[i]]:
            child = np.uint32(link & ROW_MASK)
            starts[child] -= 1
            parents[np.uint64(starts[child])] = rows[i] | link & ~ROW_MASK
        open_moves[rows[i]], first = ends[i] - first + 1, ends[i]


@kernel
def _exit_keys(exits: Scores, starts: Ints, open_moves: Places) -> Ints:
    """Numbers that sort the rows by falling |exit|, and a 0 to end them.

    A row with no links either way is left out, and is settled at once.
    """
    keys, count = np.empty(len(exits) + 1, np.int64), 0
    for row in range(len(exits)):
        is_linked = (open_moves[row] > 1) | (starts[row] < starts[row + 1])
        keys[count] = -abs(np.int64(exits[row])) << _ROW_BITS | row
        open_moves[row] *= is_linked
        count += is_linked
    keys[count] = 0
    return keys[: count + 1]


@kernel
def _spread(
    by_exit: Ints, starts: Ints, parents: Places, open_moves: Places, scores: Scores
) -> None:
    """A row's score is that of its exit until it is settled, when it has no open moves."""
    queue = np.empty(len(scores), np.uint32)
    told = settled = 0
    for key in by_exit:
        # The parents' scores are a ply further on, so this leaves the queue in order.
        while told < settled and abs(scores[queue[told]]) > -(key >> _ROW_BITS):
            child = queue[told]
            told += 1
            usual = one_ply_before(scores[child])
            for parent in parents[starts[child] : starts[child + 1]]:
                row = np.uint32(parent & ROW_MASK)
                if open_moves[row] > 0:
                    score = as_extra_turn(usual) if parent < 0 else usual
                    open_moves[row] = 0 if score > 0 else open_moves[row] - 1
                    if open_moves[row] == 0:
                        scores[row], queue[settled] = score, row
                        settled += 1
        row = np.uint32(key)
        if key < 0 and open_moves[row] > 0:
            open_moves[row] = 0 if scores[row] > 0 else open_moves[row] - 1
            if open_moves[row] == 0:
                queue[settled] = row
                settled += 1
    for i in range(len(scores)):
        scores[i] *= open_moves[i] == 0
