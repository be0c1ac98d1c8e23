"""How a game looks on a screen. None of this touches the rules, and no game needs to declare it."""

from collections.abc import Mapping
from typing import Literal, NamedTuple

from games.kit.filling import FillingGame
from games.kit.game import Game
from games.kit.options import Setting
from games.text.gestures import GestureReader, from_notation


class Appearance(NamedTuple):
    layout: Literal["grid", "columns", "strip"] = "grid"
    #: `counters` belong to nobody, and `tiles` have two faces.
    pieces: Literal["marks", "counters", "tiles", "discs", "cubes"] = "marks"
    gesture: GestureReader = from_notation
    #: What the marks mean, where their look does not say.
    legend: Mapping[str, str] = {}
    #: In a game of chance, the faces of a die that give each throw.
    die: Mapping[str, tuple[int, ...]] = {}
    #: What joins those cells of a move's name that may be typed in any order.
    joint: str = "+"
    #: Settings to offer where the defaults are too big to solve.
    solvable: Mapping[str, Setting] = {}


def appearance_of(game: Game) -> Appearance:
    declared = getattr(game, "appearance", None)
    if isinstance(declared, Appearance):
        return declared
    return Appearance(pieces="counters") if isinstance(game, FillingGame) else Appearance()
