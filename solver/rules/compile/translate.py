"""Turns a game's methods into free functions that numba can compile.

Whatever is the same for every state (`self.grid.full`, a global, a helper) is looked up now and
frozen into the code. The result stands alone, so its hash names it and a cluster can run it.
"""

import ast
import hashlib
import itertools
from collections.abc import Callable, Iterable
from types import FunctionType
from typing import Any

from games.kit.game import Game
from solver.loading.catalogue import built_in_name
from solver.rules.compile import templates
from solver.rules.compile.calls import CallRewriter
from solver.rules.compile.constants import frozen, is_data, signature
from solver.rules.compile.program import FLAG, SIZES, Origin, Program
from solver.rules.compile.scope import Scope
from solver.rules.compile.source import syntax_of
from solver.rules.compile.tables_of_sets import with_sets_marked
from solver.rules.compile.templates import Block, UnsupportedError, statements


def translate(game: Game, kernels: Iterable[Callable[..., Any]]) -> Program:
    """The kernels, whose first argument is the game, and every rule that they reach."""
    builder = Builder(game)
    entries = {kernel.__name__: builder.kernel(kernel) for kernel in kernels}
    module = ast.fix_missing_locations(ast.Module(builder.definitions, []))
    digest = hashlib.sha256(ast.dump(module).encode())
    for constant in builder.constants.values():
        digest.update(hashlib.sha256(signature(constant)).digest())
    parts = module, builder.constants, entries, builder.origins, builder.makes_steps
    return Program(digest.hexdigest()[:24], *parts)


class Builder:
    """Collects the translated functions and their constants."""

    def __init__(self, game: Game) -> None:
        self.game = game
        #: Their code is ours, so its arithmetic is left unchecked.
        self.kernel_modules: set[str] = set()
        self.definitions: Block = []
        self.constants: dict[str, Any] = {}
        #: Code from many files is merged, so a line's number is its place in this list.
        self.origins: list[Origin] = [("", 0)]
        #: The functions being merged into loops, and the names of those being translated.
        self.merging: list[FunctionType] = []
        self.unfinished: set[str] = set()
        #: The lines being translated, from the outermost call in.
        self.lines: list[int] = []
        self.makes_steps = False
        self._serials = itertools.count()
        self._names: dict[Any, tuple[str, Any]] = {}  # holds each object, so its id stays its own

    def fresh(self, name: str) -> str:
        return f"{name.strip('<>_')}_{next(self._serials)}"

    def constant(self, value: Any) -> str:
        if id(value) not in self._names:
            self._names[id(value)] = (name := self.fresh("constant")), value
            self.constants[name] = (
                with_sets_marked(value, frozen(value)) if is_data(value) else value
            )
        return self._names[id(value)][0]

    def origin(self, function: FunctionType, line: int) -> int:
        self.origins.append((function.__code__.co_filename, line))
        return len(self.origins) - 1

    def header_of(self, function: FunctionType) -> ast.AST:
        """A node on the function's first line."""
        line = self.origin(function, function.__code__.co_firstlineno)
        return ast.Pass(lineno=line, end_lineno=line, col_offset=0, end_col_offset=0)

    def kernel(self, function: Any) -> str:
        self.kernel_modules.add(function.__module__)
        rewriter = self.open(function, {"game": self.game})
        arrays, first = rewriter.scope.parameters, rewriter.scope.body[0]
        # A built-in game refuses any size that would not fit, and its tests show that none wraps.
        flag = "None" if built_in_name(self.game) else "__new_flag(None)"
        setup = [f"{FLAG} = {flag}", *(f"{a} = __borrowed(None, given_{a})" for a in arrays)]
        body = statements("\n".join(setup), first) + rewriter.block(rewriter.scope.body)
        name, parameters = self.fresh(function.__name__), ", given_".join([SIZES, *arrays])
        self.definitions += statements(f"def {name}({parameters}): BODY", first, BODY=body)
        return name

    def function(self, function: FunctionType, objects: dict[str, Any]) -> str:
        """The name of the function's translation with these objects for some of its arguments."""
        key = function, *((name, id(value)) for name, value in objects.items())
        if key not in self._names:
            self._names[key] = (name := self.fresh(function.__name__)), objects
            rewriter = self.open(function, objects)
            if templates.is_generator(rewriter.scope.body):
                raise UnsupportedError(f"Loop over {function.__name__}() where it is called.")
            self.define(name, rewriter.scope.parameters, rewriter.scope.body, rewriter.block)
        return self._names[key][0]

    def define(
        self, name: str, parameters: list[str], body: Block, rewrite: Callable[[Block], Block]
    ) -> None:
        self.unfinished.add(name)
        header = f"def {name}({', '.join([SIZES, FLAG, *parameters])}): BODY"
        self.definitions += statements(header, body[0], BODY=rewrite(body))
        self.unfinished.remove(name)

    def open(self, function: FunctionType, objects: dict[str, Any]) -> CallRewriter:
        body = syntax_of(function).body
        lines: dict[int, int] = {}
        for node in templates.own_nodes(body, skipping=()):
            if isinstance(node, ast.stmt | ast.expr | ast.arg | ast.keyword | ast.pattern):
                if node.lineno not in lines:
                    lines[node.lineno] = self.origin(function, node.lineno)
                node.lineno = node.end_lineno = lines[node.lineno]
                node.col_offset = node.end_col_offset = 0
        return CallRewriter(self, Scope(function, body, objects, self.fresh, self.game))
