"""Looking up keys in constant tables, and telling NumPy's numbers from Python's."""

import functools
from typing import Any

from numba import types
from numba.extending import register_jitable

from solver.rules.compile.containers import whole
from solver.rules.compile.kinds import SIGNED, UINT64, NumpyInt, is_table, is_tuple, is_whole
from solver.rules.compile.primitive import Code, primitive, refusal


@primitive
def place_of(keys: Any, key: Any) -> Any:
    """Where a tuple of ints lies among the sorted rows of a table, or else their number."""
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
