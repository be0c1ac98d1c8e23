"""Whether a user's game can read anything from outside itself, going by the libraries it uses."""

import sys
from collections.abc import Iterable
from types import BuiltinFunctionType, CodeType, ModuleType
from typing import Any

# These libraries read no file or variable, except through the names in _READERS.
_PURE = {
    *("abc", "array", "binascii", "bisect", "builtins", "cmath", "collections", "contextlib"),
    *("copy", "copyreg", "csv", "dataclasses", "datetime", "decimal", "enum", "fractions"),
    *("functools", "future", "graphlib", "hashlib", "heapq", "itertools", "json", "logging"),
    *("math", "numbers", "operator", "pprint", "queue", "random", "re", "reprlib", "statistics"),
    *("string", "struct", "sys", "textwrap", "thread", "threading", "time", "types", "typing"),
    *("unicodedata", "warnings", "weakref", "zlib", "base64", "ast", "collections_abc"),
    *("games", "solver", "numpy", "numba", "attr", "attrs", "bitarray", "more_itertools"),
    *("sortedcontainers", "typing_extensions", "yaml"),
}
_READERS = {
    "builtins": {"open", "eval", "exec"},
    "numpy": {"load", "loadtxt", "genfromtxt", "fromfile", "fromregex", "memmap", "open_memmap"},
}
# What these read cannot be watched, and nor can what an unknown library reads.
_UNWATCHABLE = {"ctypes", "dbm", "importlib", "mmap", "pkgutil", "shelve"}
_UNWATCHABLE_NAMES = {"builtins": {"input", "__import__"}, "sys": {"argv", "stdin", "modules"}}
# After `from os import stat`, the watcher's wrapper around `os.stat` is never called.
_UNTAPPED = {"stat", "lstat", "access", "getcwd", "readlink"}


class Reach:
    """What a walk over a game's code and data met."""

    def __init__(self) -> None:
        #: The user's own functions, and their caches.
        self.code: set[CodeType] = set()
        self.caches: list[Any] = []
        #: The names that may have been taken from each library.
        self._names: dict[str, set[str]] = {}
        self._attributes: set[str] = set()
        self._unwatchable: set[str] = set()

    def add_code(self, codes: Iterable[CodeType], built_ins: Iterable[str]) -> None:
        for code in codes:
            self.code.add(code)
            self._attributes.update(code.co_names)
        self._names.setdefault("builtins", set()).update(built_ins)

    def add_library(self, module: str | None, name: str = "") -> None:
        self._names.setdefault(_package(module), set()).add(name)

    def add_library_item(self, item: Any) -> None:
        """A module, a class or a function."""
        if isinstance(item, ModuleType):
            return self.add_library(item.__name__)
        self.add_library(item.__module__, item.__name__)
        is_direct = item.__module__ in ("posix", "nt") and not isinstance(item, type)
        if is_direct and (item.__name__ in _UNTAPPED or item.__name__.startswith("_path_")):
            self._unwatchable.add(f"os.{item.__name__}")

    def add_opaque(self, item: Any) -> None:
        """A library's object that shows only its repr, such as an open file or a data frame."""
        package = _package(type(item).__module__)
        if isinstance(item, BuiltinFunctionType):
            self.add_library_item(item)
            if not isinstance(owner := getattr(item, "__self__", None), ModuleType | None):
                self.add_library_item(type(owner))
                self.add_opaque(owner)
        elif package not in _PURE and package != "pathlib":
            self._unwatchable.add(f"{package}.{type(item).__name__}")

    def clear_caches(self) -> None:
        """So that what they hold is read again."""
        for cache in self.caches:
            cache.cache_clear()

    def unwatchable(self) -> list[str]:
        """What the game uses that could read something unseen."""
        libraries = self._names.keys() - _PURE
        known = {*map(_package, sys.stdlib_module_names)} - _UNWATCHABLE
        return sorted(self._unwatchable | libraries - known | self._used(_UNWATCHABLE_NAMES))

    def can_read(self) -> bool:
        return bool(self._names.keys() - _PURE or self._used(_READERS) or self.unwatchable())

    def _used(self, names: dict[str, set[str]]) -> set[str]:
        used = set()
        for library in names.keys() & self._names.keys():
            taken = self._names[library]
            if "" in taken:  # the whole module, of which any attribute may be asked
                taken = taken | self._attributes
            used |= taken & names[library]
        return used


def _package(module: str | None) -> str:
    """With `_heapq` counted as `heapq`."""
    return (module or "builtins").partition(".")[0].strip("_")
