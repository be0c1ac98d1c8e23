import shlex

import click

import solver
from games.kit.game import Game
from solver.cli.options import game_argument, json_option, subcommand, tables_option
from solver.cli.output import board_text, options_text, print_json


@subcommand("rules", "rubiks-magic")
@game_argument
@tables_option
@json_option
def command(game: Game, tables: str | None, as_json: bool) -> None:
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
