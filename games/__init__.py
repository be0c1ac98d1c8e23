"""The rules of games, as plain Python on int bitboards. These names are for writing your own."""

from games.errors import PositionError, UsageError
from games.game import DRAW, LOSS, WIN, Game, Move, Value
from games.grid import Grid, bits
from games.placing import PlacingGame

__all__ = [
    "DRAW",
    "LOSS",
    "WIN",
    "Game",
    "Grid",
    "Move",
    "PlacingGame",
    "PositionError",
    "UsageError",
    "Value",
    "bits",
]
