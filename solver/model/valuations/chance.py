"""Exact chances. Each player maximises P(win) - P(loss), and then P(win)."""

from collections.abc import Sequence
from dataclasses import replace
from fractions import Fraction
from typing import Any, ClassVar, cast

from numpy.typing import NDArray

from games.kit.game import DRAW, LOSS, WIN, Value
from solver.model.results import Chances, Outcome
from solver.model.rows import Rows
from solver.model.valuations.base import Fold, Valued
from solver.model.valuations.remoteness import VERBS, RemotenessValuation, whole_game


class ChanceValuation(RemotenessValuation):
    """Once the game is over, an outcome has a remoteness and is worded as in any other game."""

    columns: ClassVar[tuple[str, ...]] = (
        "win_numerator",
        "draw_numerator",
        "loss_numerator",
        "denominator",
    )
    is_forced = always_counts_plies = False
    legend = f"{RemotenessValuation.legend}; a percentage is the chance to win"

    def __init__(self, weights: Sequence[int] = ()) -> None:
        self._weights = weights

    def arrays(self, rows: Rows, shape: tuple[int, ...]) -> dict[str, NDArray[Any]]:
        assert rows.details is not None
        return {"chances": (rows.details[:, :3] / rows.details[:, 3:]).reshape(*shape, 3)}

    @property
    def result_columns(self) -> dict[str, str]:
        return dict.fromkeys(("win_chance", "draw_chance", "loss_chance"), "float64")

    def result_cells(self, valued: Valued) -> list[Any]:
        return list(map(float, _chances(valued)._shares()))

    def require_valid(self, details: NDArray[Any]) -> None:
        if details[:, -1].min() <= 0:
            raise ValueError("a denominator is not positive")

    def outcome(self, value: int, remoteness: int, details: Sequence[Any] | None) -> Outcome:
        return replace(super().outcome(value, remoteness, details), exact=True)

    def ending(self, result: Value) -> Outcome:
        certain = Chances(*(Fraction(result == value) for value in (WIN, DRAW, LOSS)))
        return Outcome(str(result), 0, certain, exact=True)

    def step_back(self, child: Outcome, again: bool = False, points: int = 0) -> Outcome:
        ours = _chances(child) if again else _chances(child)._for_opponent()
        return replace(super().step_back(child, again), chances=ours, exact=child.exact)

    def preference(self, move: Outcome) -> Any:
        return _lead(move), _chances(move).win

    def follows(self, position: Outcome, best: Sequence[Outcome]) -> bool:
        leads = (weight * _lead(move) for weight, move in zip(self._weights, best, strict=False))
        return sum(leads) == sum(self._weights) * _lead(position)

    def fold(self) -> Fold:
        from solver.model.valuations.chance_fold import ChanceFold

        return ChanceFold(self._weights)

    def describe(self, valued: Valued) -> str:
        if valued.remoteness is not None:
            return super().describe(valued)
        return f"{valued.value} ({valued.chances})" if valued.value else str(valued.chances)

    def abbreviate(self, valued: Valued) -> str:
        if valued.remoteness is not None:
            return super().abbreviate(valued)
        return _percent(_chances(valued).win)

    def phrase(self, valued: Valued) -> str:
        if valued.remoteness is not None:
            return super().phrase(valued)
        win, draw, loss = map(_percent, _chances(valued)._shares())
        return f"wins {win}, draws {draw}, loses {loss}"

    def verdict(self, valued: Valued) -> str:
        if valued.value is None:
            return f"has these chances: {valued.chances}"
        return f"{VERBS[valued.value]} whatever is thrown: {valued.chances}"

    def start_verdict(self, valued: Valued) -> str:
        if valued.remoteness is not None:
            return super().start_verdict(valued)
        if valued.value is None:
            return f"the first player {self.verdict(valued)}"
        return f"{whole_game(valued)}, whatever is thrown"

    def standing(self, valued: Valued) -> float:
        return float(_lead(valued))

    def mistake(self, position: Valued, move: Valued, is_best: bool) -> str | None:
        return None if is_best else "gave away chances"


def _chances(valued: Valued) -> Chances:
    return cast(Chances, valued.chances)


def _lead(valued: Valued) -> Fraction:
    return _chances(valued).win_less_loss


def _percent(chance: Fraction) -> str:
    """Only what is certain is rounded to 0% or 100%."""
    return f"{int(100 * chance) if chance in (0, 1) else min(max(round(100 * chance), 1), 99)}%"
