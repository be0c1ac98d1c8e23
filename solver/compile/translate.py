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
from solver.compile import loops
from solver.compile.constants import frozen, is_data, signature
from solver.compile.idioms import IdiomRewriter
from solver.compile.loops import Block, statements
from solver.compile.program import SIZES, Origin, Program
from solver.compile.rewrite import Rewriter
from solver.compile.scope import Scope


def translate(game: Game, kernels: Iterable[Callable[..., Any]]) -> Program:
    """The kernels, whose first argument is the game, and every rule that they reach."""
    builder = Builder(game)
    entries = {}
    for kernel in kernels:
        assert isinstance(kernel, FunctionType)
        entries[kernel.__name__] = builder.function(kernel, {"game": game})
    module = ast.fix_missing_locations(ast.Module(builder.definitions, []))
    digest = hashlib.sha256(ast.dump(module).encode())
    for constant in builder.constants.values():
        digest.update(hashlib.sha256(signature(constant)).digest())
    return Program(digest.hexdigest()[:24], module, builder.constants, entries, builder.origins)


class Builder:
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

    def open(self, function: FunctionType, objects: dict[str, Any]) -> Rewriter:
        scope = Scope(function, objects, self.fresh, self.game)
        lines: dict[int, int] = {}
        for node in loops.own_nodes(scope.body, skipping=()):
            if isinstance(node, ast.stmt | ast.expr | ast.arg | ast.keyword | ast.pattern):
                if node.lineno not in lines:
                    lines[node.lineno] = len(self.origins)
                    self.origins.append((function.__code__.co_filename, node.lineno))
                node.lineno = node.end_lineno = lines[node.lineno]
                node.col_offset = node.end_col_offset = 0
        return IdiomRewriter(self, scope)
