"""Win, draw or loss, and how many plies it takes: the winner hurries and the loser delays."""

from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any, ClassVar

from games.kit.game import Value
from solver.results import Outcome
from solver.values.base import VERBS, Valuation, Valued, standing_of_win, whole_game

if TYPE_CHECKING:
    from solver.values.fold import Fold

_OPPOSITE = {"win": "loss", "draw": "draw", "loss": "win", None: None}
_SIGNS = {"win": 1, "draw": 0, "loss": -1}
_HALF_STRENGTH_PLIES = 5  # a win that takes this long is half as strong as one already won


class RemotenessValuation(Valuation):
    always_counts_plies = True
    measure_name: ClassVar[str | None] = "remoteness (plies)"
    legend = "W win, D draw, L loss, then the plies"

    def outcome(self, value: int, remoteness: int, details: Sequence[Any] | None) -> Outcome:
        return Outcome.from_row(value, remoteness, details)

    def ending(self, result: Value) -> Outcome:
        return Outcome(str(result), 0)

    def step_back(self, child: Outcome, again: bool = False, points: int = 0) -> Outcome:
        remoteness = None if child.remoteness is None else child.remoteness + 1
        return Outcome(child.value if again else _OPPOSITE[child.value], remoteness)

    def preference(self, move: Outcome) -> Any:
        if move.remoteness is None:
            return -0.5, 0  # an endless draw comes after the draws that end
        sign = _SIGNS[str(move.value)]
        return sign, move.remoteness if sign < 0 else -move.remoteness

    def follows(self, position: Outcome, best: Sequence[Outcome]) -> bool:
        return [position] == best

    def fold(self) -> "Fold":
        from solver.values.remoteness_fold import RemotenessFold

        return RemotenessFold()

    def measure(self, valued: Valued) -> float | None:
        return valued.remoteness

    def describe(self, valued: Valued) -> str:
        if valued.remoteness is None:
            return f"{valued.value}, endless"
        return f"{valued.value} in {valued.remoteness:,}"

    def abbreviate(self, valued: Valued) -> str:
        count = "\u221e" if valued.remoteness is None else valued.remoteness
        return f"{str(valued.value)[0].upper()}{count}"

    def describe_bounds(self, least: Outcome | None, most: Outcome | None) -> list[str]:
        if least and most and least.value == most.value == "draw":
            return ["draws"]
        word = "in" if least == most else "within"
        if least and least.value == "win":
            return [f"wins {word} {_plies(least.remoteness or 0)}"]
        if most and most.value == "loss":
            return [f"loses {word} {_plies(most.remoteness or 0)}"]
        return [
            f"{denial} in under {_plies(bound.remoteness)}" if bound.remoteness else denial
            for denial, bound in (("cannot force a win", most), ("need not lose", least))
            if bound
        ]

    def phrase(self, valued: Valued) -> str:
        when = "by endless play" if valued.remoteness is None else f"in {valued.remoteness:,}"
        return f"{VERBS[str(valued.value)]} {when}"

    def verdict(self, valued: Valued) -> str:
        if valued.remoteness is None:
            return self.phrase(valued)
        return f"{VERBS[str(valued.value)]} in {_plies(valued.remoteness)}"

    def start_verdict(self, valued: Valued) -> str:
        if valued.remoteness is None:
            return "a draw, by endless play"
        if valued.remoteness == 0:
            return f"{whole_game(valued)} before any move"
        word = "after" if valued.value == "draw" else "in"
        return f"{whole_game(valued)} {word} {_plies(valued.remoteness)}"

    def standing(self, valued: Valued) -> float:
        nearness = _HALF_STRENGTH_PLIES / (_HALF_STRENGTH_PLIES + (valued.remoteness or 0))
        return _SIGNS[str(valued.value)] * standing_of_win(nearness)

    def mistake(self, position: Valued, move: Valued, is_best: bool) -> str | None:
        """A slower win is no mistake."""
        return None if move.value == position.value else f"threw away the {position.value}"


def _plies(count: int) -> str:
    return f"{count:,} {'ply' if count == 1 else 'plies'}"


class ValueOnlyValuation(RemotenessValuation):
    """The remoteness was not sought, so its absence does not mean that play is endless."""

    always_counts_plies = False
    measure_name = None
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
