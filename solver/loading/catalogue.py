"""The built-in games, by name."""

import functools
from typing import Any, NamedTuple

from games.blox import Blox
from games.connect_four import ConnectFour
from games.diox import Diox
from games.kit.filling import FillingGame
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


class Entry(NamedTuple):
    kind: type[Game]
    misere: bool = False  # the name stands for the misère form, so the option undoes it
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
    """The name of the game's class in the catalogue, or None for any other, a subclass included."""
    return _NAMES.get(type(game))


def built_in_name(game: Game) -> str | None:
    """The same, but None for a game that a user has edited too: no test of ours vouches for it."""
    name, kind = catalogue_name(game), type(game)
    if name is None or any(_members(base) != _AS_WRITTEN[base] for base in kind.__mro__[:-1]):
        return None
    return name if _is_like(game, _as_built(kind, tuple(game.options.items()))) else None


def _members(kind: type) -> dict[str, Any]:
    """A class's members, without the special ones, to which Python adds as it goes."""
    return {name: member for name, member in vars(kind).items() if name[:2] != "__"}


_AS_WRITTEN = {base: _members(base) for kind in _NAMES for base in kind.__mro__[:-1]}


@functools.lru_cache(maxsize=16)
def _as_built(kind: type[Game], options: tuple[tuple[str, Setting], ...]) -> Game:
    return kind(**dict(options))


def _is_like(item: Any, model: Any) -> bool:
    """An attribute that the model lacks makes no difference, since its code never reads it."""
    if type(item) is not type(model):
        return False
    if item is model or callable(model) or not hasattr(model, "__dict__"):
        return bool(item == model)
    attributes = list(vars(item).items())  # another thread may be filling a lazy one
    return all(_is_like(value, getattr(model, name, value)) for name, value in attributes)


def declares_symmetry(game: Game) -> bool:
    return any(overrides(game, rule) for rule in ("symmetries", "canonical", "class_size"))


def has_unproved_symmetry(game: Game) -> bool:
    """A built-in game's are covered by its tests, and a filling game's follow from its masks."""
    is_proved = built_in_name(game) is not None or keeps_rules_of(game, FillingGame)
    return not is_proved and declares_symmetry(game)


def title_of(game: Game) -> str:
    for entry in CATALOGUE.values():
        if entry.kind is type(game) and entry.misere and game.options["misere"]:
            return entry.title
    return vars(type(game)).get("title") or type(game).__name__
