"""A digest of a game's rules: their syntax, and the values that they reach.

A walk begins at the rule methods. From a function it goes to the globals, closures and defaults
that the function uses. From an object, a class or a module it goes to every member whose name any
of the code so far mentions, so it need not work out which variable holds which object.

The digest holds no comment, line number, address or hash seed, so every process finds the same
one. Libraries, and solvox itself, count by name. What is not known to be pure is an *obstacle*.
"""

import abc
import ast
import builtins
import collections
import contextlib
import copyreg
import dis
import enum
import functools
import hashlib
import importlib
import itertools
import re
import sys
import types
import typing
from collections.abc import Iterable, Iterator
from pathlib import Path, PurePath
from types import CodeType, FunctionType, ModuleType
from typing import Any, NamedTuple

from games.kit.errors import RulesError
from games.kit.game import Game
from solver.loading.catalogue import catalogue_name
from solver.loading.syntax import codes_in, find_syntax
from solver.loading.user_files import is_users_file, users_code

#: With the start, these decide a table's rows.
RULES = (
    *("moves", "moves_after", "ending", "tier", "symmetries", "canonical", "class_size"),
    *("throws", "scored"),
)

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
# These run when an object is made, so they are no part of rules that only use the object.
_CONSTRUCTORS = {"__init__", "__new__", "__post_init__", "__init_subclass__", "__set_name__"}
_ORDERING = {"enumerate", "iter", "join", "list", "next", "tuple", "zip"}
_NOT_SYNTAX = {"annotation", "ctx", "kind", "returns", "type_comment"}
_PLAIN = (type(None), type(...), type(NotImplemented), bool, float, complex, str, bytes, range)
_DESCRIPTORS = (
    *(types.MethodDescriptorType, types.WrapperDescriptorType, types.ClassMethodDescriptorType),
    *(types.MemberDescriptorType, types.GetSetDescriptorType),
)
_WRITTEN_IN_C = 1 << 8  # Python's flag for a type that cannot be changed
_TABLE_DEPTH = 4
_MOST_LAZY_VALUES = 100_000  # each may make further objects, without end
_is_users_file = functools.cache(is_users_file)


class Use(NamedTuple):
    """A name in the rules, and the first line that uses it."""

    name: str
    line: str


class Digest(NamedTuple):
    text: str
    #: Why the same digest may give other answers next time, with the line and the cure.
    obstacle: str | None
    #: Where the rules draw on a generator of random numbers that the whole program shares.
    shared_draw: Use | None
    #: The functions under `functools.cache` that the rules call.
    caches: list[Any]
    #: A digest of what each name holds, which shows where two digests differ.
    parts: dict[Use, bytes]

    def refuse_shared_draws(self) -> None:
        if use := self.shared_draw:
            raise RulesError(
                f"{use.line}: the rules draw random numbers with {use.name}, so a position has no "
                "one value. List what chance can do in `throws`, and give each throw's moves in "
                "moves_after(). solvox then weighs them all."
            )

    def change_to(self, later: "Digest") -> str | None:
        """What the rules have changed since this digest, with the line and the cure."""
        if later.text == self.text:
            return None
        changed = [use for use, part in later.parts.items() if self.parts.get(use) != part]
        use = next((use for use in changed if use.line), Use("their data", "The game"))
        return (
            f"{use.line}: the rules use {use.name}, and change it as they run. Keep all that "
            "changes in the state, build tables in __init__, and remember results with "
            "functools.cache."
        )


def digest_of(game: Game, methods: Iterable[str] = RULES) -> Digest:
    """The digest of these methods of the game, with its data as it is now."""
    with users_code():
        return _Walk(game, methods).digest()


def same_code(one: Game, other: Game, *methods: str) -> bool:
    """True only if these methods, or else all the rules, are sure to act alike in both games."""
    ours, theirs = digest_of(one, methods or RULES), digest_of(other, methods or RULES)
    return ours.text == theirs.text and ours.obstacle is None


class _Named(NamedTuple):
    """A value that the code reaches by a name."""

    use: Use
    value: Any


class _Class(NamedTuple):
    """A class whose members are used, but which is not called."""

    kind: type


#: What an item is, and what it holds.
_Opened = tuple[str, list[Any]]


class _Walk:
    def __init__(self, game: Game, methods: Iterable[str]) -> None:
        self._game = game
        # A user's game may be part of an installed package, or lie beside the built-in games.
        self._own_packages = {_package(kind.__module__) for kind in type(game).__mro__[:-1]}
        self._own_packages -= {"games", *sys.stdlib_module_names}
        self._own_module = None if catalogue_name(game) else type(game).__module__
        #: The line that first mentions each attribute. Python itself asks for the last two.
        self._attributes = dict.fromkeys([*methods, "keys", "_missing_"], "")
        self._uses_any_attribute = self._calls_any_class = False
        #: Each object that has members, with the names of those that have been walked.
        self._owners: list[tuple[Any, set[str]]] = []
        self._seen: dict[tuple[int, bool], tuple[int, Any]] = {}
        self._use = Use(type(game).__name__, "")
        self._ordered: dict[str, str] = {}
        self._unordered_sets: list[Use] = []
        self._lazy_values = 0
        self._obstacles: list[str] = []
        self._shared_draw: Use | None = None
        self._caches: list[Any] = []
        self._whole = hashlib.sha256()
        self._parts: dict[Use, Any] = collections.defaultdict(hashlib.sha256)

    def digest(self) -> Digest:
        pending: list[Any] = [self._game]
        while pending:
            self._walk(pending)
            # The code just walked may have mentioned members of objects that were met before it.
            pending = [
                (number, members)
                for number, (owner, walked) in enumerate(self._owners)
                if (members := self._new_members(owner, walked))
            ]
        self._obstacles += (
            f"{self._ordered[use.name]}: the rules depend on the order of the set {use.name}, "
            "which differs from run to run. Use sorted(), or a tuple."
            for use in self._unordered_sets
            if use.name in self._ordered
        )
        parts = {use: part.digest() for use, part in self._parts.items()}
        obstacle = self._obstacles[0] if self._obstacles else None
        return Digest(self._whole.hexdigest(), obstacle, self._shared_draw, self._caches, parts)

    def _walk(self, items: list[Any]) -> None:
        """Goes depth first, without recursion: a game's data may be a long chain."""
        stack = [(Use(type(self._game).__name__, ""), item) for item in reversed(items)]
        while stack:
            self._use, item = stack.pop()
            if type(item) is _Named:
                self._use = Use(item.use.name, item.use.line or self._use.line)
                label, inside = f"name {item.use.name}", [item.value]
            else:
                label, inside = self._open_once(item)
            entry = f"{len(label)} {label} {len(inside)}\n".encode(errors="backslashreplace")
            self._whole.update(entry)
            self._parts[self._use].update(entry)
            stack += ((self._use, each) for each in reversed(inside))

    def _open_once(self, item: Any) -> _Opened:
        kind = type(item)
        if kind is int:
            return hex(item), []
        if kind in _PLAIN:
            return ascii(item), []
        if kind not in (tuple, frozenset):  # Python shares equal constants or not, as it pleases
            key = (id(item.kind), True) if kind is _Class else (id(item), False)
            if key in self._seen:
                return f"again {self._seen[key][0]}", []
            self._seen[key] = len(self._seen), item  # kept alive, so that no id is used twice
        return self._open(item)

    def _open(self, item: Any) -> _Opened:
        kind = type(item)
        if kind in (tuple, list):
            if _is_plain_table(item):  # which may be long, and is far quicker to take whole
                with contextlib.suppress(ValueError):  # a number too long to print
                    return ascii(item), []
            return kind.__name__, list(item)
        if kind in (dict, types.MappingProxyType):
            return "dict", [list(item), list(item.values())]
        if kind in (set, frozenset):
            return "set", self._in_lasting_order(item)
        if kind is _Class:
            return self._class(item.kind)
        if kind is FunctionType:
            return self._function(item)
        if kind is CodeType:
            shape = item.co_argcount, item.co_kwonlyargcount, item.co_flags, item.co_varnames
            return "code", [item.co_code, item.co_consts, item.co_names, shape]
        if isinstance(item, ModuleType):
            return "module", self._members(item)
        if isinstance(item, type):
            constructors = (
                _Named(Use(name, ""), vars(base)[name])
                for base in item.__mro__
                if self._is_known(base)
                for name in sorted(_CONSTRUCTORS & vars(base).keys())
            )
            return "callable class", [_Class(item), *constructors]
        if self._is_known(kind):
            return "object", [_Class(kind), *self._inherited_data(item), *self._members(item)]
        return self._library_object(item)

    # Code

    def _function(self, function: FunctionType) -> _Opened:
        code, scope = function.__code__, function.__globals__
        module = str(scope.get("__name__"))
        given = [function.__defaults__, function.__kwdefaults__, *_closure(function)]
        if self._is_ours(module) or code.co_qualname.startswith("__create_fn__"):
            # Of solvox's code, and of what `dataclass` writes, only the use of attributes matters.
            for name in _attributes_behind(function):
                self._attributes.setdefault(name, "")
            return f"ours {function.__qualname__}", given
        if not self._is_users(module, scope.get("__file__")):
            label = self._library_name(module, function.__qualname__)
            return label, [] if _is_exported(function) else given
        used = [each for inner in codes_in(code) for each in self._read(inner, scope)]
        tree = find_syntax(function)
        if tree is None:  # typed at a prompt, say. Bytecode holds only for this version of Python.
            return f"bytecode {sys.version_info[:2]}", [code, *given, *used]
        for line, name in _ordered_names(tree):
            self._ordered.setdefault(name, f"{code.co_filename}, line {line}")
        tree.name, tree.decorator_list = "", []
        return f"function {_spelling(tree)}", [*given, *used, *self._members(function)]

    def _read(self, code: CodeType, scope: dict[str, Any]) -> Iterator[_Named]:
        """Notes the attributes that the code mentions, and yields its globals and imports."""
        steps = _steps(code)
        for at, step in enumerate(steps):
            name, line = step.argval, f"{code.co_filename}, line {_line_of(step, code)}"
            if step.opname in ("LOAD_GLOBAL", "LOAD_NAME", "STORE_GLOBAL"):
                value = scope.get(name, vars(builtins).get(name))
                self._calls_any_class |= value is type
                yield self._global(Use(name, line), value, steps[at + 1 :])
            elif step.opname == "IMPORT_NAME":
                self._use = Use(name, line)
                yield _Named(self._use, self._imported("." * steps[at - 2].argval + name, scope))
            elif step.opname == "MATCH_CLASS":
                self._uses_any_attribute = True
            elif step.opcode in dis.hasname:
                self._attributes[name] = self._attributes.get(name) or line
                self._uses_any_attribute |= name in ("__dict__", "__getattribute__")
                self._calls_any_class |= name == "__class__"

    def _global(self, use: Use, value: Any, later: list[dis.Instruction]) -> _Named:
        """Of `numpy.linalg.det`, only that function is reached, and not its modules."""
        for step in later:
            if step.opname in ("LOAD_ATTR", "LOAD_METHOD") and isinstance(value, ModuleType):
                use = Use(f"{use.name}.{step.argval}", use.line)
                value = getattr(value, step.argval, None)
                continue
            if step.opname in ("LOAD_ATTR", "LOAD_METHOD") and isinstance(value, type):
                value = _Class(value)
            elif step.opname == "CALL" and step.arg == 0 and _is_about_chance(value):
                self._use = use
                self._note_impure()  # a generator with no seed
            break
        return _Named(use, value)

    def _imported(self, name: str, scope: dict[str, Any]) -> list[ModuleType]:
        """What an import inside a function gives, even if that line has not run yet."""
        try:
            names = name, name.partition(".")[0] or name
            return [importlib.import_module(each, scope.get("__package__")) for each in names]
        except ImportError:
            self._note_impure()
            return []

    # Objects, and their members

    def _class(self, kind: type) -> _Opened:
        if not self._is_known(kind):
            return self._library_name(str(kind.__module__), kind.__qualname__), []
        related = [_Class(each) for each in (*kind.__bases__, type(kind))]
        choices = list(kind.__members__.items()) if issubclass(kind, enum.Enum) else []
        return f"class {kind.__name__}", [*related, *choices, *self._members(kind)]

    def _members(self, owner: Any) -> list[_Named]:
        walked: set[str] = set()
        self._owners.append((owner, walked))
        return self._new_members(owner, walked)

    def _new_members(self, owner: Any, walked: set[str]) -> list[_Named]:
        """The members that the code so far can reach, less those that have been walked."""
        members = _members_of(owner)
        names = sorted(name for name in members.keys() - walked if self._can_reach(owner, name))
        walked.update(names)
        return [
            _Named(Use(name, self._attributes.get(name, "")), self._value(owner, name, members))
            for name in names
        ]

    def _can_reach(self, owner: Any, name: str) -> bool:
        is_class = isinstance(owner, type)
        if name in _CONSTRUCTORS:
            return self._calls_any_class and is_class and not issubclass(owner, Game)
        if is_class and issubclass(owner, enum.Enum) and name in owner.__members__:
            return False  # they are walked with their class
        if name in self._attributes:
            return True
        is_ours = self._is_ours((owner if is_class else type(owner)).__module__)
        if name.startswith("_") and (name.endswith("_") or name == "_abc_impl"):
            # Operators call special methods without naming them. The rest is bookkeeping.
            member = vars(owner)[name] if is_class and not is_ours else None
            return name.startswith("__") and "annotate" not in name and _is_routine(member)
        if is_ours and not isinstance(owner, Game):
            return not is_class  # all the data of a Grid or of Fields counts
        return self._uses_any_attribute

    def _value(self, owner: Any, name: str, members: dict[str, Any]) -> Any:
        """A lazy attribute counts by its value, so that using it changes nothing."""
        member = members[name]
        if isinstance(member, classmethod) and not issubclass(owner, Game):
            return [member, owner]  # it may well call its class
        if not isinstance(member, functools.cached_property):
            return member
        if isinstance(owner, type):
            # The rules may make objects of their own, whose lazy values the walk never meets.
            is_called = (id(owner), False) in self._seen or self._calls_any_class
            return member.func if is_called or not issubclass(owner, Game) else None
        self._lazy_values += 1
        if self._lazy_values > _MOST_LAZY_VALUES:
            self._note_impure()
            return None
        try:
            return getattr(owner, name)
        except Exception:  # the rules may never ask for it under these options
            return member.func

    def _inherited_data(self, item: Any) -> list[Any]:
        """What an object holds by being an enum, a tuple, a dict or the like."""
        if isinstance(item, enum.Enum):
            return [item.name, item.value]
        bases = (base for base in type(item).__mro__[:-1] if base not in (abc.ABC, typing.Generic))
        return [] if all(map(self._is_known, bases)) else self._as_pickled(item)

    # Libraries

    def _library_object(self, item: Any) -> _Opened:
        kind, owner = type(item), getattr(item, "__self__", None)
        if isinstance(item, staticmethod | classmethod):
            return kind.__name__, [item.__func__]
        if isinstance(item, property):
            return "property", [item.fget, item.fset]
        if isinstance(item, _DESCRIPTORS):
            return f"descriptor {item.__name__}", [_Class(item.__objclass__)]
        if _is_shared_generator(owner) or _is_shared_generator(item):
            self._shared_draw = self._shared_draw or self._use
        if callable(item) and not isinstance(owner, ModuleType | None):
            return "method", [getattr(item, "__func__", item.__name__), owner]
        if isinstance(item, functools._lru_cache_wrapper):
            self._caches.append(item)
            return "cache", [item.__wrapped__]
        if _package(kind.__module__) == "numba" and hasattr(item, "py_func"):
            return "numba", [item.py_func]
        if _is_exported(item) or kind is types.BuiltinFunctionType:
            return self._library_name(_module_of(item), item.__name__), []
        if item is sys.stdout or item is sys.stderr:
            return "output", []
        if isinstance(item, PurePath):
            return "path", [str(item), *self._members(_DISK)]
        if _package(kind.__module__) not in _PURE or _is_about_chance(kind):
            self._note_impure()
            return "unknown", []
        if kind.__name__ in ("dict_keys", "dict_values", "dict_items"):
            return kind.__name__, list(item)
        if kind.__name__ == "ndarray" and not item.dtype.hasobject:
            content = hashlib.sha256(item.tobytes()).hexdigest()
            return f"array {item.dtype} {item.shape} {content}", []
        return "data", [_Class(kind), *self._as_pickled(item)]

    def _as_pickled(self, item: Any) -> list[Any]:
        """All that a copy of the object would be made from."""
        try:
            reduce: Any = copyreg.dispatch_table.get(type(item), lambda it: it.__reduce_ex__(4))
            _, *parts = reduce(item)
        except Exception:
            self._note_impure()
            return []
        return [list(part) if isinstance(part, Iterator) else part for part in parts]

    def _library_name(self, module: str, name: str) -> str:
        package = _package(module)
        if package not in _PURE or name in _IMPURE.get(package, ()):
            self._note_impure()
        self._calls_any_class |= (package, name) == ("dataclasses", "replace")
        self._uses_any_attribute |= name in _REFLECTION.get(package, ())
        return f"library {package}.{name}"

    def _in_lasting_order(self, items: Iterable[Any]) -> list[Any]:
        """A set of numbers keeps its own order, which the rules may depend on."""
        listed = list(items)
        if len(listed) < 2 or all(map(_has_fixed_hash, listed)):
            return listed
        self._unordered_sets.append(self._use)
        return sorted(listed, key=_sorting_text)

    def _note_impure(self) -> None:
        where = self._use.line or type(self._game).__name__
        self._obstacles.append(
            f"{where}: the rules use {self._use.name}, which may give another answer next time. "
            "Use it in __init__ or at the top of the file, and keep the result as plain values."
        )

    def _is_known(self, kind: type) -> bool:
        """Whether the class is the user's or solvox's, and not a library's."""
        if kind.__flags__ & _WRITTEN_IN_C:
            return False
        module = str(kind.__module__)
        if module in ("abc", "builtins", "types"):  # as a class that is made at run time may claim
            return not _is_exported(kind)
        if module not in sys.modules:  # the helpers beside a game are forgotten once it is loaded
            return _package(module) not in sys.stdlib_module_names
        file = getattr(sys.modules[module], "__file__", None)
        return self._is_ours(module) or self._is_users(module, file)

    def _is_ours(self, module: str) -> bool:
        is_kit = _package(module) == "games"
        return is_kit and module != self._own_module

    def _is_users(self, module: str, file: str | None) -> bool:
        if file and file.endswith((".so", ".pyd")):  # there is no seeing what machine code does
            return False
        if module == self._own_module or _package(module) in self._own_packages:
            return True
        return _is_users_file(file) if file else _package(module) not in sys.stdlib_module_names


#: The methods by which a path, which is otherwise a plain value, reads the disk.
_DISK = ModuleType("disk")
vars(_DISK).update(dict.fromkeys({*dir(Path)} - {*dir(PurePath)}, open))


def _members_of(owner: Any) -> dict[str, Any]:
    """An object's attributes, with those in slots and those that are not yet computed."""
    members = dict(getattr(owner, "__dict__", {}))
    if isinstance(owner, type | ModuleType | FunctionType):
        return members
    for kind in type(owner).__mro__[:-1]:
        for name, member in vars(kind).items():
            if isinstance(member, functools.cached_property):
                members.setdefault(name, member)
            elif isinstance(member, types.MemberDescriptorType):
                with contextlib.suppress(AttributeError):  # the slot is empty
                    members[name] = getattr(owner, name)
    return members


def _closure(function: FunctionType) -> Iterator[_Named]:
    code = function.__code__
    for name, cell in zip(code.co_freevars, function.__closure__ or (), strict=True):
        with contextlib.suppress(ValueError):  # it is not yet assigned
            value = cell.cell_contents
            # `super()` and a frozen dataclass keep their class here, and never call it.
            is_own_class = name == "__class__" or function.__name__.endswith("attr__")
            value = _Class(value) if is_own_class and isinstance(value, type) else value
            yield _Named(Use(name, ""), value)


@functools.lru_cache(maxsize=1024)
def _attributes_behind(function: FunctionType) -> set[str]:
    """Every name that a function of solvox mentions, or that its helper functions do."""
    names: set[str] = set()
    functions = [function]
    for each in functions:
        for name in {name for code in codes_in(each.__code__) for name in code.co_names} - names:
            names.add(name)
            helper = each.__globals__.get(name)
            if isinstance(helper, FunctionType) and _package(helper.__module__) == "games":
                functions.append(helper)
    return {name for name in names if not name.startswith("__")}


@functools.lru_cache(maxsize=1024)
def _steps(code: CodeType) -> list[dis.Instruction]:
    padding = ("EXTENDED_ARG", "PRECALL", "PUSH_NULL")
    return [step for step in dis.get_instructions(code) if step.opname not in padding]


def _line_of(step: dis.Instruction, code: CodeType) -> int:
    return (step.positions and step.positions.lineno) or code.co_firstlineno


def _spelling(node: Any) -> str:
    """Syntax as text, without docstrings, annotations, or what only some Pythons record."""
    if isinstance(node, list):
        return f"[{' '.join(_spelling(each) for each in node if not _is_docstring(each))}]"
    if isinstance(node, ast.Constant):
        return hex(node.value) if type(node.value) is int else ascii(node.value)
    if not isinstance(node, ast.AST):
        return ascii(node)
    fields = ((name, part) for name, part in ast.iter_fields(node) if name not in _NOT_SYNTAX)
    inside = " ".join(f"{name}={_spelling(part)}" for name, part in fields if part)
    return f"{type(node).__name__}({inside})"


def _is_docstring(node: Any) -> bool:
    return isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant)


def _ordered_names(tree: ast.AST) -> Iterator[tuple[int, str]]:
    """The line and the name of each collection whose items are numbered, or whose first is kept."""
    for node in ast.walk(tree):
        if isinstance(node, ast.Call) and _last_name(node.func) in _ORDERING:
            yield from zip(itertools.repeat(node.lineno), map(_last_name, node.args))
        elif isinstance(node, ast.For) and _keeps_first(node):
            yield node.lineno, _last_name(node.iter)


def _keeps_first(loop: ast.For) -> bool:
    """Whether it can stop early with a result that depends on where it stopped."""
    inside = list(ast.walk(loop))
    names = [node for node in inside if isinstance(node, ast.Name)]
    varying = {name.id for name in names if isinstance(name.ctx, ast.Store)}
    results = [node for node in inside if isinstance(node, ast.Return)]
    returned = {getattr(part, "id", None) for node in results for part in ast.walk(node)}
    has_break = any(isinstance(node, ast.Break) for node in inside)
    return has_break or len(set(map(_spelling, results))) > 1 or not varying.isdisjoint(returned)


def _last_name(node: ast.expr) -> str:
    """`rays`, for `self.rays[cell]` or for a comprehension over it."""
    if isinstance(node, ast.GeneratorExp | ast.ListComp):
        node = node.generators[0].iter
    while isinstance(node, ast.Subscript):
        node = node.value
    return getattr(node, "attr", None) or getattr(node, "id", "")


def _is_plain_table(items: Any) -> bool:
    """Whether it holds only numbers and text, in tuples and lists that nest a few deep."""
    for _ in range(_TABLE_DEPTH):
        kinds = set(map(type, items))
        if kinds <= {int, *_PLAIN}:
            return True
        if not kinds <= {tuple, list}:
            return False
        items = list(itertools.chain.from_iterable(items))
    return False


def _has_fixed_hash(item: Any) -> bool:
    if isinstance(item, tuple | frozenset):
        return all(map(_has_fixed_hash, item))
    return type(item) in (int, bool, float)


def _sorting_text(item: Any) -> str:
    """Text that is the same in every process."""
    if isinstance(item, frozenset):
        return ascii(sorted(map(_sorting_text, item)))
    if isinstance(item, tuple):
        return ascii(list(map(_sorting_text, item)))
    return re.sub(r" at 0x[0-9a-fA-F]+", "", ascii(item))


def _is_routine(member: Any) -> bool:
    return callable(member) or isinstance(member, classmethod | property)


def _is_exported(item: Any) -> bool:
    """Whether a module offers the item under its own name, so that the name says what it is."""
    name = getattr(item, "__name__", None)
    return isinstance(name, str) and getattr(sys.modules.get(_module_of(item)), name, None) is item


def _is_about_chance(item: Any) -> bool:
    return "random" in _module_of(item).replace("_", "").split(".")


def _is_shared_generator(item: Any) -> bool:
    if getattr(item, "__name__", None) in ("ranf", "sample", "seed") and _is_exported(item):
        return _is_about_chance(item)  # NumPy has these as functions, and the rest as methods
    homes = ("random", "_inst"), ("numpy.random.mtrand", "_rand")
    return any(item is getattr(sys.modules.get(home), name, ...) for home, name in homes)


def _module_of(item: Any) -> str:
    return str(getattr(item, "__module__", None) or type(item).__module__)


def _package(module: str | None) -> str:
    """The top of a module's name, with `_heapq` counted as `heapq`."""
    package = str(module).partition(".")[0]
    return package.lstrip("_") if package in sys.stdlib_module_names else package
