"""Refuses code whose meaning would change because its tables are compiled as arrays.

To an array, `+` adds, `==` compares item by item, and `[0]` is false. A table can reach such an
operation by any road, so this looks at the types that numba has inferred, and not at the syntax.
"""

import operator
from collections.abc import Iterator, Mapping
from typing import Any

from numba import types
from numba.core import ir
from numba.core.compiler import CompilerBase, DefaultPassBuilder
from numba.core.compiler_machinery import AnalysisPass, register_pass
from numba.core.typed_passes import NopythonTypeInference

from solver.compile import intrinsics

_FOR_ANY_TABLE = (len, list, iter, enumerate, zip, intrinsics.entry_or)
_FOR_A_ROW_OF_NUMBERS = (min, max, sum, sorted, set)
_LIST_METHODS = ("append", "extend", "insert", "pop", "reverse", "copy")


class ChangedMeaningError(Exception):
    hint = (
        "A table, or a row of one, can only be indexed, looped over, searched with `in` or "
        "measured with len(). Do anything else with the rows of a table in __init__."
    )

    def __init__(self, line: int) -> None:
        super().__init__(line)
        self.line = line


class RulesCompiler(CompilerBase):
    def define_pipelines(self) -> list[Any]:
        passes = DefaultPassBuilder.define_nopython_pipeline(self.state)
        passes.add_pass_after(_KeepMeaning, NopythonTypeInference)
        passes.finalize()
        return [passes]


@register_pass(mutates_CFG=False, analysis_only=True)
class _KeepMeaning(AnalysisPass):
    _name = "solvox_keep_meaning"

    def __init__(self) -> None:
        super().__init__()

    def run_pass(self, state: Any) -> bool:
        for expression in _expressions(state.func_ir):
            if not _keeps_meaning(expression, state.typemap):
                raise ChangedMeaningError(expression.loc.line)
        return False


def _expressions(function: Any) -> Iterator[Any]:
    for block in function.blocks.values():
        values = (assignment.value for assignment in block.find_insts(ir.Assign))
        yield from (value for value in values if isinstance(value, ir.Expr))


def _keeps_meaning(expression: Any, type_of: Mapping[str, Any]) -> bool:
    operands = [type_of[variable.name] for variable in expression.list_vars()]
    tables = list(filter(_holds_table, operands))
    if not tables:
        return True
    match expression.op:
        case "binop" if expression.fn is operator.contains:
            return _is_row_of_numbers(type_of[expression.lhs.name]) and len(tables) == 1
        case "binop" if expression.fn in (operator.is_, operator.is_not):
            return types.none in operands
        case "binop" | "inplace_binop" | "unary":
            return False
        case "getattr":
            return isinstance(tables[0], types.List) and expression.attr in _LIST_METHODS
        case "call":
            return _may_take(type_of[expression.func.name], tables)
    return True


def _may_take(callee: Any, tables: list[Any]) -> bool:
    if isinstance(callee, types.Dispatcher | types.RecursiveCall | types.BoundFunction):
        return True  # a rule, which is checked in its turn, or one of the list methods
    function = getattr(callee, "typing_key", None)
    if function is intrinsics.place_of:
        return len(tables) == 1  # its own keys, and not the key to find
    if function in _FOR_A_ROW_OF_NUMBERS:
        return len(tables) == 1 and _is_row_of_numbers(tables[0])
    return function in _FOR_ANY_TABLE


def _is_row_of_numbers(kind: Any) -> bool:
    return isinstance(kind, types.Array) and kind.ndim == 1


def _holds_table(kind: Any) -> bool:
    """Frozen arrays are the only ones that are read-only."""
    if isinstance(kind, types.Array):
        return not kind.mutable
    if isinstance(kind, types.BaseTuple):
        return any(map(_holds_table, kind))
    if isinstance(kind, types.Optional):
        return _holds_table(kind.type)
    return isinstance(kind, types.List) and _holds_table(kind.dtype)
