"""What the digest of a user's game calls solvox's own modules, classes, functions and fields.

These names are part of table format 1, as they decide folder names. They stay as they are when
the code moves or is renamed. tests/data/released_folders.toml holds folders that rest on them.
"""

import functools
from typing import Any

from games.loading.catalogue import CATALOGUE

#: A class or function that has been renamed: its qualified name today, and in format 1.
_RENAMED = {name: f"_{name}" for name in ("LineGame", "EitherMarkGame")}
_RENAMED |= {f"FillingGame.{name}": f"Quox.{name}" for name in ("moves", "move_name")}
_RENAMED |= {"ReleasedFillingGame.ending": "Quox.ending"}
#: By the name of a class: a field's name today, and in format 1. None leaves out a field that
#: format 1 lacks, which must then follow from the others or from the game's options.
_FIELDS: dict[str, dict[str, str | None]] = {
    "FillingGame": dict.fromkeys(("_solvox_masks", "_solvox_turns", "_solvox_stuck_value")),
    "ReleasedFillingGame": {"_solvox_keeps_rules": None},
    "RubiksMagic": {"_solvox_flips": None},
    "Tiles": {"_faces": None},
}
# The private base classes of format 1, each with a game that inherits it and its methods.
_PRIVATE_BASES = {
    "_LineGame": ("tictactoe", ("__init__", "ending")),
    "_EitherMarkGame": ("wildox", ("symmetries", "parse", "move_name")),
    "_FillingGame": ("quox", ("start", "tier", "symmetries", "format", "parse")),
}
# The classes whose objects were named by their module.
_HOMES = {"Tiles": "games.magic_tiles"}


def module_name(name: str) -> str:
    """Format 1 knows of no folders inside `games`."""
    package, *inside = name.split(".")
    return f"games.{inside[-1]}" if package == "games" and inside else name


def qualified_name(item: Any) -> str:
    """Of a class or a function."""
    name: str = item.__qualname__
    if not _is_ours(item):
        return name
    owner, dot, member = name.partition(".")
    return _inherited().get(item) or _RENAMED.get(name, _RENAMED.get(owner, owner) + dot + member)


def object_name(item: Any) -> str | None:
    """In place of a default repr, which says where the class lives."""
    kind = type(item)
    if not _is_ours(kind) or kind.__repr__ is not object.__repr__:
        return None
    name = qualified_name(kind)
    return f"<{_HOMES.get(name) or module_name(kind.__module__)}.{name} object>"


def field_names(kind: type, fields: dict[str, Any]) -> dict[str, Any]:
    """The fields of a user's subclass, which include those that its base classes set."""
    names: dict[str, str | None] = {}
    for base in filter(_is_ours, reversed(kind.__mro__)):
        names |= _FIELDS.get(base.__name__, {})
    return {name: field for key, field in fields.items() if (name := names.get(key, key))}


def _is_ours(item: Any) -> bool:
    return (item.__module__ or "").partition(".")[0] == "games"


@functools.cache
def _inherited() -> dict[Any, str]:
    return {
        getattr(CATALOGUE[game].kind, method): f"{base}.{method}"
        for base, (game, methods) in _PRIVATE_BASES.items()
        for method in methods
    }
