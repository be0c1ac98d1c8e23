"""The general engine with the Grundy valuation, for games in which every move raises the tier."""

from games.kit.game import Game
from solver.engines.general.engine import GeneralEngine
from solver.rows import Expansion, Ints
from solver.rules.compiling import AdaptiveRules
from solver.runtime.job import Job
from solver.values.grundy import GrundyValuation


class StaysInTierError(Exception):
    """A move stays in its tier, so the tiers do not give an order to work in."""


class GrundyEngine(GeneralEngine):
    def __init__(self, game: Game, job: Job) -> None:
        super().__init__(game, job)
        self.valuation = GrundyValuation()
        self._fold, self._rules = self.valuation.fold(), _RisingRules(game, job.progress)


class _RisingRules(AdaptiveRules):
    def expand(self, states: Ints, room: Ints) -> Expansion:
        expansion = super().expand(states, room)
        parents, children = states[: len(expansion.endings)], expansion.children
        if len(children) and self.tiers(children).min() <= self.tiers(parents).max():
            raise StaysInTierError
        return expansion
