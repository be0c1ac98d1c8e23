"""Which columns of a batch hold the position and its mover, in a file of any format."""

import re
from typing import NamedTuple

from games.kit.errors import UsageError
from games.kit.notation import EMPTY, cell_name, tidy, write_board
from games.text.pasted import BLANKS, Shape
from games.text.position import Notice

NO_POSITION = "This row has no position."
HEADINGS = ("position", "positions")
#: These count only where no other column holds the position.
LAST_RESORTS = ("board", "moves")
_MOVER = re.compile("(side|player)?tomove|mover")
_MAYBE_MOVER = re.compile("turn|player|side|next|who")  # or a count, a name or a size


class BatchRow(NamedTuple):
    """A position as a row gives it, or the row's fault."""

    text: str
    to_move: str = ""  # from a column of its own
    error: str = ""
    is_record: bool = False  # the text is moves, to be played from the start


class Columns(NamedTuple):
    names: list[str]
    heading: str  # of the board's first column
    board: list[int]  # the position's column, or one for each cell
    mover: int | None
    maybe_movers: list[int]
    shape: Shape | None

    @property
    def used(self) -> list[int]:
        movers = self.maybe_movers if self.mover is None else [self.mover]
        return sorted({*self.board, *movers})

    def entry(self, cells: list[str] | dict[int, str], notice: Notice) -> BatchRow:
        """From a row's cells, of which it reads those that are `used`."""
        text = cells[self.board[0]]
        if self.shape and self.heading == "a1":
            text = _board_of([cells[column] for column in self.board], self.shape)
        if not text.strip():
            return BatchRow("", error=NO_POSITION)
        has_others = len(self.names) > 1
        may_be_count = self.heading in ("positions", "board") and has_others and self.shape
        if may_be_count and text.strip().isdigit():  # which Connect Four would read as a record
            error = f"This number, under {self.heading}, may be a count or a position."
            return BatchRow(text, error=f"{error} If it is a position, name its column position.")
        if self.heading == "moves" and has_others:
            notice("No column is named position, so the column moves is played from the start.")
        if self.mover is None:
            for column in self.maybe_movers:
                if tidy(cells[column]).upper() in ("X", "O"):
                    name = self.names[column]
                    notice(f"The column {name} is ignored. If it says who moves, name it to_move.")
        to_move = "" if self.mover is None else cells[self.mover]
        return BatchRow(text, to_move, is_record=self.heading == "moves")


def heading_in(cell: str) -> str:
    return tidy(cell).lower().lstrip("# ")


def columns_of(header: list[str], shape: Shape | None) -> Columns | None:
    """None if this is no header."""
    names = list(map(heading_in, header))
    # An export has both its cells and a count of `positions`.
    board = _named(names, "position") or (shape and _cell_columns(names, shape))
    for heading in ("positions", *LAST_RESORTS):
        board = board or _named(names, heading)
    if not board:
        return None
    movers = [n for n, name in enumerate(names) if _MOVER.fullmatch(re.sub("[-_ .]", "", name))]
    if len(movers) > 1:
        raise UsageError("The batch has two columns that name the player to move. Rename one.")
    maybe_movers = [n for n, name in enumerate(names) if _MAYBE_MOVER.search(name)]
    return Columns(names, names[board[0]], board, next(iter(movers), None), maybe_movers, shape)


def _named(names: list[str], heading: str) -> list[int]:
    if names.count(heading) > 1:
        raise UsageError(f"The batch has two columns named {heading}. Rename one.")
    return [names.index(heading)] if heading in names else []


def _cell_columns(names: list[str], shape: Shape) -> list[int]:
    """Where `a1`, `b1` and so on stand, in a header that has them all."""

    def columns(rows: int, cols: int) -> list[int]:
        cells = [cell_name(row, col) for row in range(rows) for col in range(cols)]
        return list(map(names.index, cells)) if set(cells) <= set(names) else []

    if columns(shape.rows + 1, shape.cols) or columns(shape.rows, shape.cols + 1):
        raise UsageError(
            f"The batch's columns are the cells of a larger board than this game's, which has "
            f"{shape.rows} rows of {shape.cols}. Give the game the same size."
        )
    return columns(shape.rows, shape.cols)


def _board_of(marks: list[str], shape: Shape) -> str:
    cells = [EMPTY if mark.strip() in BLANKS else mark.strip() for mark in marks]
    is_one_each = all(len(cell) == 1 for cell in cells)
    return write_board("".join(cells), shape.cols) if is_one_each else ",".join(marks)
