"""Solved rows, and what makes them: engines, and the moves that the rules give."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

NO_VALUE = 0  # in a game of chance, where no result is forced; other codes are games.Value
NO_REMOTENESS = -1

Ints = NDArray[np.int64]
Places = NDArray[np.int32]
Bools = NDArray[np.bool_]
#: Positions (not rows), by value code and remoteness.
Census = dict[tuple[int, int], int]


@dataclass(frozen=True)
class Rows:
    """Rows of one tier, in ascending key order."""

    tier: int
    keys: NDArray[np.int64]
    values: NDArray[np.int8]
    #: An engine may give a narrower type than the int32 that a table gives.
    remoteness: NDArray[np.signedinteger]
    #: A column for each of the valuation's `columns`, if it has any.
    details: NDArray[Any] | None = None
    #: Filled in by engines only: a table keeps its census in the manifest.
    census: Census = field(default_factory=dict)

    def arrays(self) -> list[NDArray[Any]]:
        plain: list[NDArray[Any]] = [self.keys, self.values, self.remoteness]
        return plain if self.details is None else [*plain, self.details]

    def select(self, which: Any, tier: int | None = None) -> "Rows":
        """The rows that a slice or an array of indices picks."""
        arrays: list[Any] = [array[which] for array in self.arrays()]
        return Rows(self.tier if tier is None else tier, *arrays)

    def fill(self, where: Any, source: "Rows") -> None:
        for target, array in zip(self.arrays(), source.arrays(), strict=True):
            target[where] = array


class Piece(NamedTuple):
    """A key range of one tier."""

    tier: int
    most_rows: int
    #: Safe to call from any thread. Its chunks are small, and each is good until the next.
    load: Callable[[], Iterator[Rows]]


def count_rows(pieces: Sequence[Piece]) -> int:
    return sum(int(piece.most_rows) for piece in pieces)


def cut_by_rows(pieces: Sequence[Piece], enough: int) -> Iterator[slice]:
    """Ranges of the pieces. Each but the last has `enough` rows or more."""
    first = rows = 0
    for end, piece in enumerate(pieces, 1):
        rows += piece.most_rows
        if rows >= enough or end == len(pieces):
            yield slice(first, end)
            first, rows = end, 0


class Engine(Protocol):
    name: str
    runs_on_cluster: bool

    def has_loops(self) -> bool:
        """Whether some draws may have no remoteness. It may have to solve the game to tell."""

    def waves(self) -> Iterator[Sequence[Piece]]:
        """Solves the game. A wave's pieces can be loaded until the next wave is asked for.

        A wave holds whole tiers, ascending by tier and key; the waves come in any order. With
        the same scratch folder, a solve that is run again cuts the same pieces.
        """

    def start(self) -> Rows:
        """The start's one row. Without `waves`, this does no more work than it needs."""


@dataclass(frozen=True, slots=True)
class Expansion:
    """The moves from the first `len(endings)` states. It unpacks as its first three fields."""

    endings: NDArray[np.int8]  # 0 where play goes on, else a Value
    ends: NDArray[np.int32]  # where each state's children end; with chance, each throw's
    children: Ints  # canonical
    #: For each move, whether its maker moves again. None if none of these moves is an extra turn.
    again: NDArray[np.bool_] | None = None
    #: What each move gains, and each state's ending. None unless the game is scored.
    points: Ints | None = None
    ending_points: Ints | None = None

    def __iter__(self) -> Iterator[Any]:
        return iter((self.endings, self.ends, self.children))

    def head(self, count: int) -> "Expansion":
        """The moves from the first `count` states, of which there is at least one."""
        ends = self.ends[: count * (len(self.ends) // len(self.endings))]
        of_moves = (self.children, self.again, self.points)
        cut: list[Any] = [None if each is None else each[: ends[-1]] for each in of_moves]
        final = None if self.ending_points is None else self.ending_points[:count]
        return Expansion(self.endings[:count], ends, *cut, ending_points=final)  # type: ignore[misc]

    def all_again(self) -> NDArray[np.bool_]:
        return np.zeros(len(self.children), np.bool_) if self.again is None else self.again


# MERGED
# Keys that are mostly consecutive, held as their runs, so that a billion need not be listed.


@dataclass(frozen=True)
class KeyRuns:
    """Ascending keys. From row `starts[i]` until the next run, a key is `offsets[i]` + its row."""

    starts: Ints
    offsets: Ints
    count: int

    @staticmethod
    def concatenate(several: Sequence["KeyRuns"]) -> "KeyRuns":
        starts, offsets, count = [], [], 0
        for runs in several:
            starts.append(runs.starts + count)
            offsets.append(runs.offsets - count)
            count += runs.count
        return KeyRuns(np.concatenate(starts), np.concatenate(offsets), count)

    def __len__(self) -> int:
        return self.count

    def __getitem__(self, rows: slice) -> "KeyRuns":
        """A range of at least one row. The result shares no memory with this."""
        first, end, _ = rows.indices(self.count)
        runs = slice(self.starts.searchsorted(first, "right") - 1, self.starts.searchsorted(end))
        starts = np.maximum(self.starts[runs] - first, 0)
        return KeyRuns(starts, self.offsets[runs] + first, end - first)

    def copy(self) -> "KeyRuns":
        return self[:]

    def take(self, rows: Any) -> Ints:
        """The keys of some rows."""
        return self.offsets[self.starts.searchsorted(rows, "right") - 1] + rows


class RowsInRuns(Rows):
    """The store packs `runs` as they are. `keys` are listed only if something else asks."""

    runs: KeyRuns

    def __init__(
        self,
        tier: int,
        runs: KeyRuns,
        values: NDArray[Any],
        remoteness: NDArray[Any],
        census: Census,
    ) -> None:
        vars(self).update(tier=tier, runs=runs, values=values, remoteness=remoteness, census=census)

    @cached_property
    def keys(self) -> Ints:
        return self.runs.take(np.arange(len(self.runs)))
