"""A part's columns, between NumPy and Arrow.

Arrays cross by their buffers. Arrow's own conversions import pandas, which takes longer than a
whole query.
"""

from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from games.kit.game import Value
from solver.model.rows import NO_REMOTENESS, NO_VALUE, Form, Rows

CHANCE_COLUMNS = ("win_numerator", "draw_numerator", "loss_numerator", "denominator")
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


def schema(form: Form) -> pa.Schema:
    """A column that may hold nulls is slower to write and to read, even if it has none."""
    return pa.schema(
        [
            pa.field("key", pa.int64(), nullable=False),
            pa.field("value", pa.dictionary(pa.int8(), pa.string()), nullable=form.chance),
            pa.field("remoteness", pa.int32(), nullable=form.chance or form.loops),
            *(pa.field(name, pa.int64(), nullable=False) for name in CHANCE_COLUMNS if form.chance),
        ]
    )


def to_arrow(rows: Rows, schema: pa.Schema) -> pa.Table:
    names = _array(rows.values - np.int8(1), null=NO_VALUE - 1)
    columns = [
        _array(rows.keys),
        pa.DictionaryArray.from_arrays(names, _VALUE_NAMES, safe=False),
        _array(rows.remoteness, null=NO_REMOTENESS),
        *(() if rows.chances is None else map(_array, rows.chances.T)),
    ]
    return pa.Table.from_arrays(columns, schema=schema)


def from_arrow(tier: int, table: pa.Table, chance: bool) -> Rows:
    """Raises ValueError, KeyError or IndexError if the table is not as format 1 says."""
    value = _whole(table, "value", pa.dictionary(pa.int32(), pa.string()))
    codes = np.array([*(_CODES[n] for n in value.dictionary.to_pylist()), NO_VALUE], np.int8)
    chances = [_numbers(_whole(table, n, pa.int64()), np.int64) for n in CHANCE_COLUMNS if chance]
    if chance and chances[-1].min() <= 0:
        raise ValueError("a denominator is not positive")
    return Rows(
        tier,
        _numbers(_whole(table, "key", pa.int64()), np.int64),
        codes.take(_numbers(value.indices, np.int32, null=len(codes) - 1 if chance else None)),
        _numbers(_whole(table, "remoteness", pa.int32()), np.int32, null=NO_REMOTENESS),
        np.stack(chances, axis=1) if chance else None,
    )


def select(rows: Rows, which: Any, tier: int | None = None) -> Rows:
    """The rows that a slice or an array of indices picks."""
    return Rows(
        rows.tier if tier is None else tier,
        rows.keys[which],
        rows.values[which],
        rows.remoteness[which],
        None if rows.chances is None else rows.chances[which],
    )


def blank(tier: int, count: int, chance: bool) -> Rows:
    """Rows to be filled in."""
    return Rows(
        tier,
        np.zeros(count, np.int64),
        np.full(count, NO_VALUE, np.int8),
        np.full(count, NO_REMOTENESS, np.int32),
        np.zeros((count, len(CHANCE_COLUMNS)), np.int64) if chance else None,
    )


def arrays(rows: Rows) -> list[NDArray[Any]]:
    plain: list[NDArray[Any]] = [rows.keys, rows.values, rows.remoteness]
    return plain if rows.chances is None else [*plain, rows.chances]


def fill(target: Rows, where: Any, source: Rows) -> None:
    for to, column in zip(arrays(target), arrays(source), strict=True):
        to[where] = column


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
