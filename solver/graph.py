"""A tier's moves as a graph: reversing them, putting rows in order, and finding cycles."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from solver.rows import Ints, Places
from solver.runtime.jit import kernel

#: A row's number fits in these bits. `Parents` keeps the sign bit of a move as a mark.
ROW_MASK = (1 << 31) - 1
_PLACED = np.iinfo(np.int32).max


class MoveGraph(NamedTuple):
    """Rows are numbered from 0. A child whose number is past the last row lies outside."""

    #: One for each row, which is 0 where play goes on.
    endings: NDArray[np.int8]
    #: Throw t of row r offers the moves from `starts[r * throws + t]` to the next start.
    starts: Ints
    children: Places
    #: Whether each move gives an extra turn. Nothing in this module reads it.
    again: NDArray[np.bool_]


class Parents:
    """The moves reversed. Those that lead to row r come from `rows[starts[r] : starts[r + 1]]`.

    This is a counting sort, in two passes over the moves, so that they need not all be in memory
    beside their reverse. The constructor counts them, and `add` must then be given each of them.
    """

    def __init__(self, count: int, batches_of_children: Iterable[Places]) -> None:
        self.starts = np.zeros(count + 1, np.int64)
        for children in batches_of_children:
            _count_parents(children, self.starts)
        np.cumsum(self.starts, out=self.starts)
        self.rows = np.empty(self.starts[-1], np.int32)

    def add(self, rows: Places, ends: Places, children: Places) -> None:
        """Adds the moves of some rows. Those of `rows[i]` end at `ends[i]` in `children`."""
        _add_parents(rows, ends, children, self.starts, self.rows)


@kernel
def _count_parents(children: Places, counts: Ints) -> None:
    for child in children:
        counts[np.uint32(child & ROW_MASK)] += 1


@kernel
def _add_parents(
    rows: Places, ends: Places, children: Places, starts: Ints, parents: Places
) -> None:
    """Fills each child's range of `parents` from its end, which leaves `starts` at its start."""
    first = 0
    for i in range(len(rows)):
        for move in children[first : ends[i]]:
            child = np.uint32(move & ROW_MASK)
            starts[child] -= 1
            parents[np.uint64(starts[child])] = rows[i] | move & ~ROW_MASK
        first = ends[i]


@kernel
def parents_first(graph: MoveGraph) -> Places:
    """Lists the rows, each before its children. Rows on a cycle, or after one, are left out."""
    count = len(graph.endings)
    throws = (len(graph.starts) - 1) // count
    waiting, order = np.zeros(count, np.int32), np.zeros(count, np.int32)
    for child in graph.children:
        if child < count:
            waiting[child] += 1
    done = found = 0
    for row in range(count):
        if not waiting[row]:
            order[found] = row
            found += 1
    while done < found:
        row = order[done]
        done += 1
        for move in range(graph.starts[row * throws], graph.starts[(row + 1) * throws]):
            child = graph.children[move]
            if child < count:
                waiting[child] -= 1
                if not waiting[child]:
                    order[found] = child
                    found += 1
    return order[:found]


class Components(NamedTuple):
    """Sets of rows that can all reach each other. No move leads from one to a later one."""

    rows: Places  # within a component, most moves lead to an earlier row
    starts: Places  # where each component begins in `rows`, and where the last one ends
    loops: NDArray[np.bool_]  # false for a single row with no move to itself


def components_of(graph: MoveGraph) -> Components:
    throws = (len(graph.starts) - 1) // len(graph.endings)
    return Components(*_tarjan(np.ascontiguousarray(graph.starts[::throws]), graph.children))


@kernel
def _tarjan(starts: Ints, children: Places) -> tuple[Places, Places, NDArray[np.bool_]]:
    """This is Tarjan's algorithm, but it stacks a row on leaving it, so children come first."""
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
