"""Rewrites the body of one rule function: its constants, its calls and its loops."""

import ast
import inspect
from types import FunctionType
from typing import TYPE_CHECKING, Any

from solver.compile import loops
from solver.compile.constants import UnsupportedError, frozen, is_data, is_scalar
from solver.compile.loops import Block, Comprehension, expression, statements
from solver.compile.program import SIZES, uncompilable
from solver.compile.scope import UNKNOWN, Scope, rule_function

if TYPE_CHECKING:
    from solver.compile.translate import Builder

_MOST_NESTED_GENERATORS = 20


class Rewriter(ast.NodeTransformer):
    def __init__(self, builder: "Builder", scope: Scope) -> None:
        self.builder, self.scope = builder, scope
        self._wanted_for_keys: set[ast.expr] = set()

    def fresh(self, name: str) -> str:
        self.scope.add_variable(name := self.builder.fresh(name))
        return name

    def block(self, body: Block) -> Block:
        module = ast.Module(body, [])
        self.generic_visit(module)
        return module.body

    def visit(self, node: ast.AST) -> Any:
        try:
            self._wanted_for_keys.update(self._looped_over(node))
            return self._frozen_in(node) or super().visit(node)
        except UnsupportedError as error:
            raise uncompilable([self.builder.origins[node.lineno]], str(error)) from None  # type: ignore[attr-defined]

    def _looped_over(self, node: ast.AST) -> list[ast.expr]:
        """The parts of a node where a dict would stand for its keys, as it does once frozen."""
        match node:
            case ast.For(iter=items) | ast.comprehension(iter=items):
                return [items]
            case ast.Compare(_, [ast.In() | ast.NotIn()], [items]):
                return [items]
            case ast.Call(ast.Name() as callee, given) if self.scope.known(callee) is not UNKNOWN:
                return given
        return []

    def _frozen_in(self, node: ast.AST) -> ast.expr | None:
        if not isinstance(node, ast.expr):
            return None
        if isinstance(getattr(node, "ctx", None), ast.Store):
            if isinstance(node, ast.Attribute | ast.Subscript) and (
                self.scope.known(node.value) is not UNKNOWN
            ):
                raise UnsupportedError("Rules must not change the game or a global.")
            return None
        if self.scope.is_run_time(node):
            assert isinstance(node, ast.Attribute)
            return expression(f"{SIZES}[{self.builder.game.run_time.index(node.attr)}]", node)
        value = self.scope.known(node)
        if value is UNKNOWN:
            return None
        if isinstance(value, dict) and node not in self._wanted_for_keys:
            raise UnsupportedError("Choose between dicts in __init__, or merge them into one.")
        if not is_data(value) and (rule_function(value) or not callable(value)):
            frozen(value)  # refuses it, with a hint
        return self._value(value, node)

    def visit_Expr(self, node: ast.Expr) -> ast.AST:
        is_docstring = isinstance(node.value, ast.Constant)
        return statements("pass", node)[0] if is_docstring else self.generic_visit(node)

    def visit_AnnAssign(self, node: ast.AnnAssign) -> Block:
        if node.value is None:
            return statements("pass", node)
        return self.block(statements("NAME = VALUE", node, NAME=node.target, VALUE=node.value))

    def visit_Assign(self, node: ast.Assign) -> ast.AST:
        match node.targets, self.scope.known(node.value):
            case [ast.Name(name)], value if value is not UNKNOWN:
                if self.scope.bind_object(name, value):
                    return statements("pass", node)[0]
        for target in node.targets:
            self.scope.note_assignment(target, node.value)
        return self.generic_visit(node)

    def visit_Global(self, node: ast.Global) -> ast.AST:
        raise UnsupportedError("Rules must not change a global.")

    def visit_Nonlocal(self, node: ast.Nonlocal) -> ast.AST:
        raise UnsupportedError("Return the new value, in place of nonlocal.")

    def visit_Import(self, node: ast.Import | ast.ImportFrom) -> ast.AST:
        raise UnsupportedError("Move this import to the top of the file.")

    visit_ImportFrom = visit_Import

    def visit_Try(self, node: ast.Try) -> ast.AST:
        raise UnsupportedError("Test for the case with `if`, in place of try.")

    def visit_Raise(self, node: ast.Raise) -> ast.AST:
        return statements("raise ValueError", node)[0]  # the plain rules then give the message

    def visit_Assert(self, node: ast.Assert) -> ast.AST:
        return statements("if not TEST: raise ValueError", node, TEST=self.visit(node.test))[0]

    def visit_GeneratorExp(self, node: ast.GeneratorExp) -> ast.AST:
        return self.generic_visit(ast.copy_location(ast.ListComp(node.elt, node.generators), node))

    def visit_For(self, node: ast.For) -> ast.AST | Block:
        self.scope.note_assignment(node.target, node.iter, loop=True)
        if isinstance(node.iter, Comprehension) and not loops.changes_its_list(node):
            generator = self.block(loops.yield_each(node.iter, self.fresh))
        elif isinstance(node.iter, ast.Call) and (call := self._rule_call(node.iter)):
            generator = self._generator_of(node, *call)
        else:
            return self.generic_visit(node)
        node.target = self.visit(node.target)
        node.body, node.orelse = self.block(node.body), self.block(node.orelse)
        return loops.inline(node, generator, self.fresh)

    def _generator_of(
        self, loop: ast.For, function: FunctionType, objects: dict[str, Any], given: list[ast.expr]
    ) -> Block:
        if self.builder.nesting == _MOST_NESTED_GENERATORS:
            raise UnsupportedError("A generator must not call itself. Use a loop.")
        callee = self.builder.open(function, objects)
        block: Block = []
        for parameter, argument in zip(callee.scope.parameters, given, strict=True):
            block += statements(f"{parameter} = GIVEN", loop, GIVEN=argument)
        self.builder.nesting += 1
        block += callee.block(loops.as_generator(callee.scope.body, callee.fresh))
        self.builder.nesting -= 1
        return block

    def visit_Call(self, node: ast.Call) -> ast.AST:
        if call := self._rule_call(node):
            function, objects, given = call
            return self._call(self.builder.function(function, objects), given, node)
        return self.generic_visit(node)

    def _call(self, name: str, arguments: list[ast.expr], like: ast.expr) -> ast.expr:
        call = expression(f"{name}({SIZES})", like)
        assert isinstance(call, ast.Call)
        call.args += arguments
        return call

    def _rule_call(
        self, call: ast.Call
    ) -> tuple[FunctionType, dict[str, Any], list[ast.expr]] | None:
        """The function called, its arguments that are objects, and its others, rewritten."""
        target = rule_function(self.scope.known(call.func))
        if target is None:
            return None
        function, bound = target
        wanted = inspect.signature(function, follow_wrapped=False)
        if any(isinstance(argument, ast.Starred) for argument in call.args) or any(
            p.kind in (p.VAR_POSITIONAL, p.VAR_KEYWORD) for p in wanted.parameters.values()
        ):
            raise UnsupportedError(f"Give {function.__name__} its arguments one by one, without *.")
        try:
            matched = wanted.bind(
                *bound, *call.args, **{k.arg or "": k.value for k in call.keywords}
            )
        except TypeError as error:
            raise UnsupportedError(f"{function.__name__}(): {error}.") from None
        matched.apply_defaults()
        objects, given = {}, []
        for name, argument in matched.arguments.items():
            value = self.scope.known(argument) if isinstance(argument, ast.expr) else argument
            if value is UNKNOWN:
                given.append(self.visit(argument))
            elif is_data(value) and not isinstance(value, dict) and not hasattr(value, "_fields"):
                given.append(self._value(value, call))
            else:
                objects[name] = value
        return function, objects, given

    def _value(self, value: Any, like: ast.AST) -> ast.expr:
        if is_scalar(value):
            return ast.copy_location(ast.Constant(frozen(value)), like)
        return expression(self.builder.constant(value), like)
