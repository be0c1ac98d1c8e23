"""A digest of all the code and data that a user's game can reach.

It changes when a method, a helper, a global or a closure's contents change, in a file or in a
notebook. It holds no address, line number or hash order, so every process finds the same one.
"""

import contextlib
import dis
import enum
import functools
import hashlib
import re
import sys
from collections.abc import Iterator, Mapping
from types import CodeType, FunctionType, ModuleType
from typing import Any

from games.game import Game
from games.user_file import file_of, is_users_file, users_code

_PLAIN = (type(None), bool, int, float, complex, str, bytes, range)
_OURS = ("games", "solver")
_BOOKKEEPING = {
    *("__module__", "__doc__", "__dict__", "__weakref__", "__annotations__", "__slotnames__"),
    *("__firstlineno__", "__static_attributes__", "__annotate_func__", "__annotations_cache__"),
    *("__dataclass_fields__", "__dataclass_params__", "_abc_impl", "_value2member_map_"),
}
_is_users_file = functools.cache(is_users_file)


def source_digest(game: Game) -> str:
    file = file_of(type(game))
    walk = _Walk(game, {module.__name__: module for module in file.modules} if file else {})
    with users_code():
        return walk.digest((file and file.digest, game))


class _Walk:
    def __init__(self, game: Game, loaded_from_file: dict[str, ModuleType]) -> None:
        self._loaded = loaded_from_file
        self._own_packages = {_package(kind) for kind in type(game).__mro__} - {*_OURS, "builtins"}
        self._numbers: dict[Any, int] = {}
        self._alive: list[Any] = []  # so that no id is used twice

    def digest(self, root: Any) -> str:
        """Depth first, without recursion: a game's data may be a long chain."""
        digest = hashlib.sha256()
        pending = [root]
        while pending:
            item = pending.pop()
            if type(item) in _PLAIN:
                label, inside = hex(item) if type(item) is int else ascii(item), []
            elif id(item) in self._numbers:
                label, inside = f"again {self._numbers[id(item)]}", []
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
            return f"module {item.__name__.rstrip('0123456789')}", []
        if isinstance(item, FunctionType):
            return self._function(item)
        if isinstance(item, type):
            if not self._is_own(item):
                return f"class {item.__qualname__}", []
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
            # A library's decorator may hold a user's function.
            return f"library {function.__qualname__}", [c for c in cells if callable(c)]
        names = sorted(_names(code))
        used = [(n, function.__globals__[n]) for n in names if n in function.__globals__]
        given = [function.__defaults__, function.__kwdefaults__, vars(function), *cells]
        imported = [self._loaded.get(name) or sys.modules.get(name) for name in _imports(code)]
        from_modules = self._members([*dict(used).values(), *imported], names)
        # The file's own digest covers its text, and bytecode differs between Pythons.
        text = function.__qualname__ if function.__module__ in self._loaded else code
        return "function", [text, *used, *given, *from_modules, *self._held_modules(cells)]

    def _members(self, holders: list[Any], names: list[str]) -> Iterator[Any]:
        """The attributes with these names, of the user's modules and their submodules."""
        modules = [each for each in holders if self._is_own_module(each)]
        for module in modules:
            for name in filter(vars(module).__contains__, names):
                member = vars(module)[name]
                if self._is_own_module(member) and member not in modules:
                    modules.append(member)
                yield name, member

    def _held_modules(self, holders: Any) -> Iterator[Any]:
        """A module kept in a variable may be asked for anything."""
        for module in filter(self._is_own_module, holders):
            yield from self._members([module], [n for n in vars(module) if n[:2] != "__"])

    def _contents(self, item: Any) -> list[Any]:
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
            return [item.__wrapped__]
        if self._is_own(type(item)) or isinstance(item, Game):
            fields = _fields(item)
            inherited = _data(item) if not isinstance(item, Game) else []
            return [*fields.items(), *self._held_modules(fields.values()), *inherited]
        return _data(item) or [_without_addresses(item)]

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
    return dict(sorted(fields.items()))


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


def _codes(code: CodeType) -> Iterator[CodeType]:
    yield code
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _codes(constant)


def _names(code: CodeType) -> set[str]:
    return {name for each in _codes(code) for name in each.co_names if name[:2] != "__"}


def _imports(code: CodeType) -> list[str]:
    steps = (step for each in _codes(code) for step in dis.get_instructions(each))
    return [step.argval for step in steps if step.opname == "IMPORT_NAME"]
