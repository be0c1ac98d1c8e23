"""`solvox serve`, which starts the explorer."""

from typing import Any

import click

import solver
from solver.cli.options import complete_game, subcommand, tables_option, trust_symmetries_option
from solver.web import HOST, PORT


@subcommand("serve", "", "./my_game.py --port 8080 --no-browser")
@click.argument("games", nargs=-1, metavar="[GAME]...", shell_complete=complete_game)
@click.option("--host", default=HOST, show_default=True, help="The address to listen on.")
@click.option("--port", default=PORT, show_default=True, help="0 takes any free port.")
@click.option("--no-browser", is_flag=True, help="Do not open the page.")
@trust_symmetries_option
@tables_option
def serve_command(games: tuple[str, ...], no_browser: bool, **others: Any) -> None:
    """Explore and play the games in a browser.

    The built-in games are always there. GAME adds your own, and the page opens on the first.
    """
    solver.serve(*games, browser=not no_browser, **others)
