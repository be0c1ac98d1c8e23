"""The built-in games, as plain Python on int bitboards, and the kit for writing your own."""

import importlib.util
import os
import sys
import warnings

from games.blox import Blox
from games.connect_four import ConnectFour
from games.diox import Diox
from games.kit.errors import PositionError, UsageError
from games.kit.fields import Fields
from games.kit.filling import FillingGame
from games.kit.game import DRAW, LOSS, WIN, Game, Move, Points, Step, Value
from games.kit.grid import Grid, bits
from games.kit.placing import PlacingGame
from games.oddswins import Oddswins
from games.quixo import Quixo
from games.quox import Quox
from games.rubiks_magic import RubiksMagic
from games.tactox import Tactox
from games.text.reading import started_at
from games.tictactoe import TicTacToe
from games.wildox import Wildox
from games.winners_or_losers import WinnersOrLosers

# MERGED
# A user's own solver.py hides ours, which then never runs to say so. So `games` says it.


def warn_if_solver_is_hidden() -> None:
    module = sys.modules.get("solver")
    found = module.__spec__ if module else importlib.util.find_spec("solver")
    folders = (found and found.submodule_search_locations) or ()
    if found and not any(os.path.isdir(os.path.join(each, "engines")) for each in folders):
        warnings.warn(
            f"{next(iter(folders), found.origin)} hides the package `solver`, which is part of "
            "solvox. Rename it, or run Python from another folder.",
            stacklevel=2,
        )


__all__ = [
    "DRAW",
    "LOSS",
    "WIN",
    "Blox",
    "ConnectFour",
    "Diox",
    "Fields",
    "FillingGame",
    "Game",
    "Grid",
    "Move",
    "Oddswins",
    "PlacingGame",
    "Points",
    "PositionError",
    "Quixo",
    "Quox",
    "RubiksMagic",
    "Step",
    "Tactox",
    "TicTacToe",
    "UsageError",
    "Value",
    "Wildox",
    "WinnersOrLosers",
    "bits",
]

type(Game).started_at = started_at
warn_if_solver_is_hidden()
