"""Reads files that may be anything, and writes files that outlast a power cut."""

import contextlib
import errno
import io
import os
import re
import stat
import sys
from collections.abc import Iterable, Iterator
from pathlib import Path

# Follow no link out of the folder, and do not wait for the other end of a FIFO.
_CAREFULLY = getattr(os, "O_NOFOLLOW", 0) | getattr(os, "O_NONBLOCK", 0)


class Damage(Exception):
    """What is wrong with one file of a table, as the end of a sentence that names the file."""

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
    """The file appears whole or not at all."""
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
    """Removes whatever is there. Of a link, only the link."""
    import shutil

    if path.is_dir() and not path.is_symlink():
        shutil.rmtree(path)
    elif os.path.lexists(path):
        path.unlink()


# MERGED
# A lock between processes that leaves no file behind, on file systems without `flock` too.


# The last two are one number on Linux, but a network share on macOS gives ENOTSUP.
_NO_FLOCK = (errno.ENOSYS, errno.ENOLCK, errno.EOPNOTSUPP, errno.ENOTSUP)
_LEFTOVER = re.compile(r"\.solvox-[0-9a-f]{32}\.(draft|lock)")


def try_lock(path: Path, held: contextlib.ExitStack) -> bool:
    """Takes the lock until `held` is closed, unless someone else has it."""
    if sys.platform != "win32":
        try:
            return _try_flock(path, held)
        except OSError as error:
            if error.errno not in _NO_FLOCK:
                raise
            _unlink(path)
    import filelock

    # Not filelock's own fallback, which in some versions deletes the holder's file.
    is_windows = sys.platform == "win32"
    lock = filelock.FileLock(path) if is_windows else filelock.SoftFileLock(soft_lock_of(path))
    try:
        lock.acquire(timeout=0)
    except filelock.Timeout:
        return False
    held.callback(lock.release)
    return True


@contextlib.contextmanager
def draft_in(folder: Path) -> Iterator[Path]:
    """A free name for a hidden file or folder, which is deleted afterwards.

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
    """The file whose existence is the lock, where there is no `flock`."""
    return path.with_suffix(".held")


def _try_flock(path: Path, held: contextlib.ExitStack) -> bool:
    import fcntl

    while True:
        with contextlib.ExitStack() as attempt:
            file = os.open(path, os.O_RDWR | os.O_CREAT | os.O_NOFOLLOW, 0o666)
            attempt.callback(os.close, file)
            try:
                fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError:
                return False
            # The last holder deletes the file, and a lock on a deleted file keeps no one out.
            with contextlib.suppress(FileNotFoundError):
                if os.path.samestat(os.fstat(file), path.stat()):
                    attempt.callback(_unlink, path)
                    held.push(attempt.pop_all())
                    return True


def _unlink(path: Path) -> None:
    """A lock's file is empty, so one that holds anything is someone else's."""
    with contextlib.suppress(OSError):
        if not path.stat().st_size:
            path.unlink()
