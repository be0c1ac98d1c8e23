"""Results as text, JSON and CSV, on standard output."""

import csv
import json
import os
import sys
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import click

from games.kit.errors import BOARD_SIDE
from games.kit.game import Game
from games.kit.notation import split_mover
from games.kit.options import Setting
from games.text.boards import appearance_of, board_in
from games.text.position import told_mover
from solver.io.report import csv_cell
from solver.results import Result, ResultList, flattened

_COLOURS = {"win": "bright_blue", "draw": "yellow", "loss": "red"}


def print_json(result: Result | ResultList[Any]) -> None:
    content = result.to_dict() if isinstance(result, Result) else result.to_list()
    click.echo(json.dumps(content, indent=2))


def print_csv(header: Sequence[str], rows: Iterable[Iterable[object]]) -> None:
    writer = csv.writer(sys.stdout, lineterminator="\n")
    writer.writerow(map(csv_cell, header))
    writer.writerows(map(csv_cell, row) for row in rows)


def print_records(records: Sequence[dict[str, Any]], header: Sequence[str] = ()) -> None:
    rows = [flattened(record) for record in records]
    names = list(dict.fromkeys([*header, *(name for row in rows for name in row)]))
    print_csv(names, ([row.get(name) for name in names] for row in rows))


def styled(text: str, **style: Any) -> str:
    """`click.echo` drops the style in a pipe."""
    is_plain = os.environ.get("NO_COLOR") or os.environ.get("TERM") == "dumb"
    return text if is_plain else click.style(text, **style)


def coloured(text: str, value: str | None) -> str:
    """Text in the colour of a value."""
    return styled(text, fg=_COLOURS[value]) if value in _COLOURS else text


def board_text(position: str, game: Game) -> str:
    """A position as a board with its cells named, or as it is if it shows no board."""
    board, layout = board_in(position), appearance_of(game).layout
    if not board.cells or layout == "strip" or board.cols > BOARD_SIDE:
        return position
    rows = [
        board.cells[first : first + board.cols] for first in range(0, len(board.cells), board.cols)
    ]
    # Where the mover makes no difference, a board reads back with X to move.
    mover = split_mover(position)[1]
    is_needed = mover == "O" or (mover and told_mover(game, game.start()))
    notes = [board.caption, f"{mover} to move" if is_needed else ""]
    if layout == "columns":  # a move is a column's number
        numbered = [list(map(str, range(1, board.cols + 1))), *rows]
        lines = ["".join(f"{cell:>3}" for cell in line) for line in numbered]
    else:
        letters = " ".join(chr(ord("a") + col) for col in range(board.cols))
        lines = [f"   {letters}", *(f"{n:>2} {' '.join(row)}" for n, row in enumerate(rows, 1))]
    return "\n".join([*lines, *filter(None, notes)])


def options_text(options: Mapping[str, Setting]) -> str:
    """Switches that are off, and options that are not set, stand in brackets."""
    return " ".join(_option_text(name, setting) for name, setting in options.items())


def _option_text(name: str, setting: Setting) -> str:
    if isinstance(setting, bool):
        return name if setting else f"[{name}]"
    return f"[{name}=]" if setting == "" else f"{name}={setting}"
