import click

import solver
from games.kit.game import Game
from solver.cli.bars import TerminalProgress
from solver.cli.options import (
    game_argument,
    json_option,
    no_solve_option,
    subcommand,
    tables_option,
)
from solver.cli.reports import print_report


@subcommand("verify", "tictactoe", "wildox --all")
@game_argument
@click.option("--all", "every_row", is_flag=True, help="Check every row and every symmetry.")
@click.option("--search", is_flag=True, help="Check a sample of rows by search, too.")
@click.option("--seed", type=int, default=0, metavar="N", help="Picks the sample. [default: 0]")
@no_solve_option
@tables_option
@json_option
def command(
    game: Game,
    every_row: bool,
    search: bool,
    seed: int,
    no_solve: bool,
    tables: str | None,
    as_json: bool,
) -> None:
    """Check a table's files, then each value against its moves.

    It checks every row where the plain rules can in about a minute, and else a seeded sample. It
    says which. The exit code is 1 if the table or the rules are at fault.
    """
    with TerminalProgress() as progress:
        verification = solver.verify(
            game,
            all=every_row,
            search=search,
            seed=seed,
            tables=tables,
            solve=not no_solve,
            progress=progress,
        )
    print_report(verification, plot=None, as_json=as_json, as_csv=False)
