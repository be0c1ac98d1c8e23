import random
from typing import Any

import click

from games.kit.errors import UsageError, quoted
from games.kit.game import Game
from games.text.position import start_position
from games.text.reading import read_position
from solver.cli.bars import TerminalProgress
from solver.cli.match import Match
from solver.cli.options import game_argument, solving_options, subcommand, tables_option
from solver.loading.spec import GameLike, load_game
from solver.loading.user_files import users_code
from solver.tables.folders import Folder
from solver.tables.solving import open_stored

_SIDES = {"x": "X", "o": "O", "0": "O", "first": "X", "second": "O", "both": "XO"}


@subcommand("play", "tictactoe", "rubiks-magic --side O --mistakes 0.2")
@game_argument
@click.argument("position", nargs=-1, metavar="[POSITION]")
@click.option("--side", default="X", metavar="X|O|both", help="Yours. X moves first. [default: X]")
@click.option("--mistakes", default=0.0, metavar="RATE", help="How often the table errs, 0 to 1.")
@click.option("--seed", type=int, help="Makes the table's choices and the throws repeatable.")
@solving_options
@tables_option
def command(game: Game, position: tuple[str, ...], no_solve: bool, **others: Any) -> None:
    """Play against the table, from the start or from POSITION.

    Type a move, or hint, moves, undo, rules or quit.
    """
    play(game, " ".join(position) or None, solve=not no_solve, **others)


def play(
    game: GameLike,
    position: str | None = None,
    *,
    side: str = "X",
    mistakes: float = 0.0,
    seed: int | None = None,
    tables: Folder | None = None,
    solve: bool = True,
    trust_symmetries: bool = False,
) -> None:
    """Plays a game against the table, on standard input and output.

    `side` is yours: "X", "O" or "both". `mistakes` is the chance, from 0 to 1, that the table
    throws the value away when it has a move that does so.
    """
    if str(side).lower() not in _SIDES:
        raise UsageError(f"The side is X, O or both, not {quoted(side)}.")
    if not 0 <= mistakes <= 1:
        raise UsageError(f"The rate of mistakes is from 0 to 1, such as 0.2, not {mistakes:g}.")
    loaded = load_game(game)
    with users_code():
        first = start_position(loaded) if position is None else read_position(loaded, position)
    with TerminalProgress() as progress:
        table = open_stored(loaded, tables, solve, progress, trust_symmetries=trust_symmetries)
    with users_code():
        Match(table, _SIDES[side.lower()], mistakes, random.Random(seed)).run(first)
