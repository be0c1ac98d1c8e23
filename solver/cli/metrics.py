from typing import Any

import click

import solver
from solver.cli.options import complete_game, memory_option, misere_option, subcommand
from solver.cli.reports import prints_report, report_options
from solver.loading.spec import load_game


@subcommand("metrics", "tictactoe", "tictactoe misox wildox --plot metrics.png")
@click.argument("games", nargs=-1, required=True, metavar="GAME...", shell_complete=complete_game)
@misere_option
@click.option("--seed", type=int, default=0, metavar="N", help="Picks any playouts. [default: 0]")
@memory_option
@report_options
@prints_report
def command(games: tuple[str, ...], misere: bool, **choices: Any) -> object:
    """Measure how games play, side by side.

    It counts the distinct games, and gives the odds, length, branching and forgiveness of random
    play: exactly, or for a large game by playouts, with the error stated.
    """
    return solver.metrics(*(load_game(game, misere=misere) for game in games), **choices)
