"""Strongly solve two-player games, and ask questions of their tables.

Each name is imported when it is first used, so that a query never waits for numba.
"""

import importlib
import importlib.util
import os
import re
import sys
from pathlib import Path
from types import ModuleType

from solver.version import __version__ as __version__

# The stub lists the public names for type checkers, and so it serves as the list here too.
_STUB = Path(__file__).with_suffix(".pyi").read_text()
_HOMES = {name: module for module, name in re.findall(r"from (\S+) import \W*(\w+)", _STUB)}
__all__ = sorted(_HOMES)


class _Package(ModuleType):
    """Imports each public name when it is first asked for."""

    def __getattr__(self, name: str) -> object:
        if name not in _HOMES:
            raise AttributeError(f"module 'solver' has no attribute {name!r}")
        return getattr(importlib.import_module(_HOMES[name]), name)

    def __setattr__(self, name: str, item: object) -> None:
        # Importing the package solver.rules would otherwise hide the function solver.rules.
        if name not in _HOMES or not isinstance(item, ModuleType):
            super().__setattr__(name, item)

    def __dir__(self) -> list[str]:
        return __all__


def _require_our_games() -> None:
    """Refuses to run if a user's own `games`, beside their script, hides our package."""
    found = getattr(sys.modules.get("games"), "__spec__", None) or importlib.util.find_spec("games")
    folders = (found and found.submodule_search_locations) or ()
    if found and not any(os.path.isdir(os.path.join(each, "kit")) for each in folders):
        raise ImportError(
            f"{next(iter(folders), found.origin)} hides the package `games`, which is part of "
            "solvox. Rename it, or run Python from another folder."
        )


_require_our_games()
sys.modules[__name__].__class__ = _Package
