"""A strategy's columns, and its rows from however a person or a spreadsheet saved them."""

import contextlib
import csv
import itertools
from collections.abc import Iterator
from pathlib import Path
from typing import BinaryIO, NamedTuple

import pyarrow as pa
import pyarrow.parquet as pq

from games.kit.errors import TableError, UsageError, quoted
from games.kit.notation import tidy
from solver.present.destination import File
from solver.present.text_lines import lines_in

_DELIMITERS = ",;\t|"
_LINES_SEARCHED = 100  # for the header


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
    lines = _lines(stream)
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
        cells = _split(line, delimiter)
        cells += [""] * (len(header) - len(cells))
        row = Cells(*(cells[column].strip() for column in columns))
        if row.side.lower() == "side":  # files were joined, each with its header
            columns, header = _columns(cells), cells
            continue
        number += 1
        if any(map(str.strip, cells[len(header) :])):
            raise TableError(
                f"Row {number:,} of the strategy, {quoted(line)}, has more columns than the header."
            )
        yield row


def _lines(stream: BinaryIO) -> Iterator[str]:
    try:
        yield from lines_in(stream)
    except UsageError as error:
        raise UsageError(str(error).replace("batch", "strategy")) from None


def _split(line: str, delimiter: str) -> list[str]:
    """A line at a time, so that a stray quote cannot swallow the rows after it."""
    if '"' not in line:
        return line.split(delimiter)
    return next(csv.reader([line], delimiter=delimiter, skipinitialspace=True))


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
