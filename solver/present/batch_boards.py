"""Batch files that spread a board over columns, or over lines."""

import re
from collections.abc import Iterator

from games.kit.notation import EMPTY, cell_name, write_board
from games.text.pasted import Shape

_MOVER_LINE = re.compile(r"\s*[XO] to move\b.*")


def cell_columns(names: list[str], shape: Shape) -> list[int] | None:
    """Where the columns `a1`, `b1` and so on stand in a header that has them all."""
    cells = [cell_name(row, col) for row in range(shape.rows) for col in range(shape.cols)]
    return [names.index(cell) for cell in cells] if set(cells) <= set(names) else None


def board_of(marks: list[str], shape: Shape) -> str:
    cells = [EMPTY if mark.strip() in ("", "b", "B") else mark.strip() for mark in marks]
    is_one_each = all(len(cell) == 1 for cell in cells)
    return write_board("".join(cells), shape.cols) if is_one_each else ",".join(marks)


def drawings_joined(lines: Iterator[str], shape: Shape | None) -> Iterator[str]:
    """Makes one entry of the lines of each board that solvox drew."""
    if shape is None:
        yield from lines
        return
    headings, drawing = shape.headings, list[str]()
    for line in lines:
        is_heading = line.split() == headings
        is_part = len(drawing) <= shape.rows or _MOVER_LINE.fullmatch(line)
        if drawing and (is_heading or not is_part):
            yield "\n".join(drawing)
            drawing = []
        if drawing or is_heading:
            drawing.append(line)
        else:
            yield line
    if drawing:
        yield "\n".join(drawing)
