"""A quick `canonical` or `class_size` that a subclass inherits only while it fits."""

import inspect
from collections.abc import Callable
from typing import Any, TypeVar

from games.kit.game import Game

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
