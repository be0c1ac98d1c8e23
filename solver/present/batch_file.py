"""The positions in a batch file, however a person or a spreadsheet saved it."""

import contextlib
import csv
import itertools
import os
import re
from collections import deque
from collections.abc import Iterator
from typing import Any, NamedTuple

from games.kit.errors import PositionError, UsageError, quoted
from games.kit.game import Game
from games.kit.limits import TEXT_LENGTH
from games.kit.notation import tidy
from games.loading.user_file import users_code
from games.text.pasted import Shape, shape_of
from games.text.position import Notice
from games.text.reading import read_position
from solver.present.batch_boards import board_of, cell_columns, drawings_joined
from solver.present.batch_records import PARQUET, is_json, json_records, parquet_records
from solver.present.text_lines import TOO_LONG, lines_of, text_blocks

_DELIMITERS = ",;\t"
_HEADERS = ("position", "positions")
_MOVER_HEADERS = ("tomove", "sidetomove", "playertomove", "mover")
_VAGUE_HEADERS = ("turn", "player", "side")  # the mover, or a count, a name or a size
_LINES_SEARCHED = 100  # for the header
_LINES_IN_CELL = 64
_NO_HEADER = "This row has several columns, and no header says which to read. Name one `position`."
_NO_POSITION = "This row has no position."


class Entry(NamedTuple):
    """A position as a row gives it, or the row's fault."""

    text: str
    to_move: str = ""  # from a column of its own
    error: str = ""


class _Header(NamedTuple):
    delimiter: str
    names: list[str]
    columns: list[int]  # the position's, or else one for each cell
    mover_column: int | None


def require_readable(path: str | os.PathLike[str]) -> None:
    """It opens nothing, as the path may be a pipe that can be read only once."""
    with _reading(path):
        os.stat(path)


def positions_in(source: Any, game: Game, notice: Notice) -> Iterator[Entry]:
    """From a path, or a file that is open in binary mode."""
    is_path = isinstance(source, str | os.PathLike)
    name = source if is_path else getattr(source, "name", source)
    with _reading(name), contextlib.ExitStack() as stack:
        if is_path:
            source = stack.enter_context(open(source, "rb"))
        start = source.read(4)
        if start == PARQUET:
            yield from map(_of_record, parquet_records(source, _is_wanted))
            return
        blocks = text_blocks(source, start)
        first = next(blocks)
        blocks = itertools.chain([first], blocks)
        if is_json(first) and not _is_position(first.strip().partition("\n")[0], game):
            yield from map(_of_record, json_records(blocks))
        else:
            yield from _in_lines(lines_of(blocks), game, notice)


def _in_lines(lines: Iterator[str], game: Game, notice: Notice) -> Iterator[Entry]:
    with users_code():
        shape = shape_of(game)
    head = list(itertools.islice(lines, _LINES_SEARCHED))
    for number, line in enumerate(head):
        if header := _header_in(line, shape):
            _require_no_position(head[:number], game)
            rows = itertools.chain(head[number + 1 :], lines)
            yield from _column(rows, header, shape, notice)
            return
    for line in drawings_joined(itertools.chain(head, lines), shape):
        yield _without_header(line, game)


def _is_mover_heading(name: str) -> bool:
    return re.sub("[-_ .]", "", name.lower()) in _MOVER_HEADERS


def _is_wanted(name: str) -> bool:
    return name.lower() == "position" or _is_mover_heading(name)


def _of_record(record: dict[str, Any]) -> Entry:
    cells = {name.lower(): cell for name, cell in record.items() if cell is not None}
    if "position" not in cells:
        return Entry("", error=_NO_POSITION)
    movers = [cell for name, cell in cells.items() if _is_mover_heading(name)]
    return Entry(str(cells["position"]), " ".join(map(str, movers)))


@contextlib.contextmanager
def _reading(name: object) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise UsageError(f"Cannot read the file {quoted(name, 300)}: {error.strerror}.") from None


def _split(line: str, delimiter: str) -> list[str]:
    return next(csv.reader([line.replace("\0", " ")], delimiter=delimiter, skipinitialspace=True))


def _header_in(line: str, shape: Shape | None) -> _Header | None:
    found = (_header_of(_split(line, delimiter), delimiter, shape) for delimiter in _DELIMITERS)
    return max(filter(None, found), key=lambda header: len(header.names), default=None)


def _header_of(cells: list[str], delimiter: str, shape: Shape | None) -> _Header | None:
    names = [tidy(cell).lower().lstrip("# ") for cell in cells]
    heading = next((heading for heading in _HEADERS if heading in names), None)
    columns = [names.index(heading)] if heading else shape and cell_columns(names, shape)
    if not columns:
        return None
    movers = [i for i, name in enumerate(names) if _is_mover_heading(name)]
    if heading and names.count(heading) > 1:
        raise UsageError(f"The batch has two columns named {heading}. Rename one.")
    if len(movers) > 1:
        raise UsageError("The batch has two columns that name the player to move. Rename one.")
    return _Header(delimiter, names, columns, movers[0] if movers else None)


def _require_no_position(titles: list[str], game: Game) -> None:
    """Lines above the header are skipped, which must never lose a position."""
    for line in titles:
        if _is_position(line.strip(_DELIMITERS), game):
            raise UsageError(
                f"The batch has a position, {quoted(line)}, above its header. "
                "Move the header to the top."
            )


def _column(
    lines: Iterator[str], header: _Header, shape: Shape | None, notice: Notice
) -> Iterator[Entry]:
    for cells in _records(lines, header.delimiter):
        parts, width = [_cell(cells, column) for column in header.columns], len(header.names)
        text = board_of(parts, shape) if shape and len(parts) > 1 else parts[0]
        if tidy(text).lower() in _HEADERS:  # files were joined, each with its header
            header = _header_of(cells, header.delimiter, shape) or header
        elif sum(map(len, cells)) + len(cells) - 1 > TEXT_LENGTH:
            yield Entry(text, error=TOO_LONG)
        elif not text.strip() or len(cells) <= max(header.columns):
            yield Entry("", error=_NO_POSITION)
        elif width > 1 and any(map(str.strip, cells[width:])):
            yield Entry(text, error="This row has more columns than the header.")
        elif width == 1 and any(map(str.strip, cells[1:])):
            yield Entry(header.delimiter.join(cells))  # a position may hold commas of its own
        elif header.mover_column is not None:
            yield Entry(text.rstrip(_DELIMITERS), _cell(cells, header.mover_column))
        else:
            for name, cell in zip(header.names, cells, strict=False):
                if name in _VAGUE_HEADERS and tidy(cell).upper() in ("X", "O"):
                    notice(f"The column {name} is ignored. If it says who moves, name it to_move.")
            yield Entry(text.rstrip(_DELIMITERS))


def _cell(cells: list[str], column: int) -> str:
    return cells[column] if column < len(cells) else ""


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


def _without_header(line: str, game: Game) -> Entry:
    if len(line) > TEXT_LENGTH:
        return Entry(line, error=TOO_LONG)
    if not any(delimiter in line for delimiter in _DELIMITERS) or _is_position(line, game):
        return Entry(line)
    cells = max((_split(line, delimiter) for delimiter in _DELIMITERS), key=len)
    filled = [cell for cell in cells if cell.strip()]
    if len(filled) == 1:
        return Entry(filled[0])
    if len(filled) == 2:  # the second may be the player to move, or a record's score
        if not _is_position(filled[0], game):
            if filled[1].strip().lstrip("+-").isdigit():
                return Entry(filled[0])
        elif _is_position(" ".join(filled), game):
            return Entry(" ".join(filled))
    shape = shape_of(game)
    if shape and len(filled) >= shape.rows * shape.cols:
        return Entry(line)  # a column for each cell, whose own fault says more
    return Entry(line, error=_NO_HEADER)


def _is_position(text: str, game: Game) -> bool:
    try:
        with users_code():
            read_position(game, text)
    except PositionError:
        return False
    return True
