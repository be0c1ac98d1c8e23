"""Tables that hold sets. Compiled code keeps a set as an array, but must not index it."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numba import types
from numba.core.imputils import lower_constant
from numba.extending import lower_cast, models, register_model, typeof_impl

from solver.rules.compile.primitive import refusal

_SETS = (set, frozenset)


@dataclass(frozen=True)
class TableOfSets:
    array: Any
    #: The numbers of dimensions at which the array, or a row of it, stands for a set.
    set_ndims: tuple[int, ...]


def with_sets_marked(table: Any, frozen: Any) -> Any:
    """The frozen form of a table, with a `TableOfSets` for each array that needs one."""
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


class _Kind(types.Array):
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
        return _Kind(array, ndims) if ndims else array


register_model(_Kind)(models.ArrayModel)


def stands_for_set(kind: Any) -> bool:
    return isinstance(kind, _Kind) and kind.ndim in kind.set_ndims


@typeof_impl.register(TableOfSets)
def _kind_of(table: TableOfSets, context: Any) -> _Kind:
    return _Kind(typeof_impl(table.array, context).copy(readonly=True), table.set_ndims)


@lower_constant(_Kind)
def _constant(context: Any, builder: Any, kind: _Kind, table: TableOfSets) -> Any:
    return context.make_constant_array(builder, kind, table.array)


@lower_cast(_Kind, types.Array)
def _mixed(context: Any, builder: Any, source: _Kind, target: Any, table: Any) -> Any:
    """Numba would forget which rows are sets."""
    if getattr(target, "set_ndims", None) != source.set_ndims:
        raise refusal("keep a table's set, and a row of another kind, in one variable")
    return table
