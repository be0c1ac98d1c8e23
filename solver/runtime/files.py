"""Opens files safely, writes them so that they outlast a power cut, and locks them."""

import contextlib
import errno
import io
import os
import re
import stat
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

# Follow no link out of the folder, and do not wait for the other end of a FIFO.
_CAREFULLY = getattr(os, "O_NOFOLLOW", 0) | getattr(os, "O_NONBLOCK", 0)
# The last two are one number on Linux, but a network share on macOS gives ENOTSUP.
_NO_FLOCK = (errno.ENOSYS, errno.ENOLCK, errno.EOPNOTSUPP, errno.ENOTSUP)
_LEFTOVER = re.compile(r"\.solvox-[0-9a-f]{32}\.(draft|lock)")


class Damage(Exception):
    """A file of a table is damaged. `fault` ends a sentence that begins with the file's name."""

    def __init__(self, file: str, fault: str) -> None:
        super().__init__(f"{file} {fault}")
        self.file, self.fault = file, fault


def open_plain(folders: Iterable[Path], name: str) -> io.BufferedReader:
    """Opens an ordinary file in the first of the folders that has it."""
    for folder in folders:
        path = folder / name
        try:
            if not stat.S_ISREG(path.lstat().st_mode):
                raise Damage(name, "is not an ordinary file")
            return open(path, "rb", opener=lambda file, flags: os.open(file, flags | _CAREFULLY))
        except FileNotFoundError:
            continue
        except OSError as error:
            raise Damage(name, f"cannot be read ({error.strerror})") from None
    raise Damage(name, "is missing")


def write_durably(path: Path, text: str) -> None:
    """Writes a file so that it appears whole or not at all."""
    draft = path.with_name(f"{path.name}.draft")
    draft.write_bytes(text.encode())
    sync(draft)
    os.replace(draft, path)


def sync(path: Path) -> None:
    """Flushes a file to disk, or a folder's list of names where the system can."""
    is_folder = path.is_dir()
    with contextlib.suppress(OSError) if is_folder else contextlib.nullcontext():
        handle = os.open(path, os.O_RDONLY if is_folder else os.O_RDWR)
        try:
            os.fsync(handle)
        finally:
            os.close(handle)


def delete(path: Path) -> None:
    """Removes a file, a folder or a link, but never what a link points to."""
    import shutil

    if path.is_dir() and not path.is_symlink():
        shutil.rmtree(path)
    elif os.path.lexists(path):
        path.unlink()


def try_lock(path: Path, held: contextlib.ExitStack) -> bool:
    """Takes a lock between processes until `held` is closed. Returns False if another has it.

    The lock leaves no file behind, and works on file systems that have no `flock`.
    """
    import filelock

    options: dict[str, Any] = {"timeout": 0, "thread_local": False}  # any thread may release it
    with contextlib.suppress(filelock.Timeout):
        if not _has_content(path):
            try:
                # filelock's own fallback covers only one of the ways in which `flock` is refused.
                held.enter_context(filelock.FileLock(path, fallback_to_soft=False, **options))
                held.callback(_unlink, path)
                return True
            except OSError as error:
                if error.errno not in _NO_FLOCK:
                    raise
                _unlink(path)
        held.enter_context(filelock.SoftFileLock(soft_lock_of(path), **options))
        return True
    return False


@contextlib.contextmanager
def draft_in(folder: Path) -> Iterator[Path]:
    """Gives an unused name for a hidden file or folder, which is deleted afterwards.

    A run holds a lock for as long as it uses the name. So a draft whose lock is free was left by
    a kill, and is deleted now.
    """
    for path in folder.glob(".solvox-*"):
        with contextlib.suppress(OSError), contextlib.ExitStack() as held:
            if _LEFTOVER.fullmatch(path.name) and try_lock(path.with_suffix(".lock"), held):
                delete(path.with_suffix(".draft"))
    draft = folder / f".solvox-{os.urandom(16).hex()}.draft"
    with contextlib.ExitStack() as held:
        while not try_lock(draft.with_suffix(".lock"), held):
            pass  # another run has it for a moment, to see whether its owner is dead
        try:
            yield draft
        finally:
            with contextlib.suppress(OSError):  # the next run tries again
                delete(draft)


def soft_lock_of(path: Path) -> Path:
    """Returns the file whose existence is the lock where there is no `flock`."""
    return path.with_suffix(".held")


def _has_content(path: Path) -> bool:
    """Tells a user's file from a lock's, which is empty, since filelock might truncate it."""
    with contextlib.suppress(OSError):
        return path.stat().st_size > 0
    return False


def _unlink(path: Path) -> None:
    with contextlib.suppress(OSError):
        path.unlink()
