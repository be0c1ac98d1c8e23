"""Cells of text: lined up in columns, or made safe for a spreadsheet."""

import re
from collections.abc import Iterable, Sequence

_STYLE = re.compile(r"\x1b\[[0-9;]*m")  # a terminal's colours take no room


def columns_text(rows: Iterable[Sequence[object]], right: Iterable[int] = ()) -> str:
    """Rows lined up in columns. Those of numbers, and those listed in `right`, align right."""
    table = [list(row) for row in rows]
    numeric = {n for row in table for n, cell in enumerate(row) if type(cell) is int} | {*right}
    texts = [[cell_text(cell) for cell in row] for row in table]
    widths = [max(len(_STYLE.sub("", t)) for t in column) for column in zip(*texts, strict=True)]
    lines = []
    for row in texts:
        gaps = [
            " " * (width - len(_STYLE.sub("", t))) for t, width in zip(row, widths, strict=True)
        ]
        cells = (gaps[n] + t if n in numeric else t + gaps[n] for n, t in enumerate(row))
        lines.append("  ".join(cells).rstrip())
    return "\n".join(lines)


def cell_text(cell: object) -> str:
    return "-" if cell is None else f"{cell:,}" if type(cell) is int else str(cell)


# Where a formula could begin: some spreadsheets split a line at semicolons or tabs instead.
_FORMULA = re.compile(r"^(?=[\t\r\n])|(?:^|(?<=[;\t\r\n]))(?=[ \"]*[-=+@\uff0d\uff1d\uff0b\uff20])")


def csv_cell(cell: object) -> object:
    """A cell that no spreadsheet will take for a formula. Positions read back with the quote."""
    if isinstance(cell, str):
        return _FORMULA.sub("'", cell)
    return str(cell).lower() if isinstance(cell, bool) else cell
