"""Watches what a user's code reads from outside itself: files, folders and the environment.

Each read has a name and a digest that can be taken again later. "file trap.txt" is that file's
contents, and "path trap.txt" only whether it is there, and its size.
"""

import contextlib
import functools
import hashlib
import os
import sys
import threading
from collections.abc import Callable, Iterator
from types import FrameType
from typing import Any, NamedTuple

#: The kind of a read that cannot be taken again, such as another program's output.
UNKNOWN = "unknown"

_UNKNOWN_EVENTS = (
    *("subprocess.Popen", "os.system", "os.posix_spawn", "os.spawn", "os.fork", "os.startfile"),
    *("socket.connect", "socket.sendto", "ctypes.dlopen", "winreg.OpenKey"),
)
# What these read for their own sake has no bearing on the code that called them.
_SELF_CONTAINED = ("importlib._bootstrap", "linecache", "logging", "numba", "warnings")


class Watcher(NamedTuple):
    #: Whether a frame belongs to the watched code, for a kind of read.
    owns: Callable[[FrameType, str], bool]
    #: Told the name of each read, before it is made.
    note: Callable[[str], None]


_watchers: list[Watcher] = []
_taps = contextlib.ExitStack()
_changing = threading.Lock()
_thread = threading.local()


@contextlib.contextmanager
def watching(watcher: Watcher) -> Iterator[None]:
    with _changing:
        if not _watchers:
            _tap_everything()
        _watchers.append(watcher)
    try:
        yield
    finally:
        with _changing:
            _watchers.remove(watcher)
            if not _watchers:
                _taps.close()


def digest_of(read: str) -> str | None:
    """What a read would find now, or None if there is no telling."""
    kind, _, name = read.partition(" ")
    found: object
    try:
        if kind == "variable":
            found = os.environ.get(name)
        elif kind == "environment":
            found = sorted(os.environ.items())
        elif kind == "cwd":
            found = os.getcwd()
        elif kind == "listing":
            found = sorted((entry.name, entry.is_dir()) for entry in os.scandir(name))
        elif kind == "path":
            found = os.path.isdir(name) or os.path.getsize(name)
        elif kind != "file":
            return None
        elif os.path.isfile(name):
            with open(name, "rb") as file:
                found = hashlib.file_digest(file, "sha256").digest()
        elif os.path.exists(name) and not os.path.isdir(name):
            return None  # a pipe or a device
        else:
            found = os.path.isdir(name)
    except (OSError, ValueError) as error:
        found = type(error).__name__
    return hashlib.sha256(ascii(found).encode()).hexdigest()


def _tap_everything() -> None:
    """Python announces that a file is opened, but not that it is looked for, nor a variable."""
    _add_audit_hook()
    for name in "stat", "lstat", "access":
        _tap(os, name, _report_path)
    for name in "exists", "lexists", "isfile", "isdir":  # on Windows they do not call stat
        _tap(os.path, name, _report_path)
    _tap(os, "getcwd", lambda: _report("cwd"))
    environment = type(os.environ)
    _tap(environment, "__getitem__", lambda _, key: _report("variable", os.fsdecode(key)))
    _tap(environment, "__iter__", lambda _: _report("environment"))


def _tap(owner: object, name: str, report: Callable[..., None]) -> None:
    original = getattr(owner, name)

    @functools.wraps(original)
    def tapped(*ordered: Any, **named: Any) -> Any:
        with contextlib.suppress(TypeError):  # a wrong call is for the original to refuse
            report(*ordered, **named)
        return original(*ordered, **named)

    setattr(owner, name, tapped)
    _taps.callback(setattr, owner, name, original)


@functools.cache
def _add_audit_hook() -> None:
    sys.addaudithook(_audit)  # there is no way to remove one


def _audit(event: str, arguments: tuple[Any, ...]) -> None:
    if not _watchers:
        return
    if event == "open":
        if not arguments[2] & os.O_WRONLY:
            _report_path(arguments[0], kind="file")
    elif event in ("os.listdir", "os.scandir"):
        _report_path(arguments[0] or ".", kind="listing")
    elif event == "sqlite3.connect":
        database = os.fsdecode(arguments[0])
        for file in database, f"{database}-wal":
            _report(UNKNOWN if database.startswith("file:") else "file", file)
    elif event in _UNKNOWN_EVENTS:
        _report(UNKNOWN, event)


def _report_path(path: Any, *_: Any, kind: str = "path", **__: Any) -> None:
    if not isinstance(path, int):  # a descriptor was reported when it was opened
        _report(kind, os.fsdecode(path))


def _report(kind: str, name: str = "") -> None:
    if getattr(_thread, "is_reporting", False):
        return
    _thread.is_reporting = True
    try:
        for watcher in tuple(_watchers):
            if _is_called_by(watcher, kind):
                watcher.note(f"{kind} {name}")
    finally:
        _thread.is_reporting = False


def _is_called_by(watcher: Watcher, kind: str) -> bool:
    frame: FrameType | None = sys._getframe()
    while frame:
        module = str(frame.f_globals.get("__name__"))
        if module != __name__:
            if watcher.owns(frame, kind):
                return True
            package = module.partition(".")[0]
            if module in _SELF_CONTAINED or package in (*_SELF_CONTAINED, "games", "solver"):
                return False
        frame = frame.f_back
    return False
