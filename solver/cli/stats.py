import solver
from games.kit.game import Game
from solver.cli.bars import TerminalProgress
from solver.cli.options import game_argument, require_one_of, subcommand
from solver.cli.reports import print_report, report_options


@subcommand("stats", "tictactoe", "rubiks-magic --plot census.png", "quox --csv")
@game_argument
@report_options
def command(
    game: Game, plot: str | None, no_solve: bool, tables: str | None, as_json: bool, as_csv: bool
) -> None:
    """Count positions by tier, value and remoteness.

    It also shows the longest wins and the table's size. --csv prints the census.
    """
    require_one_of(json=as_json, csv=as_csv)
    with TerminalProgress() as progress:
        stats = solver.stats(game, tables=tables, solve=not no_solve, progress=progress)
    print_report(stats, plot, as_json, as_csv)
