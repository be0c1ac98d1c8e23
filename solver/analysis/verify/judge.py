"""Holds rows against the rules, and against the rows that their moves lead to."""

import contextlib
import threading
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from games.position import position_of, write_position
from solver.analysis.verify.deduce import Results, deduce, deduce_by_chance
from solver.analysis.verify.index import ABSENT, RowIndex
from solver.analysis.wording import describe
from solver.compile.rules import Rules
from solver.results import Outcome
from solver.rows import Rows
from solver.store.table import Table, outcome_at

_CHILDREN_AT_ONCE = 1 << 19


class Fault(Exception):
    """What is wrong with a row, and where the row is or should be."""

    def __init__(self, text: str, tier: int, key: int) -> None:
        super().__init__(text)
        self.tier, self.key = tier, key


class Found(NamedTuple):
    number: int
    outcome: Outcome


class Judge:
    """Safe on any thread."""

    def __init__(self, table: Table, rules: Rules, index: RowIndex) -> None:
        self._game, self._rules, self._index = table.game, rules, index
        self._rooms = threading.local()

    def start(self) -> Found:
        key = self._rules.canonical(np.array([self._game.start()], np.int64))
        tier = self._rules.tiers(key)
        numbers, held = self._index.find(tier, key)
        if numbers[0] == ABSENT:
            raise Fault("The start has no row.", int(tier[0]), int(key[0]))
        return Found(int(numbers[0]), _outcome(held, 0))

    def check(self, rows: Rows) -> Iterator[NDArray[np.int64]]:
        """Raises a Fault at the first bad row. Yields the row numbers of their children."""
        self._check_places(rows)
        if not hasattr(self._rooms, "room"):
            self._rooms.room = np.empty(_CHILDREN_AT_ONCE, np.int64)
        done = 0
        while done < len(rows.keys):
            endings, ends, children = self._rules.expand(rows.keys[done:], self._rooms.room)
            counts = np.ediff1d(ends, to_begin=ends[0]).astype(np.int64).reshape(len(endings), -1)
            if (stuck := (endings == 0) & (counts == 0).any(axis=1)).any():
                raise self.fault(rows, done + stuck.argmax(), "is unfinished, yet has no move")
            tiers = self._rules.tiers(children)
            numbers, held = self._index.find(tiers, children)
            if (absent := np.flatnonzero(numbers == ABSENT)).size:
                parent = done + ends.searchsorted(absent[0], side="right") // counts.shape[1]
                tier, key = int(tiers[absent[0]]), int(children[absent[0]])
                text = f"A row is missing: {self._name(key)}, which a move leads to from "
                raise Fault(f"{text}{self._name(int(rows.keys[parent]))}.", tier, key)
            if weights := list(self._game.throws.values()):
                right = deduce_by_chance(endings, counts, held, weights)
            else:
                right = deduce(endings, counts[:, 0], held)
            self._compare(rows, done, right)
            done += len(endings)
            yield numbers

    def fault(self, rows: Rows, at: int | np.integer, what: str) -> Fault:
        key = int(rows.keys[at])
        return Fault(f"The row of {self._name(key)} {what}.", rows.tier, key)

    def _check_places(self, rows: Rows) -> None:
        if (wrong := self._rules.canonical(rows.keys) != rows.keys).any():
            raise self.fault(rows, wrong.argmax(), "is extra: its key is not canonical")
        if (wrong := self._rules.tiers(rows.keys) != rows.tier).any():
            raise self.fault(rows, wrong.argmax(), f"does not belong in tier {rows.tier}")

    def _compare(self, rows: Rows, first: int, right: Results) -> None:
        span = slice(first, first + len(right.values))
        wrong = (rows.values[span] != right.values) | (rows.remoteness[span] != right.remoteness)
        if rows.chances is not None:
            wrong |= (rows.chances[span] != right.chances).any(axis=1)
        if wrong.any():
            at = int(wrong.argmax())
            stored, deduced = outcome_at(rows, first + at), _outcome(right, at)
            what = f"holds {describe(stored)}, but its moves give {describe(deduced)}"
            raise self.fault(rows, first + at, what)

    def _name(self, key: int) -> str:
        with contextlib.suppress(Exception):  # a false key need not be a state at all
            return f"{write_position(self._game, position_of(self._game, key))!r} (key {key})"
        return f"key {key}"


def _outcome(results: Results, at: int) -> Outcome:
    chances = None if results.chances is None else results.chances[at]
    return Outcome.from_row(int(results.values[at]), int(results.remoteness[at]), chances)
