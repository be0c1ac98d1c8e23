"""A digest of all the code and data that a user's game can reach.

It changes when a method, a helper, a global or a closure's contents change, in a file or in a
notebook. It holds no address, line number or hash order, so every process finds the same one.
For a game that reads nothing from outside itself, its value is part of table format 1.
"""

import contextlib
import dis
import enum
import functools
import hashlib
import importlib.util
import os
import re
import sys
from collections.abc import Iterator, Mapping
from types import CodeType, FunctionType, ModuleType
from typing import Any

from games.kit.game import Game
from games.loading.neighbours import codes_in
from games.loading.user_file import file_of, is_users_file, users_code
from solver.pipeline.identity import released_names
from solver.pipeline.identity.reach import Reach

_PLAIN = (type(None), bool, int, float, complex, str, bytes, range)
_OURS = ("games", "solver")
_LOADS = ("LOAD_GLOBAL", "LOAD_NAME")
_BOOKKEEPING = {
    *("__module__", "__doc__", "__dict__", "__weakref__", "__annotations__", "__slotnames__"),
    *("__firstlineno__", "__static_attributes__", "__annotate_func__", "__annotations_cache__"),
    *("__dataclass_fields__", "__dataclass_params__", "_abc_impl", "_value2member_map_"),
}
_is_users_file = functools.cache(is_users_file)


def source_digest(game: Game) -> tuple[str, Reach | None]:
    """The digest, and what the game reaches if its methods can read from outside it."""
    file = file_of(type(game))
    loaded = {module.__name__: module for module in file.modules} if file else {}
    root = file and file.digest, game
    with users_code():
        walk = _Walk(game, loaded)
        digest = walk.digest(root)
        can_read = walk.reach.can_read()
        if can_read or (file and file.reads):
            digest = _Walk(game, loaded, is_reader=True).digest((root, file and file.reads))
    return digest, walk.reach if can_read else None


class _Walk:
    def __init__(self, game: Game, from_file: dict[str, ModuleType], is_reader: bool = False):
        self.reach = Reach()
        self._loaded, self._is_reader = from_file, is_reader
        self._own_packages = {_package(kind) for kind in type(game).__mro__} - {*_OURS, "builtins"}
        self._numbers: dict[Any, int] = {}
        self._alive: list[Any] = []  # so that no id is used twice

    def digest(self, root: Any) -> str:
        """Depth first, without recursion: a game's data may be a long chain."""
        digest = hashlib.sha256()
        pending = [root]
        while pending:
            item = pending.pop()
            inside: list[Any] = []
            if type(item) in _PLAIN:
                label = hex(item) if type(item) is int else ascii(item)
            elif id(item) in self._numbers:
                label = f"again {self._numbers[id(item)]}"
            else:
                # Python shares equal constants or not as it pleases, so they are never "again".
                if not isinstance(item, tuple | frozenset | CodeType):
                    self._numbers[id(item)] = len(self._numbers)
                    self._alive.append(item)
                label, inside = self._open(item)
            digest.update(f"{label} {len(inside)}\n".encode(errors="backslashreplace"))
            pending += reversed(inside)
        return digest.hexdigest()

    def _open(self, item: Any) -> tuple[str, list[Any]]:
        """What the item is, and what it holds."""
        kind = type(item)
        if kind in (tuple, list):
            return kind.__name__, list(item)
        if kind in (set, frozenset):
            return "set", sorted(item, key=_without_addresses)
        if kind is dict:
            return "dict", list(item.items())
        if isinstance(item, CodeType):
            return "code", [item.co_code, item.co_consts, item.co_names, item.co_argcount]
        if isinstance(item, ModuleType):
            if not self._is_own_module(item):
                self.reach.add_library_item(item)
                return f"module {released_names.module_name(item.__name__)}", []
            # It is kept in a variable, where it may be asked for anything.
            return "module", [entry for entry in vars(item).items() if entry[0][:2] != "__"]
        if isinstance(item, FunctionType):
            return self._function(item)
        if isinstance(item, type):
            if not self._is_own(item):
                self.reach.add_library_item(item)
                return f"class {released_names.qualified_name(item)}", []
            members = [(k, v) for k, v in vars(item).items() if k not in _BOOKKEEPING]
            return "class", [item.__bases__, *members]
        return "object", [kind, *self._contents(item)]

    def _function(self, function: FunctionType) -> tuple[str, list[Any]]:
        cells = []
        for cell in function.__closure__ or ():
            with contextlib.suppress(ValueError):  # not yet assigned
                cells.append(cell.cell_contents)
        code = function.__code__
        if not _is_users_file(code.co_filename) and _package(function) not in self._own_packages:
            self.reach.add_library_item(function)
            wrapped = list(filter(callable, cells))  # a decorator may hold a user's function
            return f"library {released_names.qualified_name(function)}", wrapped
        scope = function.__globals__
        self.reach.add_code(codes_in(code), {*_operands(code, *_LOADS)} - scope.keys())
        used = [(name, scope[name]) for name in _globals_read(code) if name in scope]
        used += [(name, self._imported(name, scope)) for name in _operands(code, "IMPORT_NAME")]
        given = [function.__defaults__, function.__kwdefaults__, vars(function), *cells]
        # The file's own digest covers its text, and bytecode differs between Pythons.
        text: Any = function.__qualname__ if function.__module__ in self._loaded else code
        if self._is_reader:
            # A read may choose between functions of one name, and a copy reads its own folder.
            text = code, scope.get("__file__")
        return "function", [text, *given, *self._narrowed(used, _words(code))]

    def _narrowed(self, used: list[tuple[str, Any]], words: list[str]) -> Iterator[Any]:
        """In place of each of the user's modules, those of its members that the code names."""
        modules = []
        for name, item in used:
            if not self._is_own_module(item):
                yield name, item
            elif item not in modules:
                modules.append(item)
                used += [(word, vars(item)[word]) for word in words if word in vars(item)]

    def _imported(self, name: str, scope: dict[str, Any]) -> ModuleType | None:
        """The user's module that a function imports, even if that line has not run yet."""
        for spelling in name, f".{name}":
            with contextlib.suppress(ImportError, ValueError):
                spec = importlib.util.find_spec(spelling, scope.get("__package__"))
                if spec and spec.has_location and _is_users_file(spec.origin):
                    return importlib.import_module(spec.name)
        if name not in self._loaded:
            self.reach.add_library(name)
        return self._loaded.get(name)

    def _contents(self, item: Any) -> list[Any]:
        if item is os.environ:
            return []  # only the variables that are read count, and a solve records those
        if isinstance(item, enum.Enum):
            return [item.name, item.value]
        if isinstance(item, property):
            return [item.fget]
        if isinstance(item, functools.cached_property):
            return [item.func]
        if isinstance(item, functools.partial):
            return [item.func, item.args, item.keywords]
        if hasattr(type(item), "__func__"):  # a bound, static or class method
            return [item.__func__, getattr(item, "__self__", None)]
        if callable(item) and hasattr(item, "__wrapped__") and not self._is_own(type(item)):
            if hasattr(item, "cache_clear"):
                self.reach.caches.append(item)
            return [item.__wrapped__]
        if self._is_own(type(item)) or isinstance(item, Game):
            fields = _fields(item)
            inherited = _data(item) if not isinstance(item, Game) else []
            return [*fields.items(), *inherited]
        if data := _data(item):
            return data
        self.reach.add_opaque(item)
        return [released_names.object_name(item) or _without_addresses(item)]

    def _is_own(self, kind: type) -> bool:
        module = self._loaded.get(kind.__module__) or sys.modules.get(kind.__module__)
        return module is None or _package(kind) in self._own_packages or self._is_own_module(module)

    def _is_own_module(self, module: Any) -> bool:
        if not isinstance(module, ModuleType):
            return False
        package = module.__name__.partition(".")[0]
        if file := vars(module).get("__file__"):
            return _is_users_file(file) or package in self._own_packages
        return package not in sys.stdlib_module_names or package == "__main__"


def _fields(item: Any) -> dict[str, Any]:
    """An object's attributes, the same whether or not its lazy ones have been used yet."""
    fields = dict(getattr(item, "__dict__", {}))
    for kind in type(item).__mro__:
        for name, member in vars(kind).items():
            if isinstance(member, functools.cached_property) or name in _slots(kind):
                with contextlib.suppress(Exception):
                    fields[name] = getattr(item, name)
    return dict(sorted(released_names.field_names(type(item), fields).items()))


def _slots(kind: type) -> Any:
    return vars(kind).get("__slots__", ())


def _data(item: Any) -> list[Any]:
    """What a library's container holds. A repr may abbreviate it."""
    if isinstance(item, Mapping):
        return list(item.items())
    if isinstance(item, set | frozenset):
        return [frozenset(item)]
    if isinstance(item, list | tuple):
        return list(item)
    if hasattr(type(item), "tolist"):
        return [item.tolist()]
    if type(item).__name__ == "SimpleNamespace":
        return list(vars(item).items())
    return []


def _package(item: Any) -> str:
    return (item.__module__ or "").partition(".")[0]


def _without_addresses(item: Any) -> str:
    return re.sub(r" at 0x[0-9a-fA-F]+", "", ascii(item))


def _words(code: CodeType) -> list[str]:
    """Every name and string, any of which `getattr` may be given."""
    words = (word for each in codes_in(code) for word in (*each.co_names, *each.co_consts))
    return sorted({word for word in words if isinstance(word, str) and word[:2] != "__"})


def _globals_read(code: CodeType) -> list[str]:
    """Not every name: a notebook's `moves = ...` has no bearing on `self.moves`."""
    names = _operands(code, *_LOADS)
    return _words(code) if "globals" in names else [name for name in names if name[:2] != "__"]


def _operands(code: CodeType, *operations: str) -> list[str]:
    steps = (step for each in codes_in(code) for step in dis.get_instructions(each))
    return sorted({step.argval for step in steps if step.opname in operations})
