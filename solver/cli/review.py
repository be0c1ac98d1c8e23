from typing import Any

import click

import solver
from solver.cli.options import (
    csv_option,
    game_argument,
    json_option,
    solving_options,
    subcommand,
    tables_option,
)
from solver.cli.reports import prints_report


@subcommand("review", 'tictactoe "b2 b1 a1 c3 c1"', "connect-four:cols=5,rows=4 3324 --json")
@game_argument
@click.argument("moves", nargs=-1, required=True, metavar="MOVES")
@solving_options
@tables_option
@json_option
@csv_option
@prints_report
def command(moves: tuple[str, ...], **choices: Any) -> object:
    """Judge the record of a game, move by move.

    It shows each mistake, the best moves in its place, and where the game was lost.
    """
    return solver.review(moves=" ".join(moves), **choices)
