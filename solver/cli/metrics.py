from typing import Any

import click

import solver
from games.loading.spec import load_game
from solver.cli.bars import TerminalProgress
from solver.cli.options import (
    complete_game,
    memory_option,
    misere_option,
    require_one_of,
    subcommand,
)
from solver.cli.reports import print_report, report_options


@subcommand("metrics", "tictactoe", "tictactoe misox wildox --plot metrics.png")
@click.argument("games", nargs=-1, required=True, metavar="GAME...", shell_complete=complete_game)
@misere_option
@click.option("--seed", type=int, default=0, metavar="N", help="Picks any playouts. [default: 0]")
@memory_option
@report_options
def command(
    games: tuple[str, ...],
    misere: bool,
    plot: str | None,
    no_solve: bool,
    as_json: bool,
    as_csv: bool,
    **choices: Any,
) -> None:
    """Measure how games play, side by side.

    It counts the distinct games, and gives the odds, length, branching and forgiveness of random
    play: exactly, or for a large game by playouts, with the error stated.
    """
    require_one_of(json=as_json, csv=as_csv)
    loaded = [load_game(game, misere=misere) for game in games]
    with TerminalProgress() as progress:
        results = solver.metrics(*loaded, solve=not no_solve, progress=progress, **choices)
    print_report(results, plot, as_json, as_csv)
