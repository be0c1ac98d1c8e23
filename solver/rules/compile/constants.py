"""Freezes the Python values that rules refer to into forms that numba can hold.

A collection of constants is called a table. Most become arrays of int64. Those whose rows differ in
length, and those that hold sets, need kinds of their own.
"""

import enum
import functools
import operator
from dataclasses import dataclass
from types import FunctionType
from typing import Any

import numpy as np
from numba import types
from numba.core import cgutils
from numba.core.imputils import RefType, iternext_impl, lower_constant
from numba.extending import (
    lower_builtin,
    lower_cast,
    models,
    register_jitable,
    register_model,
    typeof_impl,
)

from games.kit.game import Value
from solver.rows import Ints
from solver.rules.compile.containers import whole
from solver.rules.compile.primitive import (
    ROW,
    SIGNED,
    UINT64,
    WORD,
    Code,
    NumpyInt,
    Ragged,
    RaggedIterator,
    is_table,
    is_tuple,
    is_whole,
    primitive,
    refusal,
)
from solver.rules.compile.templates import UnsupportedError

_MOST_RAGGED_ROWS = 1000  # numba's limit on a tuple
_LONGEST_RECORD = 4  # a tuple such as (mask, WIN)
#: Python cannot index these by place, but their frozen arrays could be, so no variable holds one.
UNINDEXED = (dict, set, frozenset)
_COLLECTIONS = (tuple, list, range, set, frozenset, dict, bytes, bytearray, np.ndarray)


def is_data(value: Any) -> bool:
    """Tells whether compiled code can hold the value in a variable."""
    return is_scalar(value) or isinstance(value, _COLLECTIONS)


def is_scalar(value: Any) -> bool:
    """Tells whether it is one plain value. An IntFlag is not, as it has operators of its own."""
    is_plain = type(value) in (int, bool, float, str, type(None))
    return is_plain or isinstance(value, enum.IntEnum | np.integer | np.bool_)


def passes_a_word(value: Any) -> bool:
    return isinstance(value, int | np.integer) and not -(1 << 63) <= int(value) < 1 << 63


def numpy_type(value: Any) -> str | None:
    """Returns the name of the NumPy type of the numbers in a constant, if any has one."""
    names = _numpy_types(value)
    if len(names) > 1:
        raise UnsupportedError("A table must not mix NumPy's types. Use tolist().")
    return names.pop() if names else None


def _numpy_types(value: Any) -> set[str]:
    if isinstance(value, np.ndarray | np.generic):
        return {value.dtype.name}
    if not isinstance(value, _COLLECTIONS):
        return set()
    return set().union(*(_numpy_types(item) for item in value if type(item) is not int))


def frozen(value: Any) -> Any:
    """Returns a scalar, a table, or a tuple of those. A dict gives its keys."""
    if passes_a_word(value):
        raise UnsupportedError(f"The number {value:#x} does not fit in a signed 64-bit int.")
    if is_scalar(value):
        is_plain = isinstance(value, Value) or not isinstance(value, enum.IntEnum | np.generic)
        return value if is_plain else int(value)
    if isinstance(value, np.ndarray):
        if type(value) is not np.ndarray or value.dtype.kind not in "iub" or not value.ndim:
            raise UnsupportedError("A NumPy array must hold ints or bools.")
        frozen(value.max(initial=0))
        return np.array(value, np.int64, order="C")
    if not isinstance(value, _COLLECTIONS):
        raise UnsupportedError(
            f"Compiled rules cannot hold a {type(value).__name__} in a variable or a list. "
            "Use ints, or tuples of ints."
        )
    if any(_is_redefined(value, name) for name in ("__getitem__", "__iter__", "__contains__")):
        raise UnsupportedError(f"Use a plain list or dict in place of a {type(value).__name__}.")
    if any(isinstance(item, dict) for item in value):
        raise UnsupportedError("A table must not hold dicts. Use one dict, with tuples for keys.")
    items = [frozen(item) for item in value]
    for row, held in zip(value, items, strict=True):
        if isinstance(row, set | frozenset) and isinstance(held, tuple):  # which could be indexed
            raise UnsupportedError("A set in a table must hold ints, or tuples of as many ints.")
    results = [isinstance(item, Value) for item in items]
    is_record = isinstance(value, tuple) and len(items) <= _LONGEST_RECORD
    if any(results) and (is_record or all(results)) and len(items) <= _MOST_RAGGED_ROWS:
        return tuple(items)  # an array would turn WIN into a bare 3
    if all(isinstance(item, int) for item in items):
        return np.array(items, np.int64)
    if all(isinstance(item, np.ndarray) and item.shape == items[0].shape for item in items):
        return np.stack(items)
    is_long = len(items) > _MOST_RAGGED_ROWS
    if (is_long or len(set(map(_layout, items))) > 1) and (table := ragged(value)):
        return table
    if is_long:
        raise UnsupportedError(
            f"A table of more than {_MOST_RAGGED_ROWS} rows must hold ints, in lists or tuples."
        )
    return tuple(items)


def _layout(held: Any) -> Any:
    """Returns what all of a tuple's items must share for a variable to index it."""
    if isinstance(held, tuple):
        return tuple(map(_layout, held))
    return type(held), getattr(held, "ndim", None), getattr(held, "depth", None)


def _is_redefined(collection: Any, method: str) -> bool:
    return isinstance(getattr(type(collection), method, None), FunctionType)


def signature(value: Any) -> bytes:
    """Returns bytes that differ whenever two frozen values or library functions do."""
    if isinstance(value, np.ndarray):
        return f"{value.dtype}{value.shape}".encode() + value.tobytes()
    if isinstance(value, RaggedTable):
        return f"ragged{value.depth, value.length}".encode() + signature(value.words)
    if isinstance(value, TableOfSets):
        return f"sets{value.set_ndims}".encode() + signature(value.array)
    if isinstance(value, tuple):
        return b"(" + b",".join(map(signature, value)) + b")"
    if is_scalar(value):
        return repr(value).encode()
    name = getattr(value, "__qualname__", None) or getattr(value, "__name__", None) or repr(value)
    fields = getattr(value, "_fields", ""), getattr(value, "_field_defaults", "")  # a named tuple's
    return f"{getattr(value, '__module__', '')}.{name}{fields}".encode()


# Ragged tables

_WORD_BYTES = 8


@dataclass(frozen=True)
class RaggedTable:
    """A table of ints whose rows differ in length at any depth, such as `rays[man][square]`.

    The whole table is one array of words. A row of ints lies in it as it is, and a row of rows as
    the first word and the length of each. So a lookup costs two loads for each index.
    """

    words: Ints
    length: int
    #: How many indexes reach an int.
    depth: int


def ragged(table: Any) -> RaggedTable | None:
    """Packs nested lists and tuples whose ints all lie at one depth, and returns None otherwise."""
    depth, level = 0, [table]
    while level and all(isinstance(row, list | tuple | range) for row in level):
        depth, level = depth + 1, [item for row in level for item in row]
    if depth < 2 or not all(map(_is_plain_int, level)):
        return None
    words: list[int] = []
    level = list(table)
    for item_words in [2] * (depth - 2) + [1]:
        first = len(words) + 2 * len(level)
        for row in level:
            words += first, len(row)
            first += item_words * len(row)
        level = [item for row in level for item in row]
    return RaggedTable(np.array([*words, *level], np.int64), len(table), depth)


def _is_plain_int(item: Any) -> bool:
    """Tells whether an array can hold it. One would turn WIN into a bare 3."""
    return isinstance(item, int) and not isinstance(item, Value)


@register_model(Ragged)
@register_model(RaggedIterator)
class _RaggedModel(models.StructModel):
    """Lays out a row of rows. An iterator's `next` points to the index that it has reached."""

    def __init__(self, manager: Any, kind: Any) -> None:
        pointer = types.CPointer(types.int64)
        members = [("words", pointer), ("first", types.int64), ("length", types.int64)]
        if isinstance(kind, RaggedIterator):
            members.append(("next", types.EphemeralPointer(types.int64)))
        super().__init__(manager, kind, members)


@typeof_impl.register(RaggedTable)
def _kind_of_ragged(table: RaggedTable, context: Any) -> Ragged:
    return Ragged(table.depth)


@lower_constant(Ragged)
def _ragged_constant(context: Any, builder: Any, kind: Ragged, table: RaggedTable) -> Any:
    array = context.make_constant_array(builder, ROW, table.words)
    rows = context.make_helper(builder, kind)
    rows.words = context.make_array(ROW)(context, builder, array).data
    rows.first, rows.length = WORD(0), WORD(table.length)
    return rows._getvalue()


def _row(context: Any, builder: Any, rows: Any, index: Any, kind: Any) -> Any:
    """Returns the row at an index that is known to be in range."""
    entry = builder.gep(rows.words, [builder.add(rows.first, builder.add(index, index))])
    first, length = builder.load(entry), builder.load(builder.gep(entry, [WORD(1)]))
    if isinstance(kind, Ragged):
        row = context.make_helper(builder, kind)
        row.words, row.first, row.length = rows.words, first, length
    else:
        row, size = context.make_array(kind)(context, builder), WORD(_WORD_BYTES)
        data = builder.gep(rows.words, [first])
        context.populate_array(
            row, data=data, shape=[length], strides=[size], itemsize=size, meminfo=None
        )
    return row._getvalue()


@lower_builtin(len, Ragged)
def _length(context: Any, builder: Any, call: Any, values: Any) -> Any:
    return context.make_helper(builder, call.args[0], values[0]).length


@lower_builtin(operator.getitem, Ragged, types.Integer)
def _item(context: Any, builder: Any, call: Any, values: Any) -> Any:
    rows, index = context.make_helper(builder, call.args[0], values[0]), values[1]
    index = builder.select(
        cgutils.is_neg_int(builder, index), builder.add(index, rows.length), index
    )
    with builder.if_then(builder.icmp_unsigned(">=", index, rows.length), likely=False):
        context.call_conv.return_user_exc(builder, IndexError)
    return _row(context, builder, rows, index, call.return_type)


@lower_builtin("getiter", Ragged)
def _iterator(context: Any, builder: Any, call: Any, values: Any) -> Any:
    rows = context.make_helper(builder, call.args[0], values[0])
    iterator = context.make_helper(builder, call.return_type)
    iterator.words, iterator.first, iterator.length = rows.words, rows.first, rows.length
    iterator.next = cgutils.alloca_once_value(builder, WORD(0))
    return iterator._getvalue()


@lower_builtin("iternext", RaggedIterator)
@iternext_impl(RefType.BORROWED)
def _next(context: Any, builder: Any, call: Any, values: Any, result: Any) -> None:
    iterator = context.make_helper(builder, call.args[0], values[0])
    index = builder.load(iterator.next)
    has_more = builder.icmp_signed("<", index, iterator.length)
    result.set_valid(has_more)
    with builder.if_then(has_more):
        result.yield_(_row(context, builder, iterator, index, call.args[0].yield_type))
        builder.store(builder.add(index, WORD(1)), iterator.next)


# Tables that hold sets

_SETS = (set, frozenset)


@dataclass(frozen=True)
class TableOfSets:
    """A table that holds sets. Each is kept as an array, but must not be indexed."""

    array: Any
    #: The numbers of dimensions at which the array, or a row of it, stands for a set.
    set_ndims: tuple[int, ...]


def with_sets_marked(table: Any, frozen: Any) -> Any:
    """Returns the frozen form of a table, with a `TableOfSets` for each array that needs one."""
    if isinstance(frozen, tuple):
        return tuple(map(with_sets_marked, table, frozen))
    if not isinstance(frozen, np.ndarray):
        return frozen
    ndims = tuple(frozen.ndim - depth for depth in range(frozen.ndim) if _has_set_at(table, depth))
    return TableOfSets(frozen, ndims) if ndims else frozen


def _has_set_at(table: Any, depth: int) -> bool:
    if not depth or isinstance(table, np.ndarray):
        return isinstance(table, _SETS)
    return any(_has_set_at(row, depth - 1) for row in table)


class _TableOfSetsKind(types.Array):
    def __init__(self, array: types.Array, set_ndims: tuple[int, ...]) -> None:
        self._array, self.set_ndims = array, set_ndims
        super().__init__(array.dtype, array.ndim, array.layout, True, f"{array} of sets{set_ndims}")

    @property
    def key(self) -> Any:
        return self._array, self.set_ndims

    @property
    def mangling_args(self) -> Any:
        return "TableOfSets", [self._array, *self.set_ndims]

    def copy(self, *changes: Any, **named: Any) -> types.Array:
        """Numba makes the kind of a row with this."""
        array = self._array.copy(*changes, **named)
        ndims = tuple(ndim for ndim in self.set_ndims if ndim <= array.ndim)
        return _TableOfSetsKind(array, ndims) if ndims else array


register_model(_TableOfSetsKind)(models.ArrayModel)


def stands_for_set(kind: Any) -> bool:
    return isinstance(kind, _TableOfSetsKind) and kind.ndim in kind.set_ndims


@typeof_impl.register(TableOfSets)
def _kind_of_sets(table: TableOfSets, context: Any) -> _TableOfSetsKind:
    return _TableOfSetsKind(typeof_impl(table.array, context).copy(readonly=True), table.set_ndims)


@lower_constant(_TableOfSetsKind)
def _sets_constant(context: Any, builder: Any, kind: _TableOfSetsKind, table: TableOfSets) -> Any:
    return context.make_constant_array(builder, kind, table.array)


@lower_cast(_TableOfSetsKind, types.Array)
def _mixed(context: Any, builder: Any, source: _TableOfSetsKind, target: Any, table: Any) -> Any:
    """Refuses a conversion in which numba would forget which rows are sets."""
    if getattr(target, "set_ndims", None) != source.set_ndims:
        raise refusal("keep a table's set, and a row of another kind, in one variable")
    return table


# Primitives


@primitive
def place_of(keys: Any, key: Any) -> Any:
    """Finds a tuple of ints among the sorted rows of a table, or else gives their number."""
    if not is_tuple(key) or not all(map(is_whole, key)):
        raise refusal("look up a key that is not an int or a tuple of ints")
    return _place_of


@register_jitable
def _place_of(flag: Any, keys: Any, given: Any) -> int:
    key = whole(flag, given)
    low, high = 0, len(keys) if len(key) == keys.shape[1] else 0
    while low < high:
        middle, column = (low + high) // 2, 0
        while column < len(key) and keys[middle, column] == key[column]:
            column += 1
        if column == len(key):
            return middle
        low, high = (middle + 1, high) if keys[middle, column] < key[column] else (low, middle)
    return len(keys)


def _from_numpy(number: NumpyInt, kind: Any) -> Any:
    """Marks the ints of a constant as NumPy's."""

    def marked(kind: Any) -> Any:
        if is_tuple(kind):
            return types.BaseTuple.from_types([marked(part) for part in kind])
        if is_table(kind):
            return kind.copy(dtype=number)
        return number if kind == types.int64 else kind

    return marked(kind), Code.keep


primitive(functools.partial(_from_numpy, NumpyInt(may_be_bool=True, clashes=SIGNED)), "from_bool")
for _bits in 8, 16, 32, 64:
    _signed = NumpyInt(-(1 << _bits - 1), (1 << _bits - 1) - 1, clashes=SIGNED)
    _unsigned = NumpyInt(0, (1 << min(_bits, 63)) - 1, clashes=UINT64 * (_bits == 64))
    primitive(functools.partial(_from_numpy, _signed), f"from_int{_bits}")
    primitive(functools.partial(_from_numpy, _unsigned), f"from_uint{_bits}")
