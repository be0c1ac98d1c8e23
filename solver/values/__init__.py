"""What a position is worth: a win, draw or loss with its remoteness, a margin, and so on.

Each kind of value has a plain module with its `Valuation` (see `base`), which is all that a query
needs. Beside it is a compiled module with its `Fold` (see `fold`), for the general engine.
"""

from collections.abc import Iterable

from games.kit.game import Game
from games.kit.scoring import require_points_or_chance
from solver.values.base import Valuation, Valued
from solver.values.chance import BoundedChanceValuation, ChanceValuation
from solver.values.grundy import GrundyValuation
from solver.values.margin import MarginValuation
from solver.values.remoteness import RemotenessValuation, ValueOnlyValuation

#: The order in which values are shown. None is a result that chance decides.
VALUES = ("win", "draw", "loss", None)


def valuation_of(game: Game, *, exact: bool = True) -> Valuation:
    """Picks a game's kind of value. Only a solve can tell whether its chances are `exact`."""
    require_points_or_chance(game)
    if game.scored:
        return MarginValuation()
    if not game.throws:
        return RemotenessValuation()
    return (ChanceValuation if exact else BoundedChanceValuation)(tuple(game.throws.values()))


def valuation_behind(valued: Valued) -> Valuation:
    """Picks the kind of value that a result holds, so that it can be put into words."""
    if valued.grundy is not None:
        return GrundyValuation()
    if valued.margin is not None:
        return MarginValuation()
    if getattr(valued, "_value_engine", None) and not valued.chances:
        return ValueOnlyValuation()
    if valued.exact is False:
        return BoundedChanceValuation()
    return ChanceValuation() if valued.chances else RemotenessValuation()


def describe(valued: Valued) -> str:
    return valuation_behind(valued).describe(valued)


def abbreviate(valued: Valued) -> str:
    return valuation_behind(valued).abbreviate(valued)


def legend(shown: Iterable[Valued]) -> str:
    """Returns the key to what `abbreviate` gives for these results."""
    return max((valuation_behind(each).legend for each in shown), key=len, default="")


def value_name(value: str | None) -> str:
    return value or "chance"
