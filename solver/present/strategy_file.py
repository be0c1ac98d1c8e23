"""A strategy's columns, and its rows from however a person or a spreadsheet saved them."""

import contextlib
import csv
import itertools
import re
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import BinaryIO, NamedTuple

import pyarrow as pa
import pyarrow.parquet as pq

from games.kit.errors import TableError, UsageError, quoted
from games.kit.notation import tidy
from solver.present.destination import File
from solver.present.text_lines import lines_in

_DELIMITERS = ",;\t|"
_LINES_SEARCHED = 100  # for the header, or for the end of a cell
#: The quote that `csv_cell` puts inside a cell. Readers of positions ignore one at its start.
_FORMULA_GUARD = re.compile(r"(?<=[;\t\n])'(?=[ \"]*[-=+@])")


class Cells(NamedTuple):
    position: str
    move: str
    side: str
    value: str


SCHEMA = pa.schema(dict.fromkeys(Cells._fields, pa.string()))


@contextlib.contextmanager
def rows_in(file: File) -> Iterator[Iterator[Cells]]:
    """The format is told by the content."""
    try:
        stream = Path(file).expanduser().open("rb")
    except (OSError, TypeError, ValueError) as error:
        reason = getattr(error, "strerror", None) or error
        raise UsageError(f"Cannot read the file {quoted(file, 300)}: {reason}.") from None
    with stream:
        yield _parquet_rows(stream) if stream.peek(4)[:4] == b"PAR1" else _csv_rows(stream)


def _parquet_rows(stream: BinaryIO) -> Iterator[Cells]:
    try:
        source = pq.ParquetFile(stream)
        names = source.schema_arrow.names
        wanted = [names[column] for column in _columns(names)]
        for batch in source.iter_batches(columns=wanted, use_threads=False):
            texts = (batch[name].cast(pa.string()).fill_null("").to_pylist() for name in wanted)
            yield from map(Cells, *texts)
    except (pa.ArrowException, OSError) as error:
        raise TableError(f"The strategy's Parquet file is damaged ({error}).") from None


def _csv_rows(stream: BinaryIO) -> Iterator[Cells]:
    lines = lines_in(stream)
    if (first := next(lines, None)) is None:
        raise UsageError("The strategy's file is empty.")
    for line in itertools.chain([first], itertools.islice(lines, _LINES_SEARCHED)):
        header, delimiter = max(((_split(line, each), each) for each in _DELIMITERS), key=_fit)
        if _fit((header, delimiter)) > 1:
            break
    else:
        header, delimiter = [], ""
    columns = _columns(header)
    number = 0
    for line in lines:
        cells = _split(line, delimiter, _rest_of_cell(lines, number + 1))
        cells += [""] * (len(header) - len(cells))
        row = Cells(*(_FORMULA_GUARD.sub("", cells[column]).strip() for column in columns))
        if row.side.lower() == "side":  # files were joined, each with its header
            columns, header = _columns(cells), cells
            continue
        number += 1
        if any(map(str.strip, cells[len(header) :])):
            raise TableError(
                f"Row {number:,} of the strategy, {quoted(line)}, has more columns than the header."
            )
        yield row


def _split(line: str, delimiter: str, following: Iterable[str] = ()) -> list[str]:
    """A cell in quotes may go on in the following lines, as a user's own notation may."""
    if '"' not in line:
        return line.split(delimiter)
    lines = (f"{each}\n" for each in itertools.chain([line], following))
    try:
        return next(csv.reader(lines, delimiter=delimiter, skipinitialspace=True))
    except csv.Error as error:
        raise TableError(f"The strategy's line {quoted(line)} is not CSV ({error}).") from None


def _rest_of_cell(lines: Iterator[str], number: int) -> Iterator[str]:
    yield from itertools.islice(lines, _LINES_SEARCHED)
    raise TableError(f"Row {number:,} of the strategy opens a quote, and does not close it.")


def _headings(header: list[str]) -> list[str]:
    return [tidy(cell).lower().lstrip("# ") for cell in header]


def _fit(split: tuple[list[str], str]) -> int:
    return len(set(Cells._fields).intersection(_headings(split[0])))


def _columns(header: list[str]) -> list[int]:
    headings = _headings(header)
    for name in Cells._fields:
        if headings.count(name) != 1:
            fault = "two columns" if name in headings else "no column"
            raise UsageError(
                f"The strategy has {fault} named {name}. Its header must name position, move, "
                "side and value, once each."
            )
    return [headings.index(name) for name in Cells._fields]
