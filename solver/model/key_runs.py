"""Keys that are mostly consecutive, held as their runs, so that a billion need not be listed."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from solver.model.rows import Census, Ints, Rows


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
