import sys
from typing import Any

import click

import solver
from games.kit.errors import UsageError
from games.kit.game import Game
from solver.cli.bars import TerminalProgress
from solver.cli.options import (
    csv_option,
    game_argument,
    require_one_of,
    solving_options,
    subcommand,
    tables_option,
)


@subcommand(
    "export",
    "tictactoe --value win --remoteness 5",
    "wildox --unique-best --sample 1000 --seed 7 --output puzzles.parquet",
)
@game_argument
@click.option(
    "-o",
    "--output",
    metavar="FILE",
    type=click.Path(readable=False, allow_dash=True),
    default="-",
    help="A .csv or .parquet file. [default: CSV on standard output]",
)
@click.option(
    "--format", type=click.Choice(["csv", "parquet"]), help="[default: as the file's name ends]"
)
@csv_option
@click.option("--tier", metavar="RANGE", help="Only these tiers: 5, 3..7, 10.. or 2,4.")
@click.option("--value", metavar="VALUE", help="Only win, draw or loss; or several: win,draw.")
@click.option("--remoteness", metavar="RANGE", help="Only these numbers of plies, or none.")
@click.option("--unique-best", is_flag=True, help="Only wins with exactly one winning move.")
@click.option("--cells", is_flag=True, help="Add a column for each cell, which holds its mark.")
@click.option("--limit", type=int, metavar="N", help="Only the first N rows.")
@click.option("--sample", type=int, metavar="N", help="Only N rows, picked at random.")
@click.option("--seed", type=int, default=0, metavar="N", help="Picks the sample. [default: 0]")
@click.option("--force", is_flag=True, help="Go ahead, even with over ten million rows.")
@solving_options
@tables_option
def command(
    game: Game, output: str, format: str | None, as_csv: bool, no_solve: bool, **choices: Any
) -> None:
    """Write readable positions with their values and best moves.

    There is one row for each class of symmetric positions; `positions` is the class's size.
    """
    require_one_of(csv=as_csv, format=format == "parquet")
    to_terminal = output == "-" and sys.stdout.isatty()
    if to_terminal and format == "parquet":
        raise UsageError("Parquet is not text. Name a file with --output.")
    with TerminalProgress() as progress:
        if to_terminal:
            progress.stop()
        rows = solver.export(
            game,
            sys.stdout.buffer if output == "-" else output,
            format="csv" if as_csv else format,
            solve=not no_solve,
            progress=progress,
            **choices,
        )
    if output != "-":
        click.echo(f"Wrote {rows:,} {'row' if rows == 1 else 'rows'} to {output}.", err=True)
    elif not rows and 0 not in (choices["limit"], choices["sample"]):
        click.echo("No position fits the filters.", err=True)
