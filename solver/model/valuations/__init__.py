"""What a position is worth. Each kind of value is one `Valuation`, and this file picks it."""

from games.kit.game import Game
from solver.model.valuations.base import Valuation, Valued
from solver.model.valuations.chance import ChanceValuation
from solver.model.valuations.remoteness import RemotenessValuation


def valuation_of(game: Game) -> Valuation:
    return ChanceValuation(tuple(game.throws.values())) if game.throws else RemotenessValuation()


def valuation_behind(valued: Valued) -> Valuation:
    """The kind of valuation that gave a result, which is all that its wording needs."""
    return ChanceValuation() if valued.chances else RemotenessValuation()
