"""The rows of a batch in JSON or Parquet, as solvox's own commands write them."""

import functools
import itertools
import json
import re
import shutil
import tempfile
from collections.abc import Iterator
from typing import Any

from games.kit.errors import UsageError, quoted
from games.text.pasted import Shape
from games.text.position import Notice
from solver.present.batch_columns import NO_POSITION, BatchRow, columns_of

PARQUET = b"PAR1"
_FENCE = r"```\w*\s"  # around text that was pasted from Markdown
_JSON = re.compile(
    rf"\s*({_FENCE}\s*)?" r'(\[\s*("|\][\s`]*$)|\[?\s*\{.*"(positions?|board|moves|a1)"\s*:)',
    re.DOTALL | re.IGNORECASE,
)
_BETWEEN_VALUES = re.compile(rf"(?:[\s,\[\]]|{_FENCE})*+")
_LONGEST_VALUE = 16 << 20


def is_json(start: str) -> bool:
    return _JSON.match(start) is not None


def entries_in_json(
    blocks: Iterator[str], shape: Shape | None, notice: Notice
) -> Iterator[BatchRow]:
    columns_by_keys = functools.lru_cache(lambda keys: columns_of(list(keys), shape))
    for record in _json_records(blocks):
        if columns := columns_by_keys(tuple(record)):
            values = list(record.values())
            yield columns.entry({n: _text(values[n]) for n in columns.used}, notice)
        else:
            yield BatchRow("", error=NO_POSITION)


def _json_records(blocks: Iterator[str]) -> Iterator[dict[str, Any]]:
    """From a list, one object, or an object on each line. A bare text is a position."""
    decoder, text, at = json.JSONDecoder(), "", 0
    blocks = itertools.chain(blocks, ["\n"])  # which ends a last fence
    while True:
        at = gap.end() if (gap := _BETWEEN_VALUES.match(text, at)) else at
        try:
            value, at = decoder.raw_decode(text, at)
        except (ValueError, RecursionError):
            block = next(blocks, None)
            if block is None and at == len(text):
                return
            if block is None or len(text) - at > _LONGEST_VALUE:
                raise UsageError(f"The batch's JSON is broken at {quoted(text[at:])}.") from None
            text, at = text[at:] + block, 0
        else:
            yield value if isinstance(value, dict) else {"position": value}


def entries_in_parquet(rest: Any, shape: Shape | None, notice: Notice) -> Iterator[BatchRow]:
    """From a file whose signature has been read. It is copied, since a pipe cannot seek."""
    import pyarrow as pa
    import pyarrow.parquet as pq

    with tempfile.TemporaryFile() as copy:
        copy.write(PARQUET)
        shutil.copyfileobj(rest, copy)
        try:
            file = pq.ParquetFile(copy)
            names = file.schema_arrow.names
            columns = columns_of(names, shape)
            if columns is None:
                raise UsageError(
                    f"The batch has no column named position, only {quoted(', '.join(names), 200)}."
                    " `solvox export` writes a table with one."
                )
            used = {n: names[n] for n in columns.used}
            for batch in file.iter_batches(columns=list(used.values())):
                for row in batch.to_pylist():
                    yield columns.entry({n: _text(row[name]) for n, name in used.items()}, notice)
        except (pa.ArrowException, OSError) as error:
            raise UsageError(f"The batch is a damaged Parquet file: {error}") from None


def _text(value: object) -> str:
    return "" if value is None else str(value)
