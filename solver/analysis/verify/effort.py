"""Estimates how long the plain rules would take on every row, with no clock.

It counts the lines of Python that a few rows take. So one table always gets the same kind of
check, however busy the machine is.
"""

import sys
from types import FrameType
from typing import Any

import numpy as np
from numpy.typing import NDArray

from games.limits import MOVES
from solver.analysis.scanning import count_rows
from solver.analysis.verify.index import RowIndex
from solver.compile.rules import PlainRules

_STEPS_PER_SECOND = 20_000_000
_ROWS_TRIED = 48


def plain_seconds(rules: PlainRules, index: RowIndex) -> float:
    pieces = list(index.firsts)
    total, firsts = count_rows(pieces), np.array(list(index.firsts.values()))
    keys = []
    for number in np.linspace(0, total - 1, _ROWS_TRIED, dtype=np.int64):
        at = int(firsts.searchsorted(number, side="right")) - 1
        keys.append(index.rows_of(pieces[at]).keys[number - firsts[at]])
    return _count_steps(rules, np.array(keys)) / len(keys) * total / _STEPS_PER_SECOND


def _count_steps(rules: PlainRules, keys: NDArray[np.int64]) -> int:
    steps = 0

    def count(frame: FrameType, event: str, argument: Any) -> Any:
        nonlocal steps
        steps += 1
        return count

    room = np.empty(MOVES * len(keys), np.int64)
    rules.expand(keys, room)  # whatever the game builds on first use is not part of a row's cost
    debugger = sys.gettrace()
    sys.settrace(count)
    try:
        rules.tiers(rules.expand(rules.canonical(keys), room).children)
    finally:
        sys.settrace(debugger)
    return steps
