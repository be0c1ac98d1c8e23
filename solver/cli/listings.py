"""The commands that solve nothing: `games`, `rules`, `tables` and `completion`."""

import shlex
from pathlib import Path

import click
from click.shell_completion import shell_complete

import solver
from games.kit.game import Game
from solver.cli import solvox
from solver.cli.options import (
    WHERE_OPTIONS_GO,
    complete_game,
    csv_option,
    game_argument,
    json_option,
    subcommand,
    tables_option,
)
from solver.cli.output import board_text, options_text, print_csv, print_json, print_records
from solver.io.report import columns_text
from solver.runtime.machine import size_text
from solver.tables.folders import tables_folder


@subcommand("games", "", "--json")
@tables_option
@json_option
@csv_option
def games_command(tables: str | None, as_json: bool, as_csv: bool) -> None:
    """List the games, their options and which are solved."""
    games = solver.games(tables=tables)
    if as_json:
        return print_json(games)
    if as_csv:
        rows = ([g.name, g.title, options_text(g.options), g.solved] for g in games)
        return print_csv(["name", "title", "options", "solved"], rows)
    lines = [[g.name, g.title, _solved(g), _own_options(g)] for g in games]
    click.echo(columns_text([["game", "title", "solved", "options"], *lines]))
    click.echo(
        "\nEvery game also takes [start=] [misere]. An option in brackets is off unless set."
    )
    click.echo(WHERE_OPTIONS_GO)


def _own_options(game: "solver.GameInfo") -> str:
    return options_text({k: v for k, v in game.options.items() if k not in ("start", "misere")})


def _solved(game: "solver.GameInfo") -> str:
    others = len(game.tables) - game.solved
    return ("yes" if game.solved else "no") + (f" (+{others} other)" if others else "")


@subcommand("rules", "rubiks-magic")
@game_argument
@tables_option
@json_option
def rules_command(game: Game, tables: str | None, as_json: bool) -> None:
    """Show a game's rules and notation, with an example."""
    page = solver.rules(game)
    if as_json:
        return print_json(page)
    shorthands = dict.fromkeys(game.shorthands, False)
    click.echo(f"{page}\n\nOptions: {options_text(page.options | shorthands)}\n")
    moves = " ".join(page.example_moves)
    click.echo(f"Example, after {moves}:\n" if moves else "Example:\n")
    click.echo(board_text(page.example_position, game))
    click.echo(f"\n  {shlex.join(['solvox', 'query', page.game, page.example_position])}")


@subcommand("tables", "", "--remove oddswins:cells=15")
@click.option(
    "--remove",
    metavar="GAME",
    shell_complete=complete_game,
    help="Delete a game's table. The name of its folder does too.",
)
@tables_option
@json_option
@csv_option
def tables_command(remove: str | None, tables: str | None, as_json: bool, as_csv: bool) -> None:
    """List the stored tables with their sizes, or remove one."""
    if remove is None:
        listed = solver.list_tables(tables=tables)
    else:
        listed = solver.ResultList([solver.remove_table(remove, tables=tables)])
    if as_json:
        print_json(listed)
    elif as_csv:
        print_records(listed.to_list(), ["game", "rows", "bytes", "table", "status"])
    elif remove is not None:
        click.echo(f"Removed {listed[0].table} ({size_text(listed[0].bytes)}).")
    elif not listed:
        click.echo(f"There are no tables in {tables_folder(tables)}.")
    else:
        rows = [[t.game, t.rows, size_text(t.bytes), t.status, Path(t.table).name] for t in listed]
        click.echo(columns_text([["game", "rows", "size", "status", "folder"], *rows], right=[2]))
        total = size_text(sum(table.bytes for table in listed))
        click.echo(f"\n{total} in {tables_folder(tables)}")


@subcommand("completion", "bash >> ~/.bashrc", "fish > ~/.config/fish/completions/solvox.fish")
@click.argument("shell", type=click.Choice(["bash", "zsh", "fish"]))
@tables_option
def completion_command(shell: str, tables: str | None) -> None:
    """Print a shell's completion script."""
    shell_complete(solvox, {}, "solvox", "_SOLVOX_COMPLETE", f"{shell}_source")
