"""Tables of ints whose rows differ in length at any depth, such as `rays[man][square]`.

The whole table is one array of words. A row of ints lies in it as it is, and a row of rows as the
first word and the length of each. So a lookup costs two loads for each index.
"""

import operator
from dataclasses import dataclass
from typing import Any

import numpy as np
from numba import types
from numba.core import cgutils
from numba.core.imputils import RefType, iternext_impl, lower_constant
from numba.extending import lower_builtin, models, register_model, typeof_impl

from games.kit.game import Value
from solver.rows import Ints
from solver.rules.compile.kinds import ROW, WORD, Ragged, RaggedIterator

_WORD_BYTES = 8


@dataclass(frozen=True)
class RaggedTable:
    words: Ints
    length: int
    #: How many indexes reach an int.
    depth: int


def ragged(table: Any) -> RaggedTable | None:
    """None unless it is lists and tuples, with ints that all lie at one depth."""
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
    """An array would turn WIN into a bare 3, and NumPy's numbers into Python's."""
    return isinstance(item, int) and not isinstance(item, Value)


@register_model(Ragged)
@register_model(RaggedIterator)
class _Model(models.StructModel):
    """A row of rows. An iterator's `next` points to the index that it has reached."""

    def __init__(self, manager: Any, kind: Any) -> None:
        pointer = types.CPointer(types.int64)
        members = [("words", pointer), ("first", types.int64), ("length", types.int64)]
        if isinstance(kind, RaggedIterator):
            members.append(("next", types.EphemeralPointer(types.int64)))
        super().__init__(manager, kind, members)


@typeof_impl.register(RaggedTable)
def _kind_of(table: RaggedTable, context: Any) -> Ragged:
    return Ragged(table.depth)


@lower_constant(Ragged)
def _constant(context: Any, builder: Any, kind: Ragged, table: RaggedTable) -> Any:
    array = context.make_constant_array(builder, ROW, table.words)
    rows = context.make_helper(builder, kind)
    rows.words = context.make_array(ROW)(context, builder, array).data
    rows.first, rows.length = WORD(0), WORD(table.length)
    return rows._getvalue()


def _row(context: Any, builder: Any, rows: Any, index: Any, kind: Any) -> Any:
    """The row at an index that is known to be in range."""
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
