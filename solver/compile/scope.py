"""What the names in one rule function stand for, as far as that is known before it runs."""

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

from solver.compile.constants import UnsupportedError, is_data
from solver.compile.loops import Block, Comprehension, Namer, own_nodes
from solver.compile.source import syntax_of
from solver.compile.stand_ins import STAND_INS

UNKNOWN: Any = object()
_COMPILED_BY_NUMBA = sys.stdlib_module_names | {"numpy"}
_ROWS = (list, tuple, set, frozenset)
_FOLDED: dict[type, Any] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Pow: operator.pow,
    ast.LShift: operator.lshift,
    ast.RShift: operator.rshift,
    ast.BitAnd: operator.and_,
    ast.BitOr: operator.or_,
    ast.BitXor: operator.xor,
}


def rule_function(callee: Any) -> tuple[FunctionType, list[Any]] | None:
    """The function behind a callable that is part of the rules, and the arguments bound to it."""
    callee, bound = STAND_INS.get(id(callee), callee), []
    if isinstance(callee, MethodType):
        callee, bound = callee.__func__, [callee.__self__]
    if isinstance(callee, functools._lru_cache_wrapper):
        callee = callee.__wrapped__
    callee = getattr(callee, "py_func", callee)  # its author compiled it already
    if not isinstance(callee, FunctionType):
        return None
    is_library = (callee.__module__ or "").partition(".")[0] in _COMPILED_BY_NUMBA
    return None if is_library else (callee, bound)


class Scope:
    """A function's body, with its variables renamed so that it can be merged with any other."""

    def __init__(
        self, function: FunctionType, objects: dict[str, Any], fresh: Namer, game: object
    ) -> None:
        self.function, self._game = function, game
        self._owner = next(iter(objects.values()), None)
        self.body: Block = syntax_of(function).body
        parameters = list(inspect.signature(function, follow_wrapped=False).parameters)
        _separate_comprehensions(self.body, fresh)
        nodes = list(own_nodes(self.body, skipping=()))
        self._stores = collections.Counter(parameters + list(filter(None, map(_stored, nodes))))
        renamed = {name: fresh(name) for name in sorted(self._stores)}
        for node in nodes:
            for attribute in "id", "arg", "name":
                if not isinstance(node, ast.keyword) and getattr(node, attribute, "") in renamed:
                    setattr(node, attribute, renamed[getattr(node, attribute)])
        self._stores = collections.Counter({renamed[n]: c for n, c in self._stores.items()})
        #: Objects that compiled code cannot hold, such as `self`, by the variable that names them.
        self._objects = {renamed[name]: value for name, value in objects.items()}
        self.parameters = [renamed[name] for name in parameters if name not in objects]
        for name in objects:
            if self.is_reassigned(renamed[name]):
                raise UnsupportedError(f"{function.__name__}() must not assign to {name}.")
        self._examples: dict[str, Any] = {}  # of what variables take from constant tables

    def is_variable(self, name: str) -> bool:
        return name in self._stores and name not in self._objects

    def is_reassigned(self, name: str) -> bool:
        return self._stores[name] > 1

    def add_variable(self, name: str) -> None:
        self._stores[name] += 1

    def bind_object(self, name: str, value: Any) -> bool:
        """Takes `grid = self.grid` as another name for that object, if it is never reassigned."""
        if self.is_reassigned(name) or (is_data(value) and not isinstance(value, dict)):
            return False
        self._objects[name] = value
        return True

    def is_row(self, node: ast.expr) -> bool:
        """Whether it is a constant collection, or a row of one. Compiled, those are arrays."""
        return isinstance(self._example(node), _ROWS)

    def note_assignment(self, target: ast.expr, source: ast.expr, *, loop: bool = False) -> None:
        """Follows rows into variables, for `is_row`."""
        if isinstance(target, ast.Tuple) and isinstance(source, ast.Tuple) and not loop:
            for each in zip(target.elts, source.elts, strict=False):
                self.note_assignment(*each)
        else:
            example = self._example(source)
            self._note(target, _first(example) if loop else example)

    def _note(self, target: ast.expr, example: Any) -> None:
        if isinstance(target, ast.Name):
            self._examples[target.id] = example
        elif isinstance(target, ast.Tuple) and isinstance(example, _ROWS):
            for each in zip(target.elts, example, strict=False):
                self._note(*each)

    def _example(self, node: ast.expr) -> Any:
        """A value that the expression may take from a constant table, or None."""
        if (value := self.known(node)) is not UNKNOWN:
            return value
        if not isinstance(node, ast.Subscript):
            return self._examples.get(getattr(node, "id", ""))
        table = self._example(node.value)
        if isinstance(node.slice, ast.Slice):
            return table
        return _first(list(table.values()) if isinstance(table, dict) else table)

    def is_run_time(self, node: ast.expr) -> bool:
        return (
            isinstance(node, ast.Attribute)
            and node.attr in getattr(self._game, "run_time", ())
            and self.known(node.value) is self._game
        )

    def known(self, node: ast.expr) -> Any:
        """The expression's value if it is the same for every state, else UNKNOWN."""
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
            case ast.Call(ast.Name("super"), []) if "super" not in self._stores:
                return super(self._look_up("__class__"), self._owner)
            case ast.Call(callee, [items]) if self.known(callee) is len:
                return self._apply(len, items)
            case ast.Call(ast.Attribute(owner, "keys" | "values" | "items" as view), []):
                return self._apply(lambda table: list(getattr(table, view)()), owner)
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
        except (LookupError, ValueError, TypeError):
            return UNKNOWN  # on a branch that these options never take, perhaps

    def _look_up(self, name: str) -> Any:
        if name in self._objects:
            return self._objects[name]
        closure = zip(
            self.function.__code__.co_freevars, self.function.__closure__ or (), strict=True
        )
        for free, cell in closure:
            if free == name:
                with contextlib.suppress(ValueError):
                    return cell.cell_contents
        for names in self.function.__globals__, vars(builtins):
            if name in names:
                return names[name]
        raise UnsupportedError(f"The name {name} is not defined.")


def _first(items: Any) -> Any:
    return next(iter(items), None) if isinstance(items, (dict, *_ROWS)) else None


def _stored(node: ast.AST) -> str | None:
    match node:
        case ast.Name(name, ast.Store()) | ast.arg(name) | ast.FunctionDef(name):
            return name
    return None


def _separate_comprehensions(body: Block, fresh: Namer) -> None:
    """A comprehension's variables are its own, and must stay so once it is a plain loop."""
    nodes = [node for statement in body for node in ast.walk(statement)]
    for node in reversed(nodes):  # inner ones first
        if isinstance(node, Comprehension):
            targets = (part for clause in node.generators for part in ast.walk(clause.target))
            renamed = {name: fresh(name) for name in filter(None, map(_stored, targets))}
            outside = set(ast.walk(node.generators[0].iter))
            for part in ast.walk(node):
                if isinstance(part, ast.Name) and part.id in renamed and part not in outside:
                    part.id = renamed[part.id]
