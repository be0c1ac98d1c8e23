from typing import Any

import solver
from solver.cli.options import game_argument, subcommand
from solver.cli.reports import prints_report, report_options


@subcommand("stats", "tictactoe", "rubiks-magic --plot census.png", "quox --csv")
@game_argument
@report_options
@prints_report
def command(**choices: Any) -> object:
    """Count positions by tier, value and remoteness.

    It also shows the longest wins and the table's size. --csv prints the census.
    """
    return solver.stats(**choices)
