"""A part's columns: what they hold, and how Arrow's arrays become NumPy's.

Arrays cross by their buffers. Arrow's own conversions import pandas, which takes longer than a
whole query.
"""

from enum import IntEnum
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from games.kit.game import Value
from solver.rows import NO_REMOTENESS, NO_VALUE, Rows
from solver.values.base import Valuation

_CODES = {str(value): int(value) for value in Value}


class Encoding(IntEnum):
    """Numbered as in Parquet."""

    #: For required int64 that is never negative and mostly ascends. Only these get statistics.
    DELTA = 5
    DICTIONARY = 8


class Column(NamedTuple):
    """All that the writer knows of a column."""

    name: str
    dtype: str  # NumPy's name for it
    encoding: Encoding = Encoding.DICTIONARY
    #: The number that stands for a null, which is below any other. A required column refuses it.
    null: int | None = None
    nullable: bool = False
    #: If the column is stored as text, each number with its text.
    labels: tuple[tuple[int, str], ...] = ()


class Schema(NamedTuple):
    """What a game's rows can hold."""

    valuation: Valuation
    loops: bool  # and so draws that have no remoteness


def columns_of(schema: Schema) -> list[Column]:
    """A column that may hold nulls is slower to write and to read, even if it has none."""
    valuation, may_be_open = schema.valuation, not schema.valuation.is_forced
    labels = tuple((code, name) for name, code in _CODES.items())
    return [
        Column("key", "int64", Encoding.DELTA),
        Column("value", "int8", null=NO_VALUE, nullable=may_be_open, labels=labels),
        Column("remoteness", "int32", null=NO_REMOTENESS, nullable=may_be_open or schema.loops),
        *(Column(name, np.dtype(valuation.dtype).name) for name in valuation.columns),
    ]


def from_arrow(tier: int, table: pa.Table, valuation: Valuation) -> Rows:
    """Raises ValueError, KeyError or IndexError if the table is not as its format says."""
    value = _whole(table, "value", pa.dictionary(pa.int32(), pa.string()))
    codes = np.array([*(_CODES[n] for n in value.dictionary.to_pylist()), NO_VALUE], np.int8)
    details = None
    if valuation.columns:
        stored = (_whole(table, n, pa.from_numpy_dtype(valuation.dtype)) for n in valuation.columns)
        details = np.stack([_numbers(each, valuation.dtype) for each in stored], axis=1)
        valuation.require_valid(details)
    no_value = None if valuation.is_forced else len(codes) - 1
    return Rows(
        tier,
        _numbers(_whole(table, "key", pa.int64()), np.int64),
        codes.take(_numbers(value.indices, np.int32, null=no_value)),
        _numbers(_whole(table, "remoteness", pa.int32()), np.int32, null=NO_REMOTENESS),
        details,
    )


def _whole(table: pa.Table, name: str, kind: pa.DataType) -> pa.Array:
    column = table.column(name)
    if column.type != kind:
        raise ValueError(f"the column {name} has the wrong type")
    return column.chunk(0) if column.num_chunks == 1 else column.combine_chunks()


def _numbers(array: pa.Array, dtype: Any, null: int | None = None) -> NDArray[Any]:
    valid, data = array.buffers()
    span = slice(array.offset, array.offset + len(array))
    numbers = np.frombuffer(data, dtype, span.stop)[span]
    if not array.null_count:
        return numbers
    if null is None:
        raise ValueError("a null where none may be")
    is_valid = np.unpackbits(np.frombuffer(valid, np.uint8), bitorder="little")[span]
    return np.where(is_valid, numbers, dtype(null))
