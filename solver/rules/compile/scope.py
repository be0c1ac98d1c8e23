"""Tells what the names in one function stand for, as far as that is known before it runs."""

import ast
import builtins
import collections
import contextlib
import functools
import inspect
import operator
import sys
from types import FunctionType, MethodType
from typing import Any

from games.kit.game import Game
from games.kit.traits import run_time_sizes
from solver.rules.compile import allowed
from solver.rules.compile.primitive import PRIMITIVES
from solver.rules.compile.simplify import guarded, rename, simplified, stored_in
from solver.rules.compile.templates import Block, Namer, UnsupportedError, own_nodes

UNKNOWN: Any = object()
_LIBRARIES = sys.stdlib_module_names | {"numpy"}
_FOLDED_CALLS = (len, int, float)
_FOLDED = {kind: getattr(operator, name) for kind, name in allowed.OPERATORS.items()}
_FOLDED |= {ast.Not: operator.not_, ast.IsNot: operator.is_not}


def rule_function(callee: Any) -> tuple[FunctionType, list[Any]] | None:
    """Returns the function behind a callable and its bound arguments, unless it is a library's."""
    bound = []
    if allowed.listed(allowed.STAND_INS, callee):
        callee = allowed.STAND_INS[callee]
    if isinstance(callee, MethodType):
        callee, bound = callee.__func__, [callee.__self__]
    if isinstance(callee, functools._lru_cache_wrapper):
        callee = callee.__wrapped__
    if hasattr(callee, "py_func"):  # its ints would wrap even when plain Python calls it
        raise UnsupportedError("Remove numba's decorator from this function: solvox compiles it.")
    if not isinstance(callee, FunctionType) or callee in PRIMITIVES.values():
        return None
    is_library = (callee.__module__ or "").partition(".")[0] in _LIBRARIES
    return None if is_library else (callee, bound)


def _dict_of(*parts: Any) -> dict[Any, Any]:
    """Makes a dict from all of its keys, followed by all of its values."""
    return dict(zip(parts, parts[len(parts) // 2 :], strict=False))


class Scope:
    """A function's body, with its variables renamed so that it can be merged with any other."""

    def __init__(
        self,
        function: FunctionType,
        body: Block,
        objects: dict[str, Any],
        fresh: Namer,
        game: Game,
    ) -> None:
        self.function, self._game = function, game
        self._run_time = run_time_sizes(game)
        self._owner = next(iter(objects.values()), None)
        parameters = list(inspect.signature(function, follow_wrapped=False).parameters)
        body = simplified(body, fresh)
        renamed = {name: fresh(name) for name in sorted({*parameters, *stored_in(*body)})}
        rename(list(own_nodes(body, skipping=())), renamed)
        given = [renamed[name] for name in parameters]
        self.body = guarded(body, given)
        self._stores = collections.Counter(given + stored_in(*self.body))
        looping = ast.For, ast.While, ast.comprehension, ast.NamedExpr
        nodes = own_nodes(self.body, skipping=())
        self._stored_in_loops = set(stored_in(*(n for n in nodes if isinstance(n, looping))))
        #: What is the same for every state, such as `self`, by the variable that names it.
        self._objects = {renamed[name]: value for name, value in objects.items()}
        self.inner_functions: dict[str, ast.FunctionDef] = {}
        self.parameters = [name for name in given if name not in self._objects]
        for name in objects:
            if self.is_reassigned(renamed[name]):
                raise UnsupportedError(f"{function.__name__}() must not assign to {name}.")

    def is_variable(self, name: str) -> bool:
        return name in self._stores and name not in self._objects

    def is_reassigned(self, name: str) -> bool:
        return self._stores[name] > 1

    def is_steady(self, name: str) -> bool:
        """Tells whether a variable is assigned only once in a call."""
        return not self.is_reassigned(name) and name not in self._stored_in_loops

    def changes_in_a_loop(self, name: str) -> bool:
        return self.is_reassigned(name) and name in self._stored_in_loops

    def add_variable(self, name: str) -> None:
        self._stores[name] = 2  # as if reassigned, so that it is never taken for a constant

    def bind_object(self, name: str, value: Any) -> bool:
        """Takes `grid = self.grid` as another name for that object, if it is never reassigned."""
        if not self.is_reassigned(name):
            self._objects[name] = value
        return name in self._objects

    def is_iterator(self, node: ast.expr) -> bool:
        """Tells whether it makes an iterator, which compiled code can only merge into a loop."""
        if not isinstance(node, ast.Call):
            return isinstance(node, ast.GeneratorExp)
        callee = self.known(node.func)
        return allowed.listed(allowed.ITERATORS, callee) or inspect.isgeneratorfunction(callee)

    def may_change_things(self, node: ast.expr) -> bool:
        """Tells whether an expression assigns, or calls anything but a harmless built-in."""
        harmless = [*allowed.FUNCTIONS, *allowed.REDUCTIONS]
        for part in ast.walk(node):
            try:
                if isinstance(part, ast.NamedExpr) or (
                    isinstance(part, ast.Call)
                    and not allowed.listed(harmless, self.known(part.func))
                ):
                    return True
            except UnsupportedError:  # the callee is missing, on a branch that may never be taken
                return True
        return False

    def free_variables(self, node: ast.AST) -> list[str]:
        """Returns the outer variables that a node reads, itself or through inner functions."""
        free: set[str] = set()
        reached = [node]
        for each in reached:
            names = {part.id for part in ast.walk(each) if isinstance(part, ast.Name)}
            free |= names - set(stored_in(each))
            called = (self.inner_functions[n] for n in names & self.inner_functions.keys())
            reached += [function for function in called if function not in reached]
        return sorted(filter(self.is_variable, free - self.inner_functions.keys()))

    def is_run_time(self, node: ast.expr) -> bool:
        """Tells whether it names one of the game's `run_time` sizes."""
        return (
            isinstance(node, ast.Attribute)
            and node.attr in self._run_time
            and self.known(node.value) is self._game
        )

    def known(self, node: ast.expr) -> Any:
        """Returns the expression's value if it is the same for every state, or else UNKNOWN."""
        match node:
            case ast.Constant(value):
                return value
            case ast.Name(name) if not self.is_variable(name):
                return self._look_up(name)
            case ast.Attribute(owner, name) if not self.is_run_time(node):
                return self._apply(getattr, owner, ast.Constant(name))
            case ast.Subscript(owner, index):
                return self._apply(operator.getitem, owner, index)
            case ast.BinOp(left, op, right) if type(op) in _FOLDED:
                return self._apply(_FOLDED[type(op)], left, right)
            case ast.Dict(keys, values) if keys and all(keys):
                return self._apply(_dict_of, *keys, *values)  # type: ignore[arg-type]
            case ast.UnaryOp(op, operand) if type(op) in _FOLDED:
                return self._apply(_FOLDED[type(op)], operand)
            case ast.Compare(left, [test], [right]) if type(test) in _FOLDED:
                return self._apply(_FOLDED[type(test)], left, right)
            case ast.Call(ast.Name("super"), []):
                return super(self._look_up("__class__"), self._owner)
            case ast.Call(callee, [items], []) if allowed.listed(_FOLDED_CALLS, self.known(callee)):
                return self._apply(self.known(callee), items)
            case ast.Call(ast.Attribute(owner, "keys" | "values" | "items" as view), []):
                if isinstance(table := self.known(owner), dict):
                    return list(getattr(table, view)())
        return UNKNOWN

    def _apply(self, function: Any, *nodes: ast.expr) -> Any:
        values = []
        for node in nodes:
            values.append(self.known(node))
            if values[-1] is UNKNOWN:
                return UNKNOWN
        try:
            return function(*values)
        except AttributeError as error:
            raise UnsupportedError(f"{error}.") from None
        except (ArithmeticError, LookupError, ValueError, TypeError):
            return UNKNOWN  # it may lie on a branch that these options never take

    def _look_up(self, name: str) -> Any:
        if name in self._objects:
            return self._objects[name]
        with contextlib.suppress(ValueError):  # it is not in the closure, or is not yet assigned
            place = self.function.__code__.co_freevars.index(name)
            return (self.function.__closure__ or ())[place].cell_contents
        for names in PRIMITIVES, allowed.HELPERS, self.function.__globals__, vars(builtins):
            if name in names:
                return names[name]
        raise UnsupportedError(f"The name {name} is not defined.")
