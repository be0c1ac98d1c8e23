import click

import solver
from games.kit.game import Game
from solver.cli.bars import TerminalProgress
from solver.cli.options import game_argument, require_one_of, subcommand
from solver.cli.reports import print_report, report_options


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
@click.option(
    "--memory", metavar="SIZE", help="A cap such as 600M. [default: most of what is free]"
)
@report_options
def command(
    game: Game,
    output: str | None,
    side: str | None,
    memory: str | None,
    plot: str | None,
    no_solve: bool,
    tables: str | None,
    as_json: bool,
    as_csv: bool,
) -> None:
    """Find a small strategy that secures the game's value.

    It has one move for each class of positions that its side can meet. `solvox verify --strategy`
    proves it from the rules alone. --plot draws its first plies.
    """
    require_one_of(json=as_json, csv=as_csv)
    with TerminalProgress() as progress:
        strategy = solver.strategy(
            game,
            output,
            side=side,
            memory=memory,
            tables=tables,
            solve=not no_solve,
            progress=progress,
        )
    print_report(strategy, plot, as_json, as_csv)
    if output is not None:
        click.echo(f"Saved the strategy as {output}.", err=True)
