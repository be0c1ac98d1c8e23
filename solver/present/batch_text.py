"""The positions in the lines of a batch: under a header, one to a line, or drawn as boards."""

import csv
import itertools
from collections import deque
from collections.abc import Iterator

from games.kit.errors import PositionError, UsageError, quoted
from games.kit.game import Game
from games.kit.limits import TEXT_LENGTH
from games.loading.user_file import users_code
from games.text.pasted import Shape, without_remarks
from games.text.position import Notice
from games.text.reading import read_position
from solver.present.batch_columns import (
    HEADINGS,
    LAST_RESORTS,
    NO_POSITION,
    BatchRow,
    Columns,
    columns_of,
    heading_in,
)
from solver.present.text_lines import TOO_LONG

_DELIMITERS = ",;\t"
_LINES_SEARCHED = 100  # for the header
_LINES_IN_CELL = 64
_NO_HEADER = "This row has several columns, and no header says which to read. Name one position."


def entries_in_lines(
    lines: Iterator[str], game: Game, shape: Shape | None, notice: Notice
) -> Iterator[BatchRow]:
    head = list(itertools.islice(lines, _LINES_SEARCHED))
    if header := _header_among(head, shape):
        number, delimiter, columns = header
        _require_no_position(head[:number], game)
        rows = itertools.chain(head[number + 1 :], lines)
        return _under_header(rows, delimiter, columns, notice)
    lines = itertools.chain(head, lines)
    texts = _drawings_joined(lines, game, shape) if shape else lines
    return (_without_header(text, game, shape) for text in texts)


def _header_among(lines: list[str], shape: Shape | None) -> tuple[int, str, Columns] | None:
    """Its line's number, its delimiter and its columns. A word such as Moves may be a title."""
    last_resort = None
    for number, line in enumerate(lines):
        found = [
            (number, delimiter, columns)
            for delimiter in _DELIMITERS
            if (columns := columns_of(_split(line, delimiter), shape))
        ]
        header = max(found, key=lambda each: len(each[2].names), default=None)
        if header and header[2].heading not in LAST_RESORTS:
            return header
        last_resort = last_resort or header
    return last_resort


def _split(line: str, delimiter: str) -> list[str]:
    return next(csv.reader([line.replace("\0", " ")], delimiter=delimiter, skipinitialspace=True))


def _require_no_position(titles: list[str], game: Game) -> None:
    """Lines above the header are skipped, which must never lose a position."""
    for line in titles:
        if is_position(line.strip(_DELIMITERS), game):
            raise UsageError(
                f"The batch has a position, {quoted(line)}, above its header. "
                "Move the header to the top."
            )


def _under_header(
    lines: Iterator[str], delimiter: str, columns: Columns, notice: Notice
) -> Iterator[BatchRow]:
    for row in _records(lines, delimiter):
        width, first = len(columns.names), columns.board[0]
        text = row[first] if first < len(row) else ""
        has_more = len(row) > width and any(map(str.strip, row[width:]))
        if heading_in(text) in (*HEADINGS, columns.heading):  # files joined, each with its header
            columns = columns_of(row, columns.shape) or columns
        elif sum(map(len, row)) + len(row) - 1 > TEXT_LENGTH:
            yield BatchRow(text, error=TOO_LONG)
        elif len(row) < width and len(row) <= max(columns.board):
            yield BatchRow("", error=NO_POSITION)
        elif has_more and width > 1:
            yield BatchRow(text, error="This row has more columns than the header.")
        elif has_more and width == 1:  # a position may hold commas of its own
            yield columns.entry([delimiter.join(row)], notice)
        else:
            row[first] = text.rstrip(_DELIMITERS)
            yield columns.entry(row + [""] * (width - len(row)), notice)


def _records(lines: Iterator[str], delimiter: str) -> Iterator[list[str]]:
    """A quoted cell may run over lines, but a stray quote must not swallow the rows after it."""
    ahead: deque[str] = deque()
    while line := ahead.popleft() if ahead else next(lines, None):
        if '"' not in line or len(line) > TEXT_LENGTH:
            yield line.split(delimiter)
            continue
        ahead.extend(itertools.islice(lines, _LINES_IN_CELL - len(ahead)))
        text = (f"{each}\n" for each in itertools.chain([line], ahead))
        reader = csv.reader(text, delimiter=delimiter, skipinitialspace=True, strict=True)
        try:
            yield next(reader)
        except csv.Error:
            yield [cell.strip(' "') for cell in _split(line, delimiter)]
        else:
            for _ in range(reader.line_num - 1):
                ahead.popleft()


def _drawings_joined(lines: Iterator[str], game: Game, shape: Shape) -> Iterator[str]:
    """Makes one text of the lines of each board that solvox drew."""
    headings, drawing = shape.headings, list[str]()
    for line in lines:
        is_heading = line.split() == headings
        if drawing and (is_heading or not _goes_on(drawing, line, game, shape)):
            yield "\n".join(drawing)
            drawing = []
        if drawing or is_heading:
            drawing.append(line)
        else:
            yield line
    if drawing:
        yield "\n".join(drawing)


def _goes_on(drawing: list[str], line: str, game: Game, shape: Shape) -> bool:
    """The rows may be followed by the rest of the position's text, and by remarks."""
    if len(drawing) <= shape.rows or not without_remarks(f"\n{line}")[0].strip():
        return True
    return (
        len(drawing) == shape.rows + 1
        and not is_position(line, game)
        and is_position("\n".join([*drawing, line]), game)
    )


def _without_header(line: str, game: Game, shape: Shape | None) -> BatchRow:
    if len(line) > TEXT_LENGTH:
        return BatchRow(line, error=TOO_LONG)
    if not any(delimiter in line for delimiter in _DELIMITERS) or is_position(line, game):
        return BatchRow(line)
    cells = max((_split(line, delimiter) for delimiter in _DELIMITERS), key=len)
    filled = [cell for cell in cells if cell.strip()]
    if len(filled) == 1:
        return BatchRow(filled[0])
    if len(filled) == 2:  # the second may be the player to move, or a record's score
        if not is_position(filled[0], game):
            if filled[1].strip().lstrip("+-").isdigit():
                return BatchRow(filled[0])
        elif is_position(" ".join(filled), game):
            return BatchRow(" ".join(filled))
    if shape and len(filled) >= shape.rows * shape.cols:
        return BatchRow(line)  # a column for each cell, whose own fault says more
    return BatchRow(line, error=_NO_HEADER)


def is_position(text: str, game: Game) -> bool:
    try:
        with users_code():
            read_position(game, text)
    except PositionError:
        return False
    return True
