"""Loads a user's own game from a file, and points to the user's line when its code fails."""

import contextlib
import functools
import importlib.util
import itertools
import os
import sys
import sysconfig
import threading
import traceback
import weakref
from collections.abc import Iterator
from pathlib import Path
from types import FrameType, ModuleType
from typing import NamedTuple

from games.kit.errors import RulesError, SolvoxError, UsageError, quoted
from games.kit.game import Game
from games.loading.neighbours import Neighbours
from games.loading.outside import Watcher, digest_of, watching


class GameFile(NamedTuple):
    path: Path
    digest: str  # of its source, and that of the helpers that it imports from its folder
    modules: tuple[ModuleType, ...]
    #: The name and digest of each file or variable that loading it read.
    reads: tuple[tuple[str, str | None], ...] = ()

    def is_current(self) -> bool:
        """Whether loading it again would read the same data."""
        return all(digest == digest_of(read) for read, digest in self.reads)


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
    neighbours = Neighbours(path.parent)
    # A name of its own, because the file may well be called games.py or solver.py.
    module = importlib.util.module_from_spec(neighbours.spec(f"_solvox_game_{next(_LOADS)}", path))
    sys.modules[module.__name__] = module
    sys.meta_path.append(neighbours)
    try:
        with users_code(), _without_folder_on_path(path.parent), _noting_reads() as reads:
            assert module.__spec__ and module.__spec__.loader
            module.__spec__.loader.exec_module(module)
    finally:
        sys.meta_path.remove(neighbours)
        # Forget the helpers, so that the next load sees their edits, or another folder's own.
        helpers = [sys.modules.pop(helper, None) for helper in neighbours.found]
    kind = _the_game_in(module, path)
    modules = (module, *filter(None, helpers))
    own = {vars(each).get("__file__") for each in modules}
    # A mere test for a file shows in the game's data, which is digested anyway. It needs a
    # record only if it may have chosen between two functions of one name.
    has_namesakes = len(set(neighbours.functions)) < len(neighbours.functions)
    found = tuple(
        (read, digest)
        for read, digest in sorted(reads.items())
        if read.partition(" ")[2] not in own and (has_namesakes or not read.startswith("path "))
    )
    _FILES[kind] = GameFile(path, neighbours.sources.hexdigest(), modules, found)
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


@contextlib.contextmanager
def _noting_reads() -> Iterator[dict[str, str | None]]:
    """What a user's files read on this thread. Merely locating a folder does not count."""
    reads: dict[str, str | None] = {}
    thread, is_users = threading.get_ident(), functools.cache(is_users_file)

    def owns(frame: FrameType, kind: str) -> bool:
        return threading.get_ident() == thread and is_users(frame.f_code.co_filename)

    def note(read: str) -> None:
        kind, _, name = read.partition(" ")
        if read not in reads and kind != "cwd" and not (kind == "path" and os.path.isdir(name)):
            reads[read] = digest_of(read)

    with watching(Watcher(owns, note)):
        yield reads


@contextlib.contextmanager
def _without_folder_on_path(folder: Path) -> Iterator[None]:
    """In a notebook the folder is on sys.path, where Python would find helpers and keep them."""
    before = sys.path[:]
    if is_users_file(str(folder)):
        sys.path[:] = [entry for entry in before if Path(entry).resolve() != folder]
    try:
        yield
    finally:
        sys.path[:] = before + [entry for entry in sys.path if entry not in before]
