"""A part's columns, between NumPy and Arrow.

Arrays cross by their buffers. Arrow's own conversions import pandas, which takes longer than a
whole query.
"""

from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from games.kit.game import Value
from solver.model.rows import NO_REMOTENESS, NO_VALUE, Rows
from solver.model.valuations.base import Valuation

_CODES = {str(value): int(value) for value in Value}
_VALUE_NAMES = pa.Array.from_buffers(
    pa.string(),
    len(_CODES),
    [
        None,
        pa.py_buffer(np.cumsum([0, *map(len, _CODES)], dtype=np.int32)),
        pa.py_buffer("".join(_CODES).encode()),
    ],
)


class Schema(NamedTuple):
    """What a game's rows can hold."""

    valuation: Valuation
    loops: bool  # and so draws that have no remoteness


def arrow_schema(schema: Schema) -> pa.Schema:
    """A column that may hold nulls is slower to write and to read, even if it has none."""
    valuation, loops = schema
    detail = pa.from_numpy_dtype(valuation.dtype)
    return pa.schema(
        [
            pa.field("key", pa.int64(), nullable=False),
            pa.field("value", pa.dictionary(pa.int8(), pa.string()), not valuation.is_forced),
            pa.field("remoteness", pa.int32(), nullable=loops or not valuation.is_forced),
            *(pa.field(name, detail, nullable=False) for name in valuation.columns),
        ]
    )


def to_arrow(rows: Rows, schema: pa.Schema) -> pa.Table:
    names = _array(rows.values - np.int8(1), null=NO_VALUE - 1)
    columns = [
        _array(rows.keys),
        pa.DictionaryArray.from_arrays(names, _VALUE_NAMES, safe=False),
        _array(rows.remoteness, null=NO_REMOTENESS),
        *(() if rows.details is None else map(_array, rows.details.T)),
    ]
    return pa.Table.from_arrays(columns, schema=schema)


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


def _array(numbers: NDArray[Any], null: int | None = None) -> pa.Array:
    numbers = np.ascontiguousarray(numbers)
    valid = None
    if null is not None and numbers.min() == null:
        valid = pa.py_buffer(np.packbits(numbers != null, bitorder="little"))
    kind = pa.from_numpy_dtype(numbers.dtype)
    return pa.Array.from_buffers(kind, len(numbers), [valid, pa.py_buffer(numbers)])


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
