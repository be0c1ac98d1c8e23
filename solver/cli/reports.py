"""What the commands that print a report share."""

import functools
from collections.abc import Callable
from typing import Any

import click

from solver.analysis.plots import picture_path
from solver.cli.bars import TerminalProgress
from solver.cli.options import Handler, csv_option, json_option, solving_options, tables_option
from solver.cli.output import print_json, print_records


def _check_plot(ctx: click.Context, _: click.Parameter, file: str | None) -> str | None:
    if file is not None and not ctx.resilient_parsing:
        picture_path(file)
    return file


_plot_option = click.option(
    "--plot",
    metavar="FILE",
    type=click.Path(readable=False),
    callback=_check_plot,
    help="Save a picture too, as .png or .svg.",
)


def report_options(handler: Handler) -> Handler:
    return _plot_option(solving_options(tables_option(json_option(csv_option(handler)))))


def prints_report(make: Callable[..., Any]) -> Handler:
    """For a command that returns its report. It gets `solve` and `progress`, as in Python."""

    @functools.wraps(make)
    def handler(
        *, no_solve: bool, as_json: bool, as_csv: bool, plot: str | None = None, **choices: Any
    ) -> None:
        with TerminalProgress() as progress:
            report = make(solve=not no_solve, progress=progress, **choices)
        print_report(report, plot, as_json, as_csv)

    return handler


def print_report(report: Any, plot: str | None, as_json: bool, as_csv: bool) -> None:
    if as_json:
        print_json(report)
    elif as_csv:
        print_records(report._records())
    else:
        click.echo(report)
    save_plot(report, plot)


def save_plot(report: Any, plot: str | None) -> None:
    if plot is not None:
        report.plot(plot)
        click.echo(f"Saved the plot as {plot}.", err=True)
