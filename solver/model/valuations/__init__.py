"""What a position is worth. Each kind of value is one `Valuation`, and this file picks it."""

from games.kit.game import Game, is_scored
from games.kit.scoring import require_points_or_chance
from solver.model.valuations.base import Valuation, Valued
from solver.model.valuations.bounded_chance import BoundedChanceValuation
from solver.model.valuations.chance import ChanceValuation
from solver.model.valuations.grundy import GrundyValuation
from solver.model.valuations.margin import MarginValuation
from solver.model.valuations.remoteness import RemotenessValuation
from solver.model.valuations.value_only import ValueOnlyValuation


def valuation_of(game: Game, *, exact: bool = True) -> Valuation:
    """Only a solve can tell whether a game's chances are `exact`, so an oracle has its own."""
    require_points_or_chance(game)
    if is_scored(game):
        return MarginValuation()
    if not game.throws:
        return RemotenessValuation()
    return (ChanceValuation if exact else BoundedChanceValuation)(tuple(game.throws.values()))


def valuation_behind(valued: Valued) -> Valuation:
    """The kind of valuation that gave a result, which is all that its wording needs."""
    if valued.grundy is not None:
        return GrundyValuation()
    if valued.margin is not None:
        return MarginValuation()
    if getattr(valued, "_value_engine", None) and not valued.chances:
        return ValueOnlyValuation()
    if valued.exact is False:
        return BoundedChanceValuation()
    return ChanceValuation() if valued.chances else RemotenessValuation()
