from typing import Any

import click

import solver
from games.kit.game import Game
from solver.cli.bars import TerminalProgress
from solver.cli.options import (
    game_argument,
    json_option,
    solving_options,
    subcommand,
    tables_option,
)
from solver.cli.reports import print_report


@subcommand("verify", "tictactoe", "wildox --all", "quox --strategy quox.csv")
@game_argument
@click.option("--all", "every_row", is_flag=True, help="Check every row and every symmetry.")
@click.option("--search", is_flag=True, help="Check a sample of rows by search, too.")
@click.option("--seed", type=int, default=0, metavar="N", help="Picks the sample. [default: 0]")
@click.option(
    "--strategy",
    metavar="FILE",
    type=click.Path(readable=False),
    help="Prove this strategy instead, from the rules alone.",
)
@click.option("--memory", metavar="SIZE", help="With --strategy, a cap such as 600M.")
@solving_options
@tables_option
@json_option
def command(game: Game, every_row: bool, no_solve: bool, as_json: bool, **choices: Any) -> None:
    """Check a table's files, then each value against its moves.

    It checks every row where the plain rules can in about a minute, and else a seeded sample. It
    says which. The exit code is 1 if the table, the strategy or the rules are at fault.
    """
    with TerminalProgress() as progress:
        verification = solver.verify(
            game, all=every_row, solve=not no_solve, progress=progress, **choices
        )
    print_report(verification, plot=None, as_json=as_json, as_csv=False)
