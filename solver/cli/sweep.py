import click

from solver.analysis.sweep import read_axes, sweep_axes
from solver.cli.bars import TerminalProgress
from solver.cli.options import (
    complete_game,
    grundy_option,
    misere_option,
    seconds_option,
    subcommand,
    value_only_option,
)
from solver.cli.reports import print_report, report_options
from solver.loading.spec import read_spec


@subcommand(
    "sweep",
    "oddswins cells=1..41",
    "quox rows=1..4 cols=1..4 --plot quox.png",
    "blox:rows=3 cols=2,3,4 misere=false,true --csv",
)
@click.argument("game", shell_complete=complete_game)
@click.argument("options", nargs=-1, metavar="OPTION=A..B|OPTION=A,B,C...")
@misere_option
@value_only_option
@grundy_option
@seconds_option
@report_options
def command(
    game: str,
    options: tuple[str, ...],
    misere: bool,
    value_only: bool,
    grundy: bool,
    seconds: float | None,
    plot: str | None,
    no_solve: bool,
    trust_symmetries: bool,
    tables: str | None,
    as_json: bool,
    as_csv: bool,
) -> None:
    """Solve a game over ranges of its options.

    One option gives a table, and several a grid. It skips the settings that the game refuses, and
    points out a period where the values repeat.
    """
    # Not loaded here: the game may refuse its other options until the swept ones are set.
    spec = read_spec(game)
    if misere:
        spec = spec._replace(settings={**spec.settings, "misere": True})
    with TerminalProgress() as progress:
        axes = read_axes(spec.kind, options, {})
        sweep = sweep_axes(
            spec,
            axes,
            tables,
            not no_solve,
            value_only,
            progress,
            seconds,
            grundy,
            trust_symmetries,
        )
    if as_json or as_csv:
        for period in sweep.periods:
            click.echo(period, err=True)
    print_report(sweep, plot, as_json, as_csv)
