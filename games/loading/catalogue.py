"""The built-in games, by name."""

from typing import NamedTuple

from games.blox import Blox
from games.connect_four import ConnectFour
from games.diox import Diox
from games.kit.game import Game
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


def built_in_name(game: Game) -> str | None:
    """The game's name in the catalogue, or None for a user's own, a subclass included."""
    return _NAMES.get(type(game))


def title_of(game: Game) -> str:
    for entry in CATALOGUE.values():
        if entry.kind is type(game) and entry.misere and game.options["misere"]:
            return entry.title
    return vars(type(game)).get("title") or type(game).__name__
