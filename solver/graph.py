"""The moves of some rows of a game of chance, and an order in which to value those rows."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from solver.rows import Ints, Places
from solver.runtime.jit import kernel

_PLACED = np.iinfo(np.int32).max


class MoveGraph(NamedTuple):
    """Rows count from 0. A child with a higher number than any is one that has been solved."""

    endings: NDArray[np.int8]
    #: Throw t of row r offers the moves from `starts[r * throws + t]` to the next start.
    starts: Ints
    children: Places
    again: NDArray[np.bool_]


class Components(NamedTuple):
    """Sets of rows that can all reach each other. No move leads from one to a later one."""

    rows: Places  # within a component, most moves lead to an earlier row
    starts: Places  # of each component in `rows`, and the end of the last
    loops: NDArray[np.bool_]  # false for a single row with no move to itself


def components_of(graph: MoveGraph) -> Components:
    throws = (len(graph.starts) - 1) // len(graph.endings)
    return Components(*_search(np.ascontiguousarray(graph.starts[::throws]), graph.children))


@kernel
def _search(starts: Ints, children: Places) -> tuple[Places, Places, NDArray[np.bool_]]:
    """Tarjan's algorithm, with rows stacked as they are left rather than as they are met."""
    count = len(starts) - 1
    met, lowest = np.zeros(count, np.int32), np.zeros(count, np.int32)
    path, left = np.zeros(count, np.int32), np.zeros(count, np.int32)
    rows, firsts = np.zeros(count, np.int32), np.zeros(count + 1, np.int32)
    loops, next_move = np.zeros(count, np.bool_), starts.copy()
    clock = waiting = placed = found = 0
    for root in range(count):
        path[0], depth = root, int(met[root] == 0)
        while depth:
            row = path[depth - 1]
            if met[row] == 0:
                clock += 1
                met[row] = lowest[row] = clock
            if next_move[row] < starts[row + 1]:
                child = children[next_move[row]]
                if child < count and met[child] == 0:
                    path[depth] = child
                    depth += 1
                    continue
                if child < count:
                    lowest[row] = min(lowest[row], lowest[child])
                next_move[row] += 1
                continue
            depth -= 1
            left[waiting] = row
            waiting += 1
            if lowest[row] == met[row]:
                first = waiting - 1
                while first and met[left[first - 1]] > met[row]:
                    first -= 1
                for member in left[first:waiting]:
                    rows[placed], lowest[member] = member, _PLACED
                    placed += 1
                loops[found] = waiting - first > 1
                for child in children[starts[row] : starts[row + 1]]:
                    loops[found] |= child == row
                found += 1
                firsts[found], waiting = placed, first
    return rows, firsts[: found + 1], loops[:found]
