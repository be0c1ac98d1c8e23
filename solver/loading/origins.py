"""Whose code the rules call: the user's, solvox's or a library's.

The digest of the rules looks inside the first two. A library counts by name alone, so this module
also lists the libraries that are known to be pure.
"""

import functools
import sys
from pathlib import Path, PurePath
from types import FunctionType, ModuleType
from typing import Any

from games.kit.game import Game
from solver.loading.catalogue import catalogue_name
from solver.loading.user_files import is_users_file

# These libraries give answers that follow from their arguments, except through _IMPURE.
_PURE = {
    *("abc", "array", "base64", "binascii", "bisect", "builtins", "cmath", "collections"),
    *("collections_abc", "contextlib", "copy", "copyreg", "dataclasses", "decimal", "enum"),
    *("fractions", "functools", "graphlib", "hashlib", "heapq", "itertools", "json", "logging"),
    *("math", "numbers", "operator", "pprint", "queue", "random", "re", "reprlib", "statistics"),
    *("string", "struct", "textwrap", "types", "typing", "unicodedata", "warnings", "zlib"),
    *("attr", "attrs", "bitarray", "more_itertools", "numpy", "sortedcontainers"),
}
_IMPURE = {
    "builtins": {"__import__", "eval", "exec", "globals", "hash", "id", "input", "open"},
    "numpy": {
        *("datetime64", "fromfile", "fromregex", "genfromtxt", "load", "loadtxt", "memmap"),
        *("open_memmap", "DataSource"),
    },
    "random": {"SystemRandom"},
}
# Code that uses one of these may ask an object for a member that it never names.
_REFLECTION = {
    "builtins": {"dir", "getattr", "hasattr", "setattr", "vars"},
    "dataclasses": {"asdict", "astuple", "fields"},
    "operator": {"attrgetter", "methodcaller"},
}

#: A path is a plain value until one of these methods is used. Each counts as a call to `open`.
DISK = ModuleType("disk")
vars(DISK).update(dict.fromkeys({*dir(Path)} - {*dir(PurePath)}, open))

_WRITTEN_IN_C = 1 << 8  # Python's flag for a type that cannot be changed
_is_users_file = functools.cache(is_users_file)


class Origins:
    """Tells whose code is whose, for one game."""

    def __init__(self, game: Game) -> None:
        # A user's game may be part of an installed package, or lie beside the built-in games.
        self._own_packages = {package_of(kind.__module__) for kind in type(game).__mro__[:-1]}
        self._own_packages -= {"games", *sys.stdlib_module_names}
        self._own_module = None if catalogue_name(game) else type(game).__module__

    def can_open(self, kind: type) -> bool:
        """Tells whether the class is the user's or solvox's, and not a library's."""
        if kind.__flags__ & _WRITTEN_IN_C:
            return False
        module = str(kind.__module__)
        if module in ("abc", "builtins", "types"):  # a class made at run time may claim these
            return not is_exported(kind)
        if module not in sys.modules:  # the helpers beside a game are forgotten once it is loaded
            return package_of(module) not in sys.stdlib_module_names
        file = getattr(sys.modules[module], "__file__", None)
        return self.is_ours(module) or self.is_users(module, file)

    def is_ours(self, module: str) -> bool:
        return package_of(module) == "games" and module != self._own_module

    def is_users(self, module: str, file: str | None) -> bool:
        if file and file.endswith((".so", ".pyd")):  # machine code cannot be looked into
            return False
        if module == self._own_module or package_of(module) in self._own_packages:
            return True
        return _is_users_file(file) if file else package_of(module) not in sys.stdlib_module_names


def is_pure(package: str, name: str = "") -> bool:
    """Tells whether a library, or this member of it, answers from its arguments alone."""
    return package in _PURE and name not in _IMPURE.get(package, ())


def is_reflective(package: str, name: str) -> bool:
    return name in _REFLECTION.get(package, ())


def is_exported(item: Any) -> bool:
    """Tells whether a module offers the item under its own name, which then identifies it."""
    # A decorator's wrapper takes the name and module of the user's function, but not its globals.
    module = item.__globals__.get("__name__") if type(item) is FunctionType else module_of(item)
    name = getattr(item, "__name__", None)
    return isinstance(name, str) and getattr(sys.modules.get(str(module)), name, None) is item


def is_random(item: Any) -> bool:
    """Tells whether the item comes from `random` or `numpy.random`."""
    return "random" in module_of(item).replace("_", "").split(".")


def is_shared_generator(item: Any) -> bool:
    """Tells whether the item is the generator that all users of `random`, or of NumPy, share."""
    if getattr(item, "__name__", None) in ("ranf", "sample", "seed") and is_exported(item):
        return is_random(item)  # NumPy has these as functions, and the rest as methods
    homes = ("random", "_inst"), ("numpy.random.mtrand", "_rand")
    return any(item is getattr(sys.modules.get(home), name, ...) for home, name in homes)


def module_of(item: Any) -> str:
    return str(getattr(item, "__module__", None) or type(item).__module__)


def package_of(module: str | None) -> str:
    """Returns the first part of a module's name, with `_heapq` counted as `heapq`."""
    package = str(module).partition(".")[0]
    return package.lstrip("_") if package in sys.stdlib_module_names else package
