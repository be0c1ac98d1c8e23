"""Keeps the import paths of solvox 1.0 working.

A table belongs to the very text of its game's file, so editing an import there would orphan it.
"""

import importlib
import sys
from types import ModuleType

from games.loading.catalogue import CATALOGUE

_MOVED = {
    "kit": ("errors", "game", "grid", "limits", "notation", "options", "placing"),
    "loading": ("catalogue", "spec", "user_file"),
    "text": ("appearance", "gestures", "position"),
}
#: What has since left one of those modules, by the module that it left and the one that it is in.
_SPLIT_OFF = {
    ("game", "kit.scoring"): ("result",),
    ("position", "text.reading"): ("read_position",),
    ("position", "text.records"): ("find_move", "list_moves", "play_moves"),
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
    for (old, new), names in _SPLIT_OFF.items():
        home = importlib.import_module(f"games.{new}")
        vars(modules[old]).update({name: getattr(home, name) for name in names})
    modules["magic_tiles"] = importlib.import_module("games.kit.tiles")
    for name, games in _SHARED_FILES.items():
        modules[name] = sys.modules.get(f"games.{name}") or ModuleType(f"games.{name}")
        vars(modules[name]).update({CATALOGUE[g].kind.__name__: CATALOGUE[g].kind for g in games})
    for name, module in modules.items():
        sys.modules[f"games.{name}"] = module
        setattr(sys.modules["games"], name, module)
