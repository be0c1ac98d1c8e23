"""What kind of game this is. A class declares it, and a subclass may forfeit it."""

import inspect
from collections.abc import Callable
from functools import cached_property
from typing import Any, TypeVar

from games.kit.game import Game, chosen_start

# A subclass may override these and still be the same game.
_NOT_RULES = {
    *("title", "notation", "appearance", "shorthands", "version", "rule_only_options"),
    *("format", "parse", "mover", "move_name", "named_moves", "impartial", "priority"),
    "_parameters",
}


def keeps_rules_of(game: Game, kind: type[Game]) -> bool:
    """Whether the game is of this class, with none of the class's rules overridden.

    A class that stands for a family of games lists in `_parameters` what each of them may set.
    """
    if not isinstance(game, kind):
        return False
    rules = {name for name in dir(kind) if not name.startswith("__")} | {"__init__"}
    rules -= {*_NOT_RULES, *getattr(kind, "_parameters", ())}
    added = [vars(each) for each in type(game).__mro__ if each not in kind.__mro__]
    fields = {name for name in vars(game) if not _is_cached(kind, name)}
    if chosen_start(game):
        fields.remove("start")
    return all(map(rules.isdisjoint, [fields, *added]))


def is_impartial(game: Game) -> bool:
    """Whether the game declares it, and no subclass has changed the rules since."""
    source = "__init__" if "impartial" in vars(game) else "impartial"
    declarer = next((kind for kind in type(game).__mro__ if source in vars(kind)), type(game))
    holds = declarer is type(game) or keeps_rules_of(game, declarer)
    return holds and getattr(game, "impartial", None) is True


def run_time_sizes(game: Game) -> dict[str, int]:
    """The attributes in `run_time` that a machine word holds exactly. The rest are compiled in."""
    named = {name: getattr(game, name, None) for name in game.run_time}
    return {name: n for name, n in named.items() if type(n) is int and n.bit_length() < 64}


def _is_cached(kind: type, name: str) -> bool:
    return isinstance(getattr(kind, name, None), cached_property)


# MERGED
# A quick `canonical` or `class_size` that a subclass inherits only while it fits.


Method = TypeVar("Method", bound=Callable[..., int])


def shortcut(fits: Callable[[Any], bool]) -> Callable[[Method], Method]:
    """Where `fits(game)` is false, the game gets the default, which follows `symmetries`."""
    return lambda method: _Shortcut(method, fits)  # type: ignore[return-value]


class _Shortcut:
    def __init__(self, method: Any, fits: Callable[[Any], bool]) -> None:
        self._method, self._fits = method, fits

    def __get__(self, game: Game | None, kind: type[Game]) -> Any:
        name = self._method.__name__
        # A subclass's own version may still ask for this one, through super().
        if game is None or self._fits(game) or inspect.getattr_static(kind, name) is not self:
            return self._method.__get__(game, kind)
        return getattr(Game, name).__get__(game, kind)
