import click

import solver
from games.kit.game import Game
from solver.cli.bars import TerminalProgress
from solver.cli.options import game_argument, json_option, subcommand, tables_option
from solver.cli.output import print_json
from solver.rules.checking.checks import PLAYOUTS


@subcommand("check", "./my_game.py", "./my_game.py:cols=5 --playouts 2000 --seed 7")
@game_argument
@click.option("--playouts", default=PLAYOUTS, show_default=True, metavar="N", help="Games to play.")
@click.option("--seed", default=0, show_default=True, metavar="N", help="Picks the games.")
@tables_option
@json_option
def command(game: Game, playouts: int, seed: int, tables: str | None, as_json: bool) -> None:
    """Test a game's rules on seeded playouts.

    It tests the moves, endings, tiers, symmetries and notation, then compiles the rules and
    compares them with the plain ones. A failure shows a position that proves it. No table is used.
    """
    with TerminalProgress() as progress:
        result = solver.check(game, seed=seed, playouts=playouts, progress=progress)
    if as_json:
        return print_json(result)
    click.echo(
        f"{result.game}: OK. No fault in {result.positions:,} positions from "
        f"{result.playouts:,} playouts (seed {result.seed}), plain or compiled."
    )
