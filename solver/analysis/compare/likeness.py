"""Proves that two games compute something in the same way, or else says that it cannot.

Sampling positions could only suggest it. So this compares the methods' code, and everything that
the code could reach by name: other methods, the game's attributes, globals and closures.
"""

import functools
from collections.abc import Iterator
from enum import Enum
from types import BuiltinFunctionType, CodeType, FunctionType, MethodType, ModuleType
from typing import Any

import numpy as np

from games.kit.game import Game
from games.loading.user_file import is_users_file

_PLAIN = (int, float, str, bytes, range, frozenset, Enum, BuiltinFunctionType, type(None))
_HIDES_WHAT_IT_READS = {"getattr", "vars", "eval", "exec", "super", "__dict__", "attrgetter"}
_ABSENT = object()


def same_methods(one: Game, other: Game, *methods: str) -> bool:
    """True only if each method is sure to give the same result in both games, for every state."""
    return _Proof(one, other).holds(methods)


class _Proof:
    def __init__(self, one: Game, other: Game) -> None:
        self.games = one, other
        self.names: set[str] = set()  # every name that the code seen so far mentions
        # Pairs under comparison count as equal, which ends cycles. Holding them keeps ids unique.
        self.met: dict[tuple[int, int], Any] = {(id(one), id(other)): None}

    def holds(self, methods: tuple[str, ...]) -> bool:
        self.names.update(methods)
        checked: set[str] = set()
        while unchecked := self.names - checked:
            checked |= unchecked
            for name in unchecked:
                if not all(map(self._same, *(_meanings(game, name) for game in self.games))):
                    return False
        return self.names.isdisjoint(_HIDES_WHAT_IT_READS)

    def _same(self, one: Any, other: Any) -> bool:
        if (id(one), id(other)) in self.met or one is other is _ABSENT:
            return True
        if isinstance(one, _PLAIN):
            return type(one) is type(other) and one == other
        self.met[id(one), id(other)] = one, other
        if type(one) is not type(other):
            return False
        if isinstance(one, FunctionType):
            return self._same_function(one, other)
        if isinstance(one, MethodType):
            return self._same((one.__func__, one.__self__), (other.__func__, other.__self__))
        if isinstance(one, staticmethod | classmethod):
            return self._same(one.__func__, other.__func__)
        if isinstance(one, property):
            return self._same(one.fget, other.fget)
        if isinstance(one, tuple | list):
            return len(one) == len(other) and all(map(self._same, one, other))
        if isinstance(one, dict):
            return self._same(list(one.items()), list(other.items()))
        if isinstance(one, np.ndarray):
            return one.dtype == other.dtype and np.array_equal(one, other)
        if isinstance(one, ModuleType | type):
            return one is other
        if type(one).__module__.startswith("games."):  # such as a Grid
            return self._same(_settings(one), _settings(other))
        return False

    def _same_function(self, one: FunctionType, other: FunctionType) -> bool:
        codes = list(_nested(one.__code__))
        if list(map(_meat, codes)) != list(map(_meat, _nested(other.__code__))):
            return False
        names = {name for code in codes for name in code.co_names}
        self.names |= names
        if one is other and not is_users_file(one.__code__.co_filename):
            return True
        return self._same(*(_surroundings(function, sorted(names)) for function in (one, other)))


def _meanings(game: Game, name: str) -> tuple[Any, Any]:
    """What `self.name` could be: the instance's own, and the class's."""
    inherited = (vars(kind)[name] for kind in type(game).__mro__ if name in vars(kind))
    return vars(game).get(name, _ABSENT), next(inherited, _ABSENT)


def _settings(helper: Any) -> dict[str, Any]:
    """A helper's attributes, but for those that it works out from the others on first use."""
    return {
        name: value
        for name, value in vars(helper).items()
        if not isinstance(getattr(type(helper), name, None), functools.cached_property)
    }


def _nested(code: CodeType) -> Iterator[CodeType]:
    yield code
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _nested(constant)


def _meat(code: CodeType) -> tuple[Any, ...]:
    """What code does, without where it was written."""
    constants = [None if isinstance(each, CodeType) else repr(each) for each in code.co_consts]
    return code.co_code, code.co_names, code.co_varnames, code.co_exceptiontable, constants


def _surroundings(function: FunctionType, names: list[str]) -> list[Any]:
    return [
        function.__defaults__,
        function.__kwdefaults__,
        [cell.cell_contents for cell in function.__closure__ or ()],
        [function.__globals__.get(name, _ABSENT) for name in names],
    ]
