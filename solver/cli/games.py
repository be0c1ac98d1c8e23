import click

import solver
from solver.cli.options import WHERE_OPTIONS_GO, csv_option, json_option, subcommand, tables_option
from solver.cli.output import options_text, print_csv, print_json
from solver.io.report import columns_text


@subcommand("games", "", "--json")
@tables_option
@json_option
@csv_option
def command(tables: str | None, as_json: bool, as_csv: bool) -> None:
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
