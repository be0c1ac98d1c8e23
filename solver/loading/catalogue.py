"""The built-in games by name, and how to tell one from a game that only resembles it."""

import functools
from typing import Any, NamedTuple

from games.blox import Blox
from games.connect_four import ConnectFour
from games.diox import Diox
from games.kit.filling import is_plain_filling_game
from games.kit.game import Game, overrides
from games.kit.options import Setting
from games.kit.traits import keeps_rules_of
from games.oddswins import Oddswins
from games.quixo import Quixo
from games.quox import Quox
from games.rubiks_magic import RubiksMagic
from games.tactox import Tactox
from games.tictactoe import TicTacToe
from games.wildox import Wildox
from games.winners_or_losers import WinnersOrLosers
from solver.keys import NARROW_BITS


class Entry(NamedTuple):
    kind: type[Game]
    #: Whether the name stands for the misère form, which the option `misere` then undoes.
    misere: bool = False
    #: The title of that form.
    title: str = ""


CATALOGUE = {
    "rubiks-magic": Entry(RubiksMagic),
    "tictactoe": Entry(TicTacToe),
    "misox": Entry(TicTacToe, misere=True, title="Misox"),
    "wildox": Entry(Wildox),
    "diox": Entry(Diox),
    "quox": Entry(Quox),
    "tactox": Entry(Tactox),
    "blox": Entry(Blox),
    "oddswins": Entry(Oddswins),
    "winners-or-losers": Entry(WinnersOrLosers),
    "connect-four": Entry(ConnectFour),
    "quixo": Entry(Quixo),
}
ALIASES = {"noughts-and-crosses": "tictactoe", "tic-tac-toe": "tictactoe"}
_NAMES = {entry.kind: name for name, entry in CATALOGUE.items() if not entry.misere}


def catalogue_name(game: Game) -> str | None:
    """Returns the name of a built-in class of game. A subclass of one has none."""
    return _NAMES.get(type(game))


def built_in_name(game: Game) -> str | None:
    """Returns the name of a built-in game, or None if it or its class has been edited.

    Only an unedited game is covered by our tests, and may use the standard table.
    """
    name, kind = catalogue_name(game), type(game)
    if name is None or _is_patched(kind):
        return None
    return name if _is_like(game, _as_built(kind, tuple(game.options.items()))) else None


def is_narrow_built_in(game: Game) -> bool:
    """Tells whether a game is built in, and on a board whose states all fit a machine word."""
    if not built_in_name(game):
        return False
    if isinstance(game, ConnectFour):
        return game.cols * game.height <= NARROW_BITS
    # Quixo adds one bit to an even number, and the games that add more, or have no grid, are small.
    grid = getattr(game, "grid", None)
    return grid is None or grid.cells * grid.layers <= NARROW_BITS


def _plays_as_built_in(game: Game) -> bool:
    """Tells whether a game plays as a built-in one does, like a subclass with only a new title."""
    kind = next((base for base in type(game).__mro__ if base in _NAMES), None)
    if (
        kind is None
        or kind._free_to_override
        or _is_patched(kind)
        or not keeps_rules_of(game, kind)
    ):
        return False
    model = _as_built(kind, tuple(game.options.items()))
    names = [name for name in {*vars(model), *vars(game)} if hasattr(model, name)]
    return all(_is_like(getattr(game, name, None), getattr(model, name)) for name in names)


def _is_patched(kind: type[Game]) -> bool:
    return any(_members(base) != _AS_WRITTEN[base] for base in kind.__mro__[:-1])


def _members(kind: type) -> dict[str, Any]:
    """Returns a class's members, without the special ones, which Python may add to later."""
    return {name: member for name, member in vars(kind).items() if not name.startswith("__")}


#: The members of the built-in classes at import, which show if one is patched later.
_AS_WRITTEN = {base: _members(base) for kind in _NAMES for base in kind.__mro__[:-1]}


@functools.lru_cache(maxsize=16)
def _as_built(kind: type[Game], options: tuple[tuple[str, Setting], ...]) -> Game:
    return kind(**dict(options))


def _is_like(item: Any, model: Any) -> bool:
    """Tells whether an object equals a model, attribute by attribute.

    An attribute that the model lacks makes no difference, since the model's code never reads it.
    """
    if type(item) is not type(model):
        return False
    if item is model or callable(model) or not hasattr(model, "__dict__"):
        return bool(item == model)
    attributes = list(vars(item).items())  # another thread may be filling a lazy one
    return all(_is_like(value, getattr(model, name, value)) for name, value in attributes)


def declares_symmetry(game: Game) -> bool:
    return any(overrides(game, rule) for rule in ("symmetries", "canonical", "class_size"))


def has_unproved_symmetry(game: Game) -> bool:
    """Tells whether a game declares symmetries that need checking.

    A built-in game's are covered by its tests, and a filling game's follow from its masks.
    """
    is_proved = built_in_name(game) or is_plain_filling_game(game) or _plays_as_built_in(game)
    return not is_proved and declares_symmetry(game)


def title_of(game: Game) -> str:
    for entry in CATALOGUE.values():
        if entry.kind is type(game) and entry.misere and game.options["misere"]:
            return entry.title
    return vars(type(game)).get("title") or type(game).__name__
