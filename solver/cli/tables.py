from pathlib import Path

import click

import solver
from solver.cli.options import complete_game, csv_option, json_option, subcommand, tables_option
from solver.cli.output import print_json, print_records
from solver.io.report import columns_text
from solver.runtime.machine import size_text
from solver.tables.folders import tables_folder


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
def command(remove: str | None, tables: str | None, as_json: bool, as_csv: bool) -> None:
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
