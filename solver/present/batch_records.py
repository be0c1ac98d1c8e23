"""The rows of a batch in JSON or Parquet, as solvox's own commands write them."""

import json
import re
import shutil
import tempfile
from collections.abc import Callable, Iterator
from typing import Any

from games.kit.errors import UsageError, quoted

PARQUET = b"PAR1"
_JSON = re.compile(r'\s*(\[\s*("|\]\s*$)|\[?\s*\{.*"position"\s*:)', re.DOTALL | re.IGNORECASE)
_VALUE_START = re.compile(r"[^\s,\[\]]")
_LONGEST_VALUE = 16 << 20


def is_json(start: str) -> bool:
    return _JSON.match(start) is not None


def json_records(blocks: Iterator[str]) -> Iterator[dict[str, Any]]:
    """From a list, one object, or an object on each line. A bare text is a position."""
    decoder, text, at = json.JSONDecoder(), "", 0
    while True:
        at = found.start() if (found := _VALUE_START.search(text, at)) else len(text)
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


def parquet_records(rest: Any, is_wanted: Callable[[str], bool]) -> Iterator[dict[str, Any]]:
    """From a file whose signature has been read. It is copied, since a pipe cannot seek."""
    import pyarrow as pa
    import pyarrow.parquet as pq

    with tempfile.TemporaryFile() as copy:
        copy.write(PARQUET)
        shutil.copyfileobj(rest, copy)
        try:
            file = pq.ParquetFile(copy)
            names = file.schema_arrow.names
            if not any(name.lower() == "position" for name in names):
                raise UsageError(
                    f"The batch has no column named position, only {quoted(', '.join(names), 200)}."
                    " `solvox export` writes a table with one."
                )
            for batch in file.iter_batches(columns=list(filter(is_wanted, names))):
                yield from batch.to_pylist()
        except (pa.ArrowException, OSError) as error:
            raise UsageError(f"The batch is a damaged Parquet file: {error}") from None
