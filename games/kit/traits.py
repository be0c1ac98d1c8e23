"""What kind of game this is. A class declares it, and a subclass may forfeit it."""

from collections.abc import Callable
from functools import cached_property
from typing import Any, Generic, TypeVar

from games.kit.game import Game
from games.kit.options import options_of
from games.kit.start import chosen_start

T = TypeVar("T")

# A subclass may override these and still be the same game.
_NOT_RULES = {
    *("title", "notation", "appearance", "shorthands", "version", "rule_only_options"),
    *("format", "parse", "mover", "move_name", "named_moves", "impartial", "priority"),
    "_parameters",
}
# Each is named, as anyone may put a game in this package, and its rules may be new.
_TRUSTED = {
    *("released_filling.ReleasedFillingGame", "quox.Quox", "tactox.Tactox"),
    *("line_games.EitherMarkGame", "tictactoe.TicTacToe", "wildox.Wildox", "diox.Diox"),
}


def is_trusted(kind: type) -> bool:
    """Whether a class is known to keep the traits of its bases, whatever it overrides."""
    path = kind.__module__.split(".")
    return path[0] == "games" and f"{path[-1]}.{kind.__qualname__}" in _TRUSTED


def keeps_rules_of(game: Game, kind: type[Game]) -> bool:
    """Whether the game is of this class, with none of the class's rules overridden.

    A class that stands for a family of games lists in `_parameters` what each of them may set.
    """
    if not isinstance(game, kind):
        return False
    rules = {name for name in dir(kind) if not name.startswith("__")} | {"__init__"}
    rules -= {*_NOT_RULES, *getattr(kind, "_parameters", ())}
    others = (each for each in type(game).__mro__ if each not in kind.__mro__)
    added = [vars(each) for each in others if not is_trusted(each)]
    fields = {name for name in vars(game) if not _is_cached(kind, name)}
    if chosen_start(game):
        fields.remove("start")
    return all(map(rules.isdisjoint, [fields, *added]))


def is_impartial(game: Game) -> bool:
    return _declared(game, "impartial") is True


def rule_only_options(game: Game) -> list[str]:
    """A game may use the name for something else, so only its own options count."""
    names = _declared(game, "rule_only_options")
    return [n for n in options_of(type(game)) if isinstance(names, tuple | list) and n in names]


def _declared(game: Game, trait: str) -> Any:
    """None if a subclass has changed the rules since the trait was declared."""
    source = "__init__" if trait in vars(game) else trait
    declarer = next((kind for kind in type(game).__mro__ if source in vars(kind)), type(game))
    holds = declarer is type(game) or keeps_rules_of(game, declarer)
    return getattr(game, trait, None) if holds else None


class computed(Generic[T]):
    """A property that a subclass may assign over, as one written for solvox 1.0 might."""

    def __init__(self, getter: Callable[[Any], T]) -> None:
        self._getter = getter

    def __get__(self, game: Game | None, kind: type | None = None) -> T:
        return self if game is None else self._getter(game)  # type: ignore[return-value]


def _is_cached(kind: type, name: str) -> bool:
    return isinstance(getattr(kind, name, None), cached_property)
