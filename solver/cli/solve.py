from typing import Any

import click

import solver
from games.kit.game import Game
from games.kit.start import chosen_start
from solver.cli.bars import TerminalProgress
from solver.cli.options import (
    game_argument,
    json_option,
    memory_option,
    seconds_option,
    subcommand,
    tables_option,
    threads_option,
    value_only_option,
)
from solver.cli.output import print_json
from solver.cli.summary import summary_lines


@subcommand("solve", "rubiks-magic", "oddswins:cells=15 --json", "./my_game.py --memory 600M")
@game_argument
@click.option("--force", is_flag=True, help="Solve again, even if the table is there.")
@click.option("--no-table", is_flag=True, help="Solve the start alone, and store nothing.")
@value_only_option
@seconds_option
@threads_option
@memory_option
@click.option("--cluster", metavar="local|ADDRESS", help="Run the work on Dask.")
@tables_option
@json_option
def command(game: Game, no_table: bool, tables: str | None, as_json: bool, **how: Any) -> None:
    """Solve a game and store its table.

    It returns at once if the table is there. A solve that was stopped resumes.
    """
    with TerminalProgress() as progress:
        summary = solver.solve(game, table=not no_table, tables=tables, progress=progress, **how)
    if as_json:
        return print_json(summary)
    start = solver.query(game, tables=tables, solve=False) if summary.table else None
    chosen = chosen_start(game)
    click.echo("\n".join(summary_lines(summary, start, chosen.to_move if chosen else "X")))
