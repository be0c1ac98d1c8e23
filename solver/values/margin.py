"""Margins: the points that the player to move gains from here on, less the opponent's."""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any, cast

import numpy as np
from numpy.typing import NDArray

from games.kit.game import Points, Value
from solver.results import VALUE_NAMES, Outcome
from solver.rows import Rows
from solver.values.base import VERBS, Valuation, Valued, standing_of_win, whole_game

if TYPE_CHECKING:
    from solver.values.fold import Fold

_HALF_STRENGTH_POINTS = 5  # a win by this much is half as strong as the widest


class MarginValuation(Valuation):
    """The value is the margin's sign. Best play keeps the margin, however long it takes."""

    name = "margin"
    columns = result_fields = ("margin",)
    is_forced = False
    measure_name, measure_limits = "margin (points)", (None, None)
    legend = "a signed number is the margin in points"

    def arrays(self, rows: Rows, shape: tuple[int, ...]) -> dict[str, NDArray[Any]]:
        assert rows.details is not None
        return {"margin": rows.details.reshape(shape)}

    def signs(self, rows: Rows) -> NDArray[np.float64]:
        assert rows.details is not None
        return rows.details[:, 0].astype(np.float64)

    def outcome(self, value: int, remoteness: int, details: Sequence[Any] | None) -> Outcome:
        assert details is not None
        return Outcome(VALUE_NAMES[value], 0 if remoteness == 0 else None, margin=int(details[0]))

    def ending(self, result: Points) -> Outcome:
        return _outcome_of(result.n, 0)

    def step_back(self, child: Outcome, again: bool = False, points: int = 0) -> Outcome:
        margin = points + (_margin(child) if again else -_margin(child))
        return _outcome_of(margin, 1 if child.remoteness == 0 else None)

    def preference(self, move: Outcome) -> Any:
        return move.margin

    def follows(self, position: Outcome, best: Sequence[Outcome]) -> bool:
        return [position] == [_outcome_of(_margin(move), None) for move in best]

    def fold(self) -> "Fold":
        from solver.values.margin_fold import MarginFold

        return MarginFold()

    def with_lead(self, outcome: Outcome, lead: int | None) -> Outcome:
        """The value becomes the sign of lead plus margin. The margin stays as it is."""
        return replace(outcome, value=str(Value.of_margin((lead or 0) + _margin(outcome))))

    def worth(self, valued: Valued) -> int:
        return _margin(valued)

    def measure(self, valued: Valued) -> float | None:
        return valued.margin

    def describe(self, valued: Valued) -> str:
        return f"{valued.value}{by_how_much(valued.margin)}"

    def abbreviate(self, valued: Valued) -> str:
        return f"{valued.margin:+}" if valued.margin else "0"

    def describe_bounds(self, least: Outcome | None, most: Outcome | None) -> list[str]:
        bounds = ("least", least), ("most", most)
        return [f"has a margin of at {word} {_margin(bound):,}" for word, bound in bounds if bound]

    def phrase(self, valued: Valued) -> str:
        return f"{VERBS[str(valued.value)]}{by_how_much(valued.margin)}"

    def verdict(self, valued: Valued) -> str:
        return f"{self.phrase(valued)}{_unit(valued)}"

    def start_verdict(self, valued: Valued) -> str:
        return f"{whole_game(valued)}{by_how_much(valued.margin)}{_unit(valued)}"

    def standing(self, valued: Valued) -> float:
        size = abs(_margin(valued))
        height = standing_of_win(size / (size + _HALF_STRENGTH_POINTS))
        return math.copysign(height, _margin(valued)) if size else 0.0

    def mistake(self, position: Valued, move: Valued, is_best: bool) -> str | None:
        lost = _margin(position) - _margin(move)
        return f"gave away {lost:,} point{'s' * (lost != 1)}" if lost else None


def _outcome_of(margin: int, remoteness: int | None) -> Outcome:
    return Outcome(str(Value.of_margin(margin)), remoteness, margin=margin)


def _margin(valued: Valued) -> int:
    return cast(int, valued.margin)


def by_how_much(margin: int | None) -> str:
    """Returns words such as " by 3", or nothing for a draw or a game with no margins."""
    return f" by {abs(margin):,}" if margin else ""


def _unit(valued: Valued) -> str:
    return f" point{'s' * (abs(valued.margin) != 1)}" if valued.margin else ""
