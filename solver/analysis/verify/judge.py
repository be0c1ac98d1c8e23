"""Verifies rows against the rules, and against the rows that their moves lead to."""

import contextlib
import threading
from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from games.kit.game import overrides
from games.text.position import position_of, write_position
from solver.analysis.verify.bounds import flaws
from solver.analysis.verify.deduce import (
    Results,
    as_if_turns_alternate,
    deduce,
    deduce_by_chance,
    deduce_margins,
)
from solver.analysis.verify.index import ABSENT, RowIndex
from solver.model.results import Outcome
from solver.model.rows import Expansion, Rows
from solver.model.valuations.bounded_chance import BoundedChanceValuation
from solver.present.wording import describe
from solver.rules.checking.classes import ClassChecker
from solver.rules.plain import Rules
from solver.store.stored_table import StoredTable

_CHILDREN_AT_ONCE = 1 << 19


class RowFault(Exception):
    """What is wrong with a row, which rule says so, and where the row is or should be."""

    def __init__(self, text: str, rule: str, tier: int, key: int, state: int | None) -> None:
        super().__init__(text)
        self.rule, self.tier, self.key = rule, tier, key
        #: Where the rule was applied. None for a row that no game reaches.
        self.state = state


class Judge:
    """Safe on any thread."""

    def __init__(
        self, table: StoredTable, rules: Rules, index: RowIndex, classes: ClassChecker | None
    ) -> None:
        """The symmetries are checked too if `classes` is given."""
        self._game, self._rules, self._index, self._classes = table.game, rules, index, classes
        self._moves = "moves_after()" if self._game.throws else "moves()"
        self._canonical = "canonical()" if overrides(self._game, "canonical") else "symmetries()"
        self._valuation = table.valuation
        self._rooms = threading.local()

    def start(self) -> tuple[int, Outcome]:
        """The number of the start's row, and what it holds."""
        key = self._rules.canonical(np.array([self._game.start()], np.int64))
        tier = self._rules.tiers(key)
        numbers, held = self._index.find(tier, key)
        if numbers[0] == ABSENT:
            raise RowFault(
                "The start has no row.", "start()", int(tier[0]), int(key[0]), int(key[0])
            )
        return int(numbers[0]), self._outcome(held, 0)

    def check(self, rows: Rows) -> Iterator[NDArray[np.int64]]:
        """Raises a RowFault at the first bad row. Yields the row numbers of their children."""
        if self._classes:  # first, as false symmetries can make a row look wrong
            self._classes.check(rows.keys)
        self._check_addresses(rows)
        if not hasattr(self._rooms, "room"):
            self._rooms.room = np.empty(_CHILDREN_AT_ONCE, np.int64)
        done = 0
        while done < len(rows.keys):
            moves = self._rules.expand(rows.keys[done:], self._rooms.room)
            endings, ends, children = moves
            counts = np.ediff1d(ends, to_begin=ends[0]).astype(np.int64).reshape(len(endings), -1)
            if (stuck := (endings == 0) & (counts == 0).any(axis=1)).any():
                at = done + stuck.argmax()
                raise self._fault(rows, at, self._moves, "is unfinished, yet has no move")
            tiers = self._rules.tiers(children)
            numbers, held = self._index.find(tiers, children)
            if (absent := np.flatnonzero(numbers == ABSENT)).size:
                parent = done + ends.searchsorted(absent[0], side="right") // counts.shape[1]
                raise self._missing(rows, parent, int(tiers[absent[0]]), int(children[absent[0]]))
            if isinstance(self._valuation, BoundedChanceValuation):
                self._check_bounds(
                    rows.select(slice(done, done + len(endings))), moves, counts, held
                )
            else:
                self._compare(rows, done, self._deduce(moves, counts, held), endings)
            done += len(endings)
            yield numbers

    def _deduce(self, moves: Expansion, counts: NDArray[np.int64], held: Rows) -> Results:
        if moves.again is not None:
            held = as_if_turns_alternate(held, moves.again, bool(self._game.throws))
        if moves.points is not None:
            return deduce_margins(moves, counts[:, 0], held)
        if weights := list(self._game.throws.values()):
            return deduce_by_chance(moves.endings, counts, held, weights)
        return deduce(moves.endings, counts[:, 0], held)

    def _check_bounds(
        self, rows: Rows, moves: Expansion, counts: NDArray[np.int64], held: Rows
    ) -> None:
        for wrong, why in flaws(rows, moves, counts, held, list(self._game.throws.values())):
            if wrong.any():
                at = int(wrong.argmax())
                rule = "ending()" if moves.endings[at] or rows.remoteness[at] == 0 else self._moves
                what = f"holds {describe(self._outcome(rows, at))}, but {why}"
                raise self._fault(rows, at, rule, what)

    def unreached(self, rows: Rows, at: int | np.integer) -> RowFault:
        key = int(rows.keys[at])
        text = f"The row of {self._name(key)} is extra: no game reaches it."
        return RowFault(text, self._moves, rows.tier, key, None)

    def _fault(self, rows: Rows, at: int | np.integer, rule: str, what: str) -> RowFault:
        key = int(rows.keys[at])
        return RowFault(f"The row of {self._name(key)} {what}.", rule, rows.tier, key, key)

    def _missing(self, rows: Rows, at: int | np.integer, tier: int, key: int) -> RowFault:
        """A move from the row `at` leads to a key that its tier lacks."""
        if rows.remoteness[at] == 0:
            return self._fault(rows, at, "ending()", "holds a finished game, but play goes on")
        parent = int(rows.keys[at])
        rule, state = self._moves, parent
        _, images = self._rules.images(np.array([key], np.int64))
        tiers = np.array(list(self._index.tiers), np.int64)
        if (self._index.find(np.full(len(images), tier), images)[0] != ABSENT).any():
            rule, state = self._canonical, key
        elif (self._index.find(tiers, np.full(len(tiers), key))[0] != ABSENT).any():
            rule, state = "tier()", key
        text = f"A row is missing: {self._name(key)}, which a move leads to from "
        return RowFault(f"{text}{self._name(parent)}.", rule, tier, key, state)

    def _check_addresses(self, rows: Rows) -> None:
        if (wrong := self._rules.canonical(rows.keys) != rows.keys).any():
            what = "is extra: its key is not canonical"
            raise self._fault(rows, wrong.argmax(), self._canonical, what)
        if (wrong := self._rules.tiers(rows.keys) != rows.tier).any():
            what = f"does not belong in tier {rows.tier}"
            raise self._fault(rows, wrong.argmax(), "tier()", what)

    def _compare(self, rows: Rows, first: int, right: Results, endings: NDArray[np.int8]) -> None:
        some = slice(first, first + len(right.values))
        wrong = (rows.values[some] != right.values) | (rows.remoteness[some] != right.remoteness)
        if rows.details is not None:
            wrong |= (rows.details[some] != right.details).any(axis=1)
        if wrong.any():
            at = int(wrong.argmax())
            stored, deduced = self._outcome(rows, first + at), self._outcome(right, at)
            rule = "ending()" if endings[at] or stored.remoteness == 0 else self._moves
            source = "its ending is" if endings[at] else "its moves give"
            what = f"holds {describe(stored)}, but {source} {describe(deduced)}"
            raise self._fault(rows, first + at, rule, what)

    def _name(self, key: int) -> str:
        with contextlib.suppress(Exception):  # a false key need not be a state at all
            return f"{write_position(self._game, position_of(self._game, key))!r} (key {key})"
        return f"key {key}"

    def _outcome(self, results: Results | Rows, at: int) -> Outcome:
        details = None if results.details is None else results.details[at].tolist()
        return self._valuation.outcome(
            int(results.values[at]), int(results.remoteness[at]), details
        )
