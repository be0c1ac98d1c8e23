"""Loads a user's own game from a file, and points to the user's line when its code fails."""

import contextlib
import importlib.util
import itertools
import sys
import sysconfig
import traceback
import weakref
from collections.abc import Iterator
from pathlib import Path
from types import ModuleType
from typing import NamedTuple

from games.kit.errors import RulesError, SolvoxError, UsageError, quoted
from games.kit.game import Game
from games.loading.neighbours import Neighbours, fresh_spec


class GameFile(NamedTuple):
    path: Path
    #: Its module, and then those of the helpers that it imports from its folder.
    modules: tuple[ModuleType, ...]


_FILES: weakref.WeakKeyDictionary[type, GameFile] = weakref.WeakKeyDictionary()
_LOADS = itertools.count()
_GAMES_FOLDER = Path(sys.modules["games"].__path__[0]).resolve()
_OUR_FOLDERS = (_GAMES_FOLDER, _GAMES_FOLDER.with_name("solver"))


def file_of(kind: type) -> GameFile | None:
    return _FILES.get(kind)


def load_game_class(name: str) -> type[Game]:
    """Runs the file afresh, with any helpers beside it, and returns the game that it defines."""
    try:
        path = Path(name).expanduser().resolve()
        with path.open("rb"):
            pass
    except (OSError, ValueError, RuntimeError) as error:
        reason = getattr(error, "strerror", None) or error
        raise UsageError(f"Cannot read the game file {quoted(name, 300)}: {reason}.") from None
    neighbours = Neighbours(path.parent, is_users_file)
    # A name of its own, because the file may well be called games.py or solver.py.
    spec = fresh_spec(f"_solvox_game_{next(_LOADS)}", path)
    module = sys.modules[spec.name] = importlib.util.module_from_spec(spec)
    with users_code(), neighbours.importable():
        assert spec.loader
        spec.loader.exec_module(module)
    kind = _the_game_in(module, path)
    _FILES[kind] = GameFile(path, (module, *neighbours.helpers))
    return kind


@contextlib.contextmanager
def users_code() -> Iterator[None]:
    """Turns a failure inside a user's game into a RulesError with the user's file and line."""
    try:
        yield
    except (SolvoxError, MemoryError):
        raise
    except SyntaxError as error:
        raise RulesError(f"{error.filename}, line {error.lineno}: {error.msg}.") from error
    except (Exception, SystemExit) as error:
        frames = traceback.extract_tb(error.__traceback__)
        if isinstance(error.__cause__, StopIteration):  # in a generator, whose frame only it has
            frames.extend(traceback.extract_tb(error.__cause__.__traceback__))
        own = [frame for frame in frames if is_users_file(frame.filename)]
        if not own:
            raise
        is_late_import = isinstance(error, ModuleNotFoundError) and own[-1].name != "<module>"
        hint = "\nHint: import a file beside the game at the top of the file." * is_late_import
        raise RulesError(
            f"{own[-1].filename}, line {own[-1].lineno}: {type(error).__name__}: {error}\n"
            f"    {own[-1].line}{hint}"
        ) from error


def is_users_file(filename: str) -> bool:
    """False for solvox, Python itself and installed packages."""
    if filename.endswith((".pyx", ".pxi", ".pxd")):  # Cython gives no folder to tell by
        return False
    libraries = (Path(sysconfig.get_path(name)) for name in ("stdlib", "purelib", "platlib"))
    path = Path(filename).resolve()
    return not filename.startswith("<frozen") and not any(
        path.is_relative_to(folder.resolve()) for folder in (*_OUR_FOLDERS, *libraries)
    )


def _the_game_in(module: ModuleType, path: Path) -> type[Game]:
    kinds = {
        kind
        for kind in vars(module).values()
        if isinstance(kind, type) and issubclass(kind, Game) and kind.__module__ == module.__name__
    }
    leaves = [kind for kind in kinds if kinds.isdisjoint(kind.__subclasses__())]
    if len(leaves) != 1:
        found = ", ".join(sorted(kind.__name__ for kind in leaves)) or "none"
        raise RulesError(
            f"{path} must define one subclass of games.Game, with the methods start, moves and "
            f"ending. It defines: {found}."
        )
    return leaves[0]
