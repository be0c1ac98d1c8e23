"""A lock between processes that leaves no file behind, on file systems without `flock` too."""

import contextlib
import errno
import os
import re
import sys
from collections.abc import Iterator
from pathlib import Path

from solver.store.files import delete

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
