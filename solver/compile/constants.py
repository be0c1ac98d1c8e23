"""The Python values that rules refer to, in the forms that numba can freeze into code."""

from typing import Any

import numpy as np

_MOST_RAGGED_ROWS = 1000  # numba's limit on a tuple
_COLLECTIONS = (tuple, list, range, set, frozenset, dict, bytes, bytearray, np.ndarray)


class UnsupportedError(Exception):
    """Something in the rules has no compiled form. The message is a hint for their author."""


def is_data(value: Any) -> bool:
    """Whether compiled code can hold the value in a variable."""
    return is_scalar(value) or isinstance(value, _COLLECTIONS)


def is_scalar(value: Any) -> bool:
    return value is None or isinstance(value, int | float | str | np.number | np.bool_)


def frozen(value: Any) -> Any:
    """A scalar, an array, or a tuple of those. A dict gives its keys, as looping over it does."""
    if isinstance(value, np.generic):
        value = value.item()
    if isinstance(value, int) and not isinstance(value, bool):
        if not -(1 << 63) <= value < 1 << 63:
            raise UnsupportedError(f"The number {value:#x} does not fit in a signed 64-bit int.")
        return int(value)
    if is_scalar(value):
        return value
    if isinstance(value, np.ndarray) and value.dtype.kind in "iubf":
        # Narrow and unsigned ints would wrap early, or turn into floats.
        return np.array(value, np.int64 if value.dtype.kind in "iu" else value.dtype, order="C")
    if not isinstance(value, _COLLECTIONS):
        raise UnsupportedError(
            f"Compiled rules cannot hold a {type(value).__name__} in a variable or a list. "
            "Use ints, or tuples of ints."
        )
    if any(isinstance(item, dict) for item in value):
        raise UnsupportedError("A table must not hold dicts. Use one dict, with tuples for keys.")
    items = [frozen(item) for item in value]
    if all(isinstance(item, int) for item in items):
        return np.array(items, np.int64)
    if all(isinstance(item, np.ndarray) and item.shape == items[0].shape for item in items):
        return np.stack(items)
    if len(items) > _MOST_RAGGED_ROWS:
        raise UnsupportedError(
            f"A table of more than {_MOST_RAGGED_ROWS} rows must hold ints, in rows of one length."
        )
    return tuple(items)


def signature(value: Any) -> bytes:
    """Bytes that differ whenever two frozen values or library functions do."""
    if isinstance(value, np.ndarray):
        return f"{value.dtype}{value.shape}".encode() + value.tobytes()
    if isinstance(value, tuple):
        return b"(" + b",".join(map(signature, value)) + b")"
    if is_scalar(value):
        return repr(value).encode()
    name = getattr(value, "__qualname__", None) or getattr(value, "__name__", None) or repr(value)
    fields = getattr(value, "_fields", ""), getattr(value, "_field_defaults", "")  # a named tuple's
    return f"{getattr(value, '__module__', '')}.{name}{fields}".encode()
