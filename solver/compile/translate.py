"""Turns a game's methods into free functions that numba can compile.

Whatever is the same for every state (`self.grid.full`, a global, a helper) is looked up now and
frozen into the code. The result stands alone, so its hash names it and a cluster can run it.
"""

import ast
import hashlib
import inspect
import itertools
from collections.abc import Callable, Iterable
from types import FunctionType
from typing import Any

from games.game import Game
from solver.compile import loops
from solver.compile.constants import UnsupportedError, frozen, is_data, is_scalar, signature
from solver.compile.loops import Block, Comprehension, expression, statements
from solver.compile.program import SIZES, Origin, Program, uncompilable
from solver.compile.scope import UNKNOWN, Scope, rule_function

_MOST_NESTED_GENERATORS = 20
_REDUCTIONS = {
    any: ("False", "if {item}: return True"),
    all: ("True", "if not {item}: return False"),
    sum: ("0", "{found} += {item}"),
}
_SHIFTS: dict[type, str] = {ast.LShift: "shift_left", ast.RShift: "shift_right"}


def translate(game: Game, kernels: Iterable[Callable[..., Any]]) -> Program:
    """The kernels, whose first argument is the game, and every rule that they reach."""
    builder = _Builder(game)
    entries = {}
    for kernel in kernels:
        assert isinstance(kernel, FunctionType)
        entries[kernel.__name__] = builder.function(kernel, {"game": game})
    module = ast.fix_missing_locations(ast.Module(builder.definitions, []))
    digest = hashlib.sha256(ast.dump(module).encode())
    for constant in builder.constants.values():
        digest.update(hashlib.sha256(signature(constant)).digest())
    return Program(digest.hexdigest()[:24], module, builder.constants, entries, builder.origins)


class _Builder:
    """Collects the translated functions and their constants."""

    def __init__(self, game: Game) -> None:
        self.game = game
        self.definitions: Block = []
        self.constants: dict[str, Any] = {}
        #: Code from many files is merged, so a line's number is its place in this list.
        self.origins: list[Origin] = [("", 0)]
        self.nesting = 0
        self._serials = itertools.count()
        self._names: dict[Any, tuple[str, Any]] = {}  # holds each object, so its id stays its own

    def fresh(self, name: str) -> str:
        return f"{name.strip('<>')}_{next(self._serials)}"

    def constant(self, value: Any) -> str:
        if id(value) not in self._names:
            name = self.fresh(getattr(value, "__name__", "constant"))  # for numba's messages
            self._names[id(value)] = name, value
            self.constants[name] = frozen(value) if is_data(value) else value
        return self._names[id(value)][0]

    def function(self, function: FunctionType, objects: dict[str, Any]) -> str:
        """The name of the function's translation with these objects for some of its arguments."""
        key = function, *((name, id(value)) for name, value in objects.items())
        if key not in self._names:
            self._names[key] = (name := self.fresh(function.__name__)), objects
            rewriter = self.open(function, objects)
            body = rewriter.scope.body
            if loops.is_generator(body):
                body = loops.as_generator(body, rewriter.fresh)
            self.define(name, rewriter.scope.parameters, rewriter.block(body))
        return self._names[key][0]

    def define(self, name: str, parameters: list[str], body: Block) -> None:
        header = f"def {name}({', '.join([SIZES, *parameters])}): BODY"
        self.definitions += statements(header, body[0], BODY=body)

    def open(self, function: FunctionType, objects: dict[str, Any]) -> "_Rewriter":
        scope = Scope(function, objects, self.fresh, self.game)
        lines: dict[int, int] = {}
        for node in loops.own_nodes(scope.body, skipping=()):
            if isinstance(node, ast.stmt | ast.expr | ast.arg | ast.keyword | ast.pattern):
                if node.lineno not in lines:
                    lines[node.lineno] = len(self.origins)
                    self.origins.append((function.__code__.co_filename, node.lineno))
                node.lineno = node.end_lineno = lines[node.lineno]
                node.col_offset = node.end_col_offset = 0
        return _Rewriter(self, scope)


class _Rewriter(ast.NodeTransformer):
    """Rewrites the body of one function."""

    def __init__(self, builder: _Builder, scope: Scope) -> None:
        self.builder, self.scope = builder, scope

    def fresh(self, name: str) -> str:
        self.scope.add_variable(name := self.builder.fresh(name))
        return name

    def block(self, body: Block) -> Block:
        module = ast.Module(body, [])
        self.generic_visit(module)
        return module.body

    def visit(self, node: ast.AST) -> Any:
        try:
            return self._frozen_in(node) or super().visit(node)
        except UnsupportedError as error:
            raise uncompilable([self.builder.origins[node.lineno]], str(error)) from None  # type: ignore[attr-defined]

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
        return self.generic_visit(node)

    def visit_AugAssign(self, node: ast.AugAssign) -> ast.AST:
        if type(node.op) in _SHIFTS and isinstance(node.target, ast.Name):
            shifted = ast.BinOp(expression(node.target.id, node), node.op, node.value)
            ast.copy_location(shifted, node)
            return self.visit(statements(f"{node.target.id} = VALUE", node, VALUE=shifted)[0])
        return self.generic_visit(node)

    def visit_Global(self, node: ast.Global) -> ast.AST:
        raise UnsupportedError("Rules must not change a global.")

    def visit_Import(self, node: ast.Import | ast.ImportFrom) -> ast.AST:
        raise UnsupportedError("Move this import to the top of the file.")

    visit_ImportFrom = visit_Import

    def visit_Raise(self, node: ast.Raise) -> ast.AST:
        return statements("raise ValueError", node)[0]  # the plain rules then give the message

    def visit_Assert(self, node: ast.Assert) -> ast.AST:
        return statements("if not TEST: raise ValueError", node, TEST=self.visit(node.test))[0]

    def visit_BinOp(self, node: ast.BinOp) -> ast.AST:
        if isinstance(node.op, ast.BitAnd):
            node.left, node.right = self._low_bits(node.left), self._low_bits(node.right)
        self.generic_visit(node)
        count = node.right.value if isinstance(node.right, ast.Constant) else None
        if type(node.op) in _SHIFTS and not (isinstance(count, int) and 0 <= count < 64):
            return expression(f"{_SHIFTS[type(node.op)]}(A, B)", node, A=node.left, B=node.right)
        return node

    def _low_bits(self, node: ast.expr) -> ast.expr:
        """A mask such as 2**64 - 1, as the signed int with the same 64 bits."""
        mask = self.scope.known(node)
        if type(mask) is not int:
            return node
        return ast.copy_location(ast.Constant((mask + 2**63) % 2**64 - 2**63), node)

    def visit_Subscript(self, node: ast.Subscript) -> ast.AST:
        table = self.scope.known(node.value)
        if not isinstance(table, dict):
            return self.generic_visit(node)
        if not all(isinstance(key, int) for key in table):
            raise UnsupportedError("A dict in compiled rules must have ints for keys.")
        keys = self.builder.constant(sorted(table))
        values = self.builder.constant([table[key] for key in sorted(table)])
        return expression(f"{values}[place_of({keys}, KEY)]", node, KEY=self.visit(node.slice))

    def visit_GeneratorExp(self, node: ast.GeneratorExp) -> ast.AST:
        return self.generic_visit(ast.copy_location(ast.ListComp(node.elt, node.generators), node))

    def visit_For(self, node: ast.For) -> ast.AST | Block:
        if isinstance(node.iter, Comprehension):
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
        match node:
            case ast.Call(ast.Attribute(number, "bit_count" | "bit_length" as name), []):
                return expression(f"{name}(NUMBER)", node, NUMBER=self.visit(number))
            case ast.Call(
                ast.Attribute(ast.Call(ast.Name("bin"), [number]), "count"), [ast.Constant("1")]
            ):
                return expression("bit_count(NUMBER)", node, NUMBER=self.visit(number))
            case ast.Call(callee, [items], []):
                for reduction, template in _REDUCTIONS.items():
                    if self.scope.known(callee) is reduction:
                        return self._reduce(items, *template)
        return self.generic_visit(node)

    def _reduce(self, items: ast.expr, first: str, step: str) -> ast.expr:
        """`any`, `all` or `sum`, as a call to a new function with a loop in it."""
        names = [part for part in ast.walk(items) if isinstance(part, ast.Name)]
        inner = {name.id for name in names if isinstance(name.ctx, ast.Store)}
        used = sorted({name.id for name in names if self.scope.is_variable(name.id)} - inner)
        found, item, name = self.fresh("found"), self.fresh("item"), self.builder.fresh("reduce")
        text = f"{found} = {first}\nfor {item} in ITEMS:\n  {step}\nreturn {found}"
        body = statements(text.format(found=found, item=item), items, ITEMS=items)
        self.builder.define(name, used, self.block(body))
        return self._call(name, [expression(variable, items) for variable in used], items)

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
