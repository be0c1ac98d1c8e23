"""Values whose remoteness was not sought, which is not to say that play is endless."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from solver.model.results import Outcome
from solver.model.valuations.base import Valued
from solver.model.valuations.remoteness import VERBS, RemotenessValuation, whole_game


class ValueOnlyValuation(RemotenessValuation):
    always_counts_plies = False
    legend = "W win, D draw, L loss"

    def describe(self, valued: Valued) -> str:
        return str(valued.value)

    def abbreviate(self, valued: Valued) -> str:
        return str(valued.value)[0].upper()

    def phrase(self, valued: Valued) -> str:
        return VERBS[str(valued.value)]

    def verdict(self, valued: Valued) -> str:
        return self.phrase(valued)

    def start_verdict(self, valued: Valued) -> str:
        return "best play is a draw" if valued.value == "draw" else whole_game(valued)


class SearchValuation(RemotenessValuation):
    """A search finds the remoteness of wins and losses only."""

    always_counts_plies = False

    def outcome(self, value: int, remoteness: int, details: Sequence[Any] | None) -> Outcome:
        outcome = super().outcome(value, remoteness, details)
        return _value_alone(outcome) if outcome.remoteness is None else outcome

    def step_back(self, child: Outcome, again: bool = False, points: int = 0) -> Outcome:
        move = super().step_back(child, again, points)
        return _value_alone(move) if move.value == "draw" else move


def _value_alone(outcome: Outcome) -> Outcome:
    return replace(outcome, remoteness=None, _value_engine="search")
