"""A game's positions, numbered in memory, and the moves between them, a tier at a time."""

from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from games.kit.errors import MOVES, RulesError
from solver.rows import Expansion, Ints, Places
from solver.rules.plain import Rules
from solver.runtime.jit import kernel
from solver.runtime.progress import Stage


class Links(NamedTuple):
    """The moves from one tier, whose rows are numbered from `first`."""

    first: int
    endings: NDArray[np.int8]
    #: Where each row's moves begin, or each throw's, and where the last end.
    starts: Ints
    children: Places
    #: These three are empty if the tier has none.
    again: NDArray[np.bool_]
    points: Ints
    ending_points: Ints


class Graph:
    def __init__(self, keys: Ints, sizes: Mapping[int, int], rules: Rules) -> None:
        """`keys` ascend within each tier, and `sizes` has the rows of each tier, in order."""
        self.keys, self._rules = keys, rules
        self._tiers = np.array(list(sizes), np.int64)
        self._firsts = np.cumsum([0, *sizes.values()])

    def rows_of(self, keys: Ints) -> Places:
        rows = np.empty(len(keys), np.int32)
        tiers = self._tiers.searchsorted(self._rules.tiers(keys)).clip(max=len(self._tiers) - 1)
        if (stray := _locate(self.keys, self._firsts, tiers, keys, rows)) >= 0:
            raise RulesError(
                f"Play reaches the state {keys[stray]}, which the solve did not find. Test the "
                "rules with `solvox check`, and the table with `solvox verify`."
            )
        return rows

    def tiers(self, stage: Stage, *, backward: bool = False) -> Iterator[Links]:
        bounds = list(zip(self._firsts.tolist(), self._firsts[1:].tolist(), strict=False))
        room = np.empty(4 * MOVES, np.int64)
        for first, end in reversed(bounds) if backward else bounds:
            parts, rows, starts, done = [], [], [np.zeros(1, np.int64)], first
            while done < end:
                parts.append(part := self._rules.expand(self.keys[done:end], room))
                rows.append(self.rows_of(part.children))
                starts.append(part.ends.astype(np.int64) + starts[-1][-1])
                done += len(part.endings)
                stage.advance(len(part.endings))
            has_again = any(part.again is not None for part in parts)
            yield Links(
                first,
                _joined(parts, "endings"),
                np.concatenate(starts),
                np.concatenate(rows),
                np.concatenate([p.all_again() for p in parts]) if has_again else np.empty(0, bool),
                _joined(parts, "points"),
                _joined(parts, "ending_points"),
            )


def _joined(parts: list[Expansion], name: str) -> NDArray[Any]:
    arrays = [getattr(part, name) for part in parts]
    return np.empty(0, np.int64) if arrays[0] is None else np.concatenate(arrays)


@kernel
def _locate(keys: Ints, firsts: Ints, tiers: Ints, wanted: Ints, rows: Places) -> int:
    """Returns the index of a key that is not there, or -1."""
    for index in range(len(wanted)):
        row, count = firsts[tiers[index]], firsts[tiers[index] + 1] - firsts[tiers[index]]
        while count > 1:
            half = count >> 1
            row += half * (keys[row + half] <= wanted[index])
            count -= half
        if keys[row] != wanted[index]:
            return index
        rows[index] = row
    return -1


@kernel
def parents_first(links: Links) -> Places:
    """The tier's rows, from 0, each before its children. Those on or after a loop are left out."""
    count = len(links.endings)
    throws = (len(links.starts) - 1) // count
    waiting, order = np.zeros(count, np.int32), np.zeros(count, np.int32)
    for child in links.children:
        if child - links.first < count:
            waiting[child - links.first] += 1
    done = found = 0
    for row in range(count):
        if not waiting[row]:
            order[found] = row
            found += 1
    while done < found:
        row = order[done]
        done += 1
        for move in range(links.starts[row * throws], links.starts[(row + 1) * throws]):
            child = links.children[move] - links.first
            if child < count:
                waiting[child] -= 1
                if not waiting[child]:
                    order[found] = child
                    found += 1
    return order[:found]
