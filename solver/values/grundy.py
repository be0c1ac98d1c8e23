"""Grundy values: 0 at a finished loss, 1 at a finished win, else the least that no move gives."""

from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from games.kit.errors import UsageError
from games.kit.game import WIN, Value
from solver.results import Outcome
from solver.values.base import Valued
from solver.values.remoteness import RemotenessValuation, ValueOnlyValuation

if TYPE_CHECKING:
    from solver.values.fold import Fold


class GrundyValuation(RemotenessValuation):
    """A position is lost exactly if its value is 0. A move has the value of where it leads."""

    name = "grundy"
    columns = result_fields = ("grundy",)
    always_counts_plies = False
    measure_name = "Grundy value"
    legend = "Grundy values, of which 0 is a loss"

    def outcome(self, value: int, remoteness: int, details: Sequence[Any] | None) -> Outcome:
        assert details is not None
        return replace(Outcome.from_row(value, remoteness), grundy=int(details[0]))

    def ending(self, result: Value) -> Outcome:
        return replace(super().ending(result), grundy=int(result == WIN))

    def step_back(self, child: Outcome, again: bool = False, points: int = 0) -> Outcome:
        return replace(super().step_back(child), grundy=child.grundy)

    def preference(self, move: Outcome) -> Any:
        return move.grundy == 0

    def follows(self, position: Outcome, best: Sequence[Outcome]) -> bool:
        return [position.value] == [move.value for move in best]

    def fold(self) -> "Fold":
        from solver.values.grundy_fold import GrundyFold

        return GrundyFold(no_grundy)

    def measure(self, valued: Valued) -> float | None:
        return valued.grundy

    def describe(self, valued: Valued) -> str:
        return f"{_words(valued).describe(valued)}, Grundy value {valued.grundy}"

    def abbreviate(self, valued: Valued) -> str:
        return str(valued.grundy)

    def verdict(self, valued: Valued) -> str:
        return f"{_words(valued).verdict(valued)}, and the Grundy value is {valued.grundy}"


def no_grundy(reason: str) -> UsageError:
    return UsageError(f"This game has no Grundy values, because {reason}.")


def _words(valued: Valued) -> RemotenessValuation:
    """Returns the valuation that words the rest of a result, beside its Grundy value."""
    return ValueOnlyValuation() if valued.remoteness is None else RemotenessValuation()
