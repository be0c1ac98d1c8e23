"""Checks the kinds that numba has inferred, where translated rules use its own operations.

Operators and calls are primitives, which check their own operands. This covers the rest: what
may be indexed, changed, unpacked or asked for an attribute.
"""

from collections.abc import Mapping
from typing import Any

from numba import types
from numba.core import config, ir
from numba.core.compiler import CompilerBase, DefaultPassBuilder
from numba.core.compiler_machinery import AnalysisPass, FunctionPass, register_pass
from numba.core.interpreter import Interpreter
from numba.core.typed_passes import NopythonTypeInference
from numba.core.untyped_passes import TranslateByteCode

from solver.rules.compile.allowed import LIST_METHODS
from solver.rules.compile.kinds import (
    NumpyInt,
    describe,
    holds,
    is_list,
    is_table,
    is_text,
    is_tuple,
    unless_none,
)
from solver.rules.compile.primitive import refusal
from solver.rules.compile.steps import POINTS, STEP
from solver.rules.compile.tables_of_sets import stands_for_set


class RulesCompiler(CompilerBase):
    def define_pipelines(self) -> list[Any]:
        if config.BOUNDSCHECK == 0:
            config.BOUNDSCHECK = None  # or it overrules our option
        passes = DefaultPassBuilder.define_nopython_pipeline(self.state)
        passes.passes = [
            (_Translate if each is TranslateByteCode else each, name)
            for each, name in passes.passes
        ]
        passes.add_pass_after(_KeepMeaning, NopythonTypeInference)
        passes.finalize()
        return [passes]


class _Interpreter(Interpreter):
    def _remove_unused_temporaries(self) -> None:
        """Numba would also remove the value of `(name := value)`, which is used twice."""


@register_pass(mutates_CFG=True, analysis_only=False)
class _Translate(FunctionPass):
    _name = "solvox_translate_bytecode"

    def __init__(self) -> None:
        super().__init__()

    def run_pass(self, state: Any) -> bool:
        state.func_ir = _Interpreter(state.func_id).interpret(state.bc)
        return True


@register_pass(mutates_CFG=False, analysis_only=True)
class _KeepMeaning(AnalysisPass):
    _name = "solvox_keep_meaning"

    def __init__(self) -> None:
        super().__init__()

    def run_pass(self, state: Any) -> bool:
        for block in state.func_ir.blocks.values():
            for statement in block.body:
                if what := _unlisted(statement, state.typemap):
                    raise refusal(what, at=statement.loc)
        return False


def _unlisted(statement: Any, kinds: Mapping[str, Any]) -> str | None:
    def kind_of(variable: Any) -> Any:
        return types.unliteral(unless_none(kinds[variable.name]))

    if isinstance(statement, ir.SetItem | ir.StaticSetItem | ir.DelItem):
        kind = kind_of(statement.target)
        if not is_list(kind) and not getattr(kind, "mutable", False):
            return f"change {describe(kind)}"
        if not isinstance(statement, ir.DelItem) and holds(kind_of(statement.value), types.Float):
            return "keep a float in a list"
    if not isinstance(statement, ir.Assign) or not isinstance(statement.value, ir.Expr):
        return None
    part = statement.value
    if part.op in ("getitem", "static_getitem", "exhaust_iter"):
        kind = kind_of(part.value)
        if part.op != "exhaust_iter" and stands_for_set(kind):
            return "index a set"
        if part.op == "getitem" and is_tuple(kind_of(part.index)):
            is_allowed = is_table(kind) and isinstance(kind.dtype, NumpyInt)
        else:
            is_allowed = is_list(kind) or is_tuple(kind) or is_table(kind) or is_text(kind)
        return None if is_allowed else f"index or unpack {describe(kind)} in this way"
    if part.op == "getattr":
        kind = kind_of(part.value)
        names = LIST_METHODS if is_list(kind) else getattr(kind, "fields", ())
        has_members = is_list(kind) or is_tuple(kind) or kind in (STEP, POINTS)
        if not has_members or part.attr not in names:
            return f"use .{part.attr} of {describe(kind)}"
    return None
