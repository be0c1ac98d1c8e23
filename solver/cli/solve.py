from typing import Any

import click

from games.kit.game import Game, chosen_start
from solver.analysis.query import ask
from solver.cli.bars import TerminalProgress
from solver.cli.options import (
    game_argument,
    json_option,
    memory_option,
    seconds_option,
    subcommand,
    tables_option,
    threads_option,
    trust_symmetries_option,
    value_only_option,
)
from solver.cli.output import print_json
from solver.cli.summary import summary_lines
from solver.runtime.job import Resources
from solver.runtime.progress import value_limit
from solver.tables.solving import solved


@subcommand("solve", "rubiks-magic", "oddswins:cells=15 --json", "./my_game.py --memory 600M")
@game_argument
@click.option("--force", is_flag=True, help="Solve again, even if the table is there.")
@click.option("--no-table", is_flag=True, help="Solve the start alone, and store nothing.")
@value_only_option
@seconds_option
@threads_option
@memory_option
@click.option("--cluster", metavar="local|ADDRESS", help="Run the work on Dask.")
@trust_symmetries_option
@tables_option
@json_option
def command(
    game: Game,
    force: bool,
    no_table: bool,
    value_only: bool,
    seconds: float | None,
    tables: str | None,
    as_json: bool,
    **machine: Any,
) -> None:
    """Solve a game and store its table.

    It returns at once if the table is there. A solve that was stopped resumes.
    """
    with TerminalProgress() as progress:
        limit = value_limit(value_only, seconds)
        resources = Resources(**machine, progress=progress, time_limit=limit)
        summary, table = solved(game, tables, resources, force, not no_table, value_only)
    if as_json:
        return print_json(summary)
    start = None if table is None else ask(table)
    chosen = chosen_start(game)
    click.echo("\n".join(summary_lines(summary, start, chosen.to_move if chosen else "X")))
