"""The Python values that rules refer to, in the forms that numba can freeze into code."""

import enum
from types import FunctionType
from typing import Any

import numpy as np

from games.kit.game import Value
from solver.rules.compile.ragged import RaggedTable, ragged
from solver.rules.compile.tables_of_sets import TableOfSets
from solver.rules.compile.templates import UnsupportedError

_MOST_RAGGED_ROWS = 1000  # numba's limit on a tuple
_LONGEST_RECORD = 4  # a tuple such as (mask, WIN)
#: Their frozen forms could be indexed, so they are never put in a variable.
UNINDEXED = (dict, set, frozenset)
_COLLECTIONS = (tuple, list, range, set, frozenset, dict, bytes, bytearray, np.ndarray)


def is_data(value: Any) -> bool:
    """Whether compiled code can hold the value in a variable."""
    return is_scalar(value) or isinstance(value, _COLLECTIONS)


def is_scalar(value: Any) -> bool:
    """Other kinds of int, such as an IntFlag, may have operators of their own."""
    is_plain = type(value) in (int, bool, float, str, type(None))
    return is_plain or isinstance(value, enum.IntEnum | np.integer | np.bool_)


def is_wide(value: Any) -> bool:
    return isinstance(value, int | np.integer) and not -(1 << 63) <= int(value) < 1 << 63


def numpy_type(value: Any) -> str | None:
    """The name of the NumPy type of the numbers in a constant, if any has one."""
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
    """A scalar, a table, or a tuple of those. A dict gives its keys, as looping over it does."""
    if is_wide(value):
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
    """A variable can index a tuple only if this is the same for all its items."""
    if isinstance(held, tuple):
        return tuple(map(_layout, held))
    return type(held), getattr(held, "ndim", None), getattr(held, "depth", None)


def _is_redefined(collection: Any, method: str) -> bool:
    return isinstance(getattr(type(collection), method, None), FunctionType)


def signature(value: Any) -> bytes:
    """Bytes that differ whenever two frozen values or library functions do."""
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
