"""Inner functions. Each is handed the variables that it reads, as they are at the call."""

import ast
import copy
from typing import Any

from solver.rules.compile import templates
from solver.rules.compile.producers import LoopRewriter
from solver.rules.compile.program import FLAG, SIZES
from solver.rules.compile.simplify import stored_in
from solver.rules.compile.templates import Block, UnsupportedError, statements


class InnerRewriter(LoopRewriter):
    def __init__(self, *arguments: Any) -> None:
        super().__init__(*arguments)
        self._inner_functions: dict[str, ast.FunctionDef] = {}
        self._inner_translations: dict[str, tuple[str, list[str]]] = {}

    def _call(self, name: str, like: ast.expr, *arguments: ast.expr | str) -> ast.expr:
        call = templates.call(name, like, SIZES, FLAG, *arguments)
        if name in self.builder.unfinished:
            return self.primitive("returned", like, self.primitive("recurse", like), call)
        return call

    def visit_FunctionDef(self, node: ast.FunctionDef) -> Block:
        given = node.args
        extras = given.defaults, given.vararg, given.kwarg, given.kwonlyargs, given.posonlyargs
        if (
            any(extras)
            or node.decorator_list
            or templates.is_generator(node.body)
            or node not in self.scope.body
            or self.scope.is_reassigned(node.name)
        ):
            raise UnsupportedError(
                "Move this function to the top of the file, or make it a method."
            )
        self._inner_functions[node.name] = node
        return statements("pass", node)

    def _inner_call(self, call: ast.Call, name: str) -> ast.expr:
        function = self._inner_functions[name]
        if call.keywords or len(call.args) != len(function.args.args):
            raise UnsupportedError("Give an inner function all of its arguments, without names.")
        if name not in self._inner_translations:
            used = self._free_variables(function)
            self._inner_translations[name] = (translation := self.builder.fresh(name)), used
            parameters = [*stored_in(function.args), *used]
            self.builder.define(translation, parameters, copy.deepcopy(function.body), self.block)
        translation, used = self._inner_translations[name]
        return self._call(translation, call, *map(self.visit, call.args), *used)

    def _free_variables(self, node: ast.AST) -> list[str]:
        """The variables that it reads from outside, itself or through inner functions."""
        free: set[str] = set()
        reached = [node]
        for each in reached:
            names = {part.id for part in ast.walk(each) if isinstance(part, ast.Name)}
            free |= names - set(stored_in(each))
            called = (self._inner_functions[n] for n in names & self._inner_functions.keys())
            reached += [function for function in called if function not in reached]
        return sorted(filter(self.scope.is_variable, free - self._inner_functions.keys()))
