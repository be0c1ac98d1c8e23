"""The words for a value whose remoteness was not sought."""

from solver.model.valuations.base import Valued
from solver.model.valuations.remoteness import VERBS, RemotenessValuation, whole_game


class ValueOnlyValuation(RemotenessValuation):
    legend = "W win, D draw, L loss"

    def describe(self, valued: Valued) -> str:
        return str(valued.value)

    def abbreviate(self, valued: Valued) -> str:
        return str(valued.value)[0].upper()

    def phrase(self, valued: Valued) -> str:
        return VERBS[str(valued.value)]

    def start_verdict(self, valued: Valued) -> str:
        return "best play is a draw" if valued.value == "draw" else whole_game(valued)
