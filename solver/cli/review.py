import click

import solver
from games.kit.game import Game
from solver.cli.bars import TerminalProgress
from solver.cli.options import (
    csv_option,
    game_argument,
    json_option,
    no_solve_option,
    require_one_of,
    subcommand,
    tables_option,
)
from solver.cli.reports import print_report


@subcommand("review", 'tictactoe "b2 b1 a1 c3 c1"', "connect-four:cols=5,rows=4 3324 --json")
@game_argument
@click.argument("moves", nargs=-1, required=True, metavar="MOVES")
@no_solve_option
@tables_option
@json_option
@csv_option
def command(
    game: Game,
    moves: tuple[str, ...],
    no_solve: bool,
    tables: str | None,
    as_json: bool,
    as_csv: bool,
) -> None:
    """Judge the record of a game, move by move.

    It shows each mistake, the best moves in its place, and where the game was lost.
    """
    require_one_of(json=as_json, csv=as_csv)
    with TerminalProgress() as progress:
        record = " ".join(moves)
        review = solver.review(game, record, tables=tables, solve=not no_solve, progress=progress)
    print_report(review, None, as_json, as_csv)
