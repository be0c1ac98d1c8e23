"""The arrays that pass between the layers: moves from the rules, and rows from an engine."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

#: The value code in a game of chance, where no result is forced. The others are `games.Value`.
NO_VALUE = 0
NO_REMOTENESS = -1

Ints = NDArray[np.int64]
Places = NDArray[np.int32]
Bools = NDArray[np.bool_]
#: Counts of positions (not of rows), by value code and remoteness.
Census = dict[tuple[int, int], int]


@dataclass(frozen=True)
class Rows:
    """Rows of one tier, in ascending key order."""

    tier: int
    keys: NDArray[Any]  # of any type that `solver.keys` describes
    values: NDArray[np.int8]
    #: An engine may give a narrower type than the int32 that a table gives.
    remoteness: NDArray[np.signedinteger]
    #: A column for each of the valuation's `columns`, if it has any.
    details: NDArray[Any] | None = None
    #: Only an engine fills this in. A table keeps its census in the manifest.
    census: Census = field(default_factory=dict)

    def arrays(self) -> list[NDArray[Any]]:
        plain: list[NDArray[Any]] = [self.keys, self.values, self.remoteness]
        return plain if self.details is None else [*plain, self.details]

    def select(self, which: Any, tier: int | None = None) -> "Rows":
        """Returns the rows that a slice or an array of indices picks."""
        arrays: list[Any] = [array[which] for array in self.arrays()]
        return Rows(self.tier if tier is None else tier, *arrays)

    def fill(self, where: Any, source: "Rows") -> None:
        for target, array in zip(self.arrays(), source.arrays(), strict=True):
            target[where] = array


class Shard(NamedTuple):
    """A range of one tier's keys, whose rows can be loaded."""

    tier: int
    most_rows: int
    #: This yields a few rows at a time, and may overwrite them with the next. It is thread-safe.
    load: Callable[[], Iterator[Rows]]


def count_rows(shards: Sequence[Shard]) -> int:
    return sum(int(shard.most_rows) for shard in shards)


def cut_by_rows(shards: Sequence[Shard], enough: int) -> Iterator[slice]:
    """Yields consecutive slices of the shards. Each but the last has at least `enough` rows."""
    first = rows = 0
    for end, shard in enumerate(shards, 1):
        rows += shard.most_rows
        if rows >= enough or end == len(shards):
            yield slice(first, end)
            first, rows = end, 0


class Engine(Protocol):
    name: str
    runs_on_cluster: bool

    def has_loops(self) -> bool:
        """Says whether some draws may have no remoteness. It may have to solve the game to tell."""

    def key_bits(self) -> int:
        """Returns the bits of the largest key, or up to 63 if all are narrow. It may solve too."""

    def waves(self) -> Iterator[Sequence[Shard]]:
        """Solves the game, and yields the shards of one or more whole tiers at a time.

        Each list ascends by tier and key, but the lists may come in any order. Its shards can be
        loaded until the next list is asked for. A solve that is run again with the same scratch
        folder cuts the same shards.
        """

    def start(self) -> Rows:
        """Returns the row of the start. If `waves` has not run, it solves only what it must."""


@dataclass(frozen=True, slots=True)
class Expansion:
    """The moves from the first `len(endings)` states."""

    endings: NDArray[np.int8]  # 0 where play goes on, else a Value
    ends: NDArray[np.int32]  # where each state's children end; with chance, each throw's
    children: NDArray[Any]  # the key of each child
    #: Whether the maker of each move moves again. It is None if no move here gives an extra turn.
    again: Bools | None = None
    #: The points of each move and of each state's ending. They are None unless the game is scored.
    points: Ints | None = None
    ending_points: Ints | None = None

    def head(self, count: int) -> "Expansion":
        """Returns the moves from the first `count` states, which must be at least one."""
        ends = self.ends[: count * (len(self.ends) // len(self.endings))]
        of_moves = (self.children, self.again, self.points)
        cut: list[Any] = [None if each is None else each[: ends[-1]] for each in of_moves]
        final = None if self.ending_points is None else self.ending_points[:count]
        return Expansion(self.endings[:count], ends, *cut, ending_points=final)  # type: ignore[misc]

    def all_again(self) -> Bools:
        """Returns `again`, as an array even if no move gives an extra turn."""
        return np.zeros(len(self.children), np.bool_) if self.again is None else self.again


@dataclass(frozen=True)
class KeyRuns:
    """Ascending keys that are mostly consecutive, held so that a billion need not be listed.

    From row `starts[i]` until the next start, a key is its row's number plus `offsets[i]`.
    """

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
        """Returns a copy of a range of rows, which must not be empty."""
        first, end, _ = rows.indices(self.count)
        runs = slice(self.starts.searchsorted(first, "right") - 1, self.starts.searchsorted(end))
        starts = np.maximum(self.starts[runs] - first, 0)
        return KeyRuns(starts, self.offsets[runs] + first, end - first)

    def copy(self) -> "KeyRuns":
        return self[:]

    def take(self, rows: Any) -> Ints:
        """Returns the keys of some rows."""
        return self.offsets[self.starts.searchsorted(rows, "right") - 1] + rows


class RowsInRuns(Rows):
    """Rows whose `keys` are listed only on demand, as a table is written from their `runs`."""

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
