"""Lines up text in columns."""

from collections.abc import Iterable, Sequence

import click


def columns_text(rows: Iterable[Sequence[object]], right: Iterable[int] = ()) -> str:
    """Rows lined up in columns. Those of numbers, and those listed in `right`, align right."""
    table = [list(row) for row in rows]
    numeric = {n for row in table for n, cell in enumerate(row) if type(cell) is int} | {*right}
    texts = [[cell_text(cell) for cell in row] for row in table]
    widths = [max(len(click.unstyle(t)) for t in column) for column in zip(*texts, strict=True)]
    lines = []
    for row in texts:
        gaps = [" " * (width - len(click.unstyle(t))) for t, width in zip(row, widths, strict=True)]
        cells = (gaps[n] + t if n in numeric else t + gaps[n] for n, t in enumerate(row))
        lines.append("  ".join(cells).rstrip())
    return "\n".join(lines)


def cell_text(cell: object) -> str:
    return "-" if cell is None else f"{cell:,}" if type(cell) is int else str(cell)
