from typing import Any

import click

import solver
from games.kit.errors import UsageError
from solver.cli.options import game_argument, memory_option, subcommand
from solver.cli.reports import prints_report, report_options


@subcommand("strategy", "quox -o quox.csv", "tictactoe --side O --plot draw.png")
@game_argument
@click.option(
    "-o",
    "--output",
    metavar="FILE",
    type=click.Path(readable=False),
    help="A .csv or .parquet file for all its rows.",
)
@click.option("--side", metavar="X|O", help="Whose, in a draw. [default: the first player]")
@memory_option
@report_options
@prints_report
def command(output: str | None, **choices: Any) -> object:
    """Find a small strategy that secures the game's value.

    It has one move for each class of positions that its side can meet. `solvox verify --strategy`
    proves it from the rules alone. --plot draws its first plies.
    """
    if output == "-":
        raise UsageError("--output takes the name of a file. To print all the rows, use --csv.")
    strategy = solver.strategy(file=output, **choices)
    if output is not None:
        choices["progress"].notice(f"Saved the strategy as {output}.")
    return strategy
