"""Keeps the import paths of solvox 1.0 working.

A table belongs to the very text of its game's file, so editing an import there would orphan it.
"""

import importlib
import sys
from types import ModuleType

from games.kit.scoring import result
from games.loading.catalogue import CATALOGUE

_MOVED = {
    "kit": ("errors", "game", "grid", "limits", "notation", "options", "placing"),
    "loading": ("catalogue", "spec", "user_file"),
    "text": ("appearance", "gestures", "position"),
}
_SHARED_FILES = {
    "tictactoe": ("wildox", "diox"),
    "filling": ("quox", "tactox"),
    "strips": ("oddswins", "winners-or-losers"),
}


def add_released_paths() -> None:
    modules = {
        name: importlib.import_module(f"games.{folder}.{name}")
        for folder, names in _MOVED.items()
        for name in names
    }
    vars(modules["game"])["result"] = result
    modules["magic_tiles"] = importlib.import_module("games.kit.tiles")
    for name, games in _SHARED_FILES.items():
        modules[name] = sys.modules.get(f"games.{name}") or ModuleType(f"games.{name}")
        vars(modules[name]).update({CATALOGUE[g].kind.__name__: CATALOGUE[g].kind for g in games})
    for name, module in modules.items():
        sys.modules[f"games.{name}"] = module
        setattr(sys.modules["games"], name, module)
