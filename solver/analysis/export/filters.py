"""Which rows an export wants."""

import re
from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from games.kit.errors import UsageError, quoted
from solver.results import VALUE_NAMES
from solver.rows import NO_REMOTENESS, Rows
from solver.tables.stored import StoredTable
from solver.values import value_name

Numbers = int | str | Iterable[int] | None
Ranges = list[tuple[int, int]]

_MOST = (1 << 31) - 1
_RANGE = re.compile(r"([0-9]{1,9})|([0-9]{0,9})\.\.([0-9]{0,9})")
_CODES = {value_name(name): code for code, name in VALUE_NAMES.items()}


class Filter(NamedTuple):
    """None lets everything through."""

    tiers: Ranges | None
    codes: list[int] | None
    remoteness: Ranges | None
    #: Keep only wins that are not yet over.
    puzzles: bool

    def keeps(self, values: NDArray[Any], remoteness: NDArray[Any]) -> NDArray[np.bool_]:
        kept = _within(remoteness, self.remoteness)
        if self.codes is not None:
            kept &= np.logical_or.reduce([values == code for code in self.codes])
        if self.puzzles:
            kept &= (values == _CODES["win"]) & (remoteness != 0)  # scored games have none
        return kept

    def of_rows(self, rows: Rows) -> NDArray[np.bool_]:
        return self.keeps(rows.values, rows.remoteness)

    def estimate(self, table: StoredTable) -> dict[int, float]:
        """The tiers that have such rows, each with about how many, going by the census."""
        census = table.census
        tiers, positions, values, remoteness = np.array(
            [
                (row.tier, row.positions, _CODES[value_name(row.value)], _number(row.remoteness))
                for row in census
            ]
        ).T
        kept = _within(tiers, self.tiers) & self.keeps(values, remoteness)
        names, which = np.unique(tiers, return_inverse=True)
        shares = np.bincount(which, positions * kept) / np.bincount(which, positions)
        return {
            tier: share * table.tiers.get(tier, 0)
            for tier, share in zip(names.tolist(), shares.tolist(), strict=True)
            if share
        }


def read_filter(
    tier: Numbers, value: str | Iterable[str] | None, remoteness: Numbers, unique_best: bool
) -> Filter:
    codes = None if value is None else _codes(value)
    if unique_best and codes is not None and _CODES["win"] not in codes:
        raise UsageError("--unique-best gives wins only, so --value must allow win.")
    return Filter(_ranges("tier", tier), codes, _ranges("remoteness", remoteness), unique_best)


def _codes(value: Any) -> list[int]:
    is_list = isinstance(value, Iterable) and not isinstance(value, str)
    names = [str(name).strip().lower() for name in (value if is_list else str(value).split(","))]
    if not names or not all(name in _CODES for name in names):
        raise UsageError(
            f"--value takes win, draw or loss, or chance where none is forced; not {quoted(value)}."
        )
    return [_CODES[name] for name in names]


def _ranges(option: str, given: Any) -> Ranges | None:
    if given is None:
        return None
    if isinstance(given, range) and given.step == 1:
        return [(max(given.start, 0), given.stop - 1)]
    is_list = isinstance(given, Iterable) and not isinstance(given, str)
    return [_range(option, str(item)) for item in (given if is_list else str(given).split(","))]


def _range(option: str, text: str) -> tuple[int, int]:
    if option == "remoteness" and text.strip().lower() == "none":
        return NO_REMOTENESS, NO_REMOTENESS
    if match := _RANGE.fullmatch(text.strip()):
        low, high = int(match[1] or match[2] or 0), int(match[1] or match[3] or _MOST)
        if low <= high:
            return low, high
    raise UsageError(
        f"--{option} takes whole numbers and rising ranges, such as 5, 3..7, 10.. or 2,4; "
        f"not {quoted(text)}."
    )


def _within(numbers: NDArray[Any], ranges: Ranges | None) -> NDArray[np.bool_]:
    kept = np.full(len(numbers), ranges is None)
    for low, high in ranges or ():
        kept |= (low <= numbers) & (numbers <= high)
    return kept


def _number(remoteness: int | None) -> int:
    return NO_REMOTENESS if remoteness is None else remoteness
