import click

import solver
from games.kit.errors import UsageError
from solver.cli.bars import TerminalProgress
from solver.cli.options import complete_game, subcommand
from solver.cli.output import print_records
from solver.cli.reports import print_report, report_options, save_plot
from solver.loading.spec import load_game

#: The columns that a section has even when it has no rows.
_SECTIONS = {
    "games": ["game"],
    "changes": ["game", "from", "to", "positions"],
    "openings": ["game", "move", "value", "remoteness", "best"],
    "disagreements": ["game", "position", "from", "to", "from_remoteness", "to_remoteness"],
}


@subcommand(
    "compare",
    "tictactoe misox",
    "rubiks-magic rubiks-magic:misere rubiks-magic:two-in-a-row --plot variants.png",
    "quox quox:misere --csv --section changes",
)
@click.argument("games", nargs=-1, metavar="GAME GAME...", shell_complete=complete_game)
@click.option("--misere", is_flag=True, help="Swap win and loss at every ending, in every game.")
@report_options
@click.option(
    "--section", type=click.Choice(list(_SECTIONS)), help="What --csv prints. [default: games]"
)
def command(
    games: tuple[str, ...],
    misere: bool,
    plot: str | None,
    no_solve: bool,
    trust_symmetries: bool,
    tables: str | None,
    as_json: bool,
    as_csv: bool,
    section: str | None,
) -> None:
    """Show variants side by side, and what changes.

    Each later game is held against the first, over the positions that play reaches in both.
    """
    if section and not as_csv:
        raise UsageError("--section chooses what --csv prints. Add --csv.")
    loaded = [load_game(game, misere=misere) for game in games]
    with TerminalProgress() as progress:
        comparison = solver.compare(
            *loaded,
            tables=tables,
            solve=not no_solve,
            trust_symmetries=trust_symmetries,
            progress=progress,
        )
    if as_json or as_csv:
        for note in comparison.notes:
            click.echo(note, err=True)
    if section:
        print_records(getattr(comparison, section).to_list(), _SECTIONS[section])
        save_plot(comparison, plot)
    else:
        print_report(comparison, plot, as_json, as_csv)
