"""The kinds of value that compiled rules hold, as numba types."""

from typing import Any

from llvmlite import ir
from numba import types
from numba.core.typeconv import Conversion
from numba.extending import lower_cast, models, register_model

LEAST, MOST = -(1 << 63), (1 << 63) - 1
SIGNED, UINT64 = 1, 2
WORD = ir.IntType(64)
ROW = types.Array(types.int64, 1, "C", readonly=True)


class NumpyInt(types.Type):
    """A whole number that may be a NumPy scalar, whose arithmetic is Python's only within a range.

    NumPy's bools differ too: to them, `+` is `or` and `~` is `not`.
    """

    def __init__(
        self, least: int = LEAST, most: int = MOST, may_be_bool: bool = False, clashes: int = 0
    ) -> None:
        self.least, self.most, self.may_be_bool = least, most, may_be_bool
        #: Whether it may be SIGNED, or UINT64. NumPy works the two together in floats.
        self.clashes = clashes
        super().__init__(f"NumpyInt({least}, {most}, {may_be_bool}, {clashes})")

    def unify(self, context: Any, other: Any) -> Any:
        if not isinstance(other, NumpyInt):
            return self if is_whole(other) else None
        least, most = max(self.least, other.least), min(self.most, other.most)
        may_be_bool = self.may_be_bool or other.may_be_bool
        return NumpyInt(least, most, may_be_bool, self.clashes | other.clashes)

    def can_convert_from(self, context: Any, other: Any) -> Any:
        return Conversion.safe if self.unify(context, other) == self else None


@register_model(NumpyInt)
class _NumpyIntModel(models.PrimitiveModel):
    def __init__(self, manager: Any, kind: Any) -> None:
        super().__init__(manager, kind, WORD)


@lower_cast(types.Integer, NumpyInt)
@lower_cast(types.Boolean, NumpyInt)
@lower_cast(types.IntEnumMember, NumpyInt)
@lower_cast(NumpyInt, NumpyInt)
def _widen(context: Any, builder: Any, source: Any, target: Any, value: Any) -> Any:
    return builder.zext(value, WORD)


class Ragged(types.Sequence):
    """A table whose rows differ in length, or a row of one that holds rows: see `ragged.py`."""

    def __init__(self, depth: int) -> None:
        self.dtype = Ragged(depth - 1) if depth > 2 else ROW
        super().__init__(f"Ragged({depth})")

    @property
    def iterator_type(self) -> "RaggedIterator":
        return RaggedIterator(f"iter({self})", self.dtype)


class RaggedIterator(types.SimpleIteratorType):
    pass


def unless_none(kind: Any) -> Any:
    """What a value that may be None is otherwise."""
    return kind.type if isinstance(kind, types.Optional) else kind


def is_whole(kind: Any) -> bool:
    """An int, a bool, or WIN, LOSS or DRAW."""
    return isinstance(kind, types.Integer | types.Boolean | types.IntEnumMember | NumpyInt)


def is_number(kind: Any) -> bool:
    """A variable that is given both ints and floats is held as a float: see `Code.real`."""
    return is_whole(kind) or kind == types.float64


def is_text(kind: Any) -> bool:
    return kind == types.unicode_type


def is_set(kind: Any) -> bool:
    return isinstance(kind, types.BaseNamedTuple) and kind.fields[:1] == ("solvox_set",)


def is_generator(kind: Any) -> bool:
    return isinstance(kind, types.BaseNamedTuple) and kind.fields[:1] == ("solvox_generator",)


def is_tuple(kind: Any) -> bool:
    return isinstance(kind, types.BaseTuple) and not is_set(kind) and not is_generator(kind)


def is_list(kind: Any) -> bool:
    return isinstance(kind, types.List)


def is_table(kind: Any) -> bool:
    """A constant collection, a row of one, or a local NumPy array."""
    return isinstance(kind, types.Array | Ragged)


def holds(kind: Any, wanted: type) -> bool:
    """Whether a kind, or any part of it, is of that class."""
    if isinstance(kind := unless_none(kind), types.BaseTuple):
        return any(holds(part, wanted) for part in kind)
    return holds(kind.dtype, wanted) if is_list(kind) else isinstance(kind, wanted)


def can_change(kind: Any) -> bool:
    if isinstance(kind := unless_none(kind), types.BaseTuple):  # a set and a generator hold lists
        return any(map(can_change, kind))
    return is_list(kind) or (is_table(kind) and kind.mutable)


def describe(kind: Any) -> str:
    """In the words of a game's author."""
    names = {
        "a NumPy number": isinstance(kind, NumpyInt),
        "an int": is_whole(kind),
        "a float": is_number(kind),
        "text": is_text(kind),
        "a set": is_set(kind),
        "a generator": is_generator(kind),
        "a tuple": is_tuple(kind),
        "a list": is_list(kind),
        "a table or a row of one": is_table(kind),
        "a range": isinstance(kind, types.RangeType),
        "None": isinstance(kind, types.NoneType | types.Optional),
    }
    return next((name for name, fits in names.items() if fits), "a value of this kind")
