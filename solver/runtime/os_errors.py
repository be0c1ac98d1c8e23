"""Turns the machine's failures into errors that say what to do."""

import contextlib
import errno
import sys
from collections.abc import Iterator
from pathlib import Path

from games.kit.errors import ResourceError, SolvoxError

_FULL = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)
_FORBIDDEN = (errno.EACCES, errno.EPERM, errno.EROFS)


class TooLargeError(ResourceError):
    """A game is refused for its size, so the work that was begun on it is of no use."""

    #: What else to try. An engine gives only the cause, as it does not know what was asked for.
    advice = ""

    def __str__(self) -> str:
        return f"{super().__str__()} {self.advice}".strip()


class DamagedWorkError(SolvoxError):
    """A solve's earlier work is itself at fault, so resuming from it would fail again."""


def is_closed_pipe(error: OSError, platform: str = sys.platform) -> bool:
    """Tells whether our reader has gone. Windows calls that an invalid argument, with no file."""
    is_nameless = error.errno == errno.EINVAL and error.filename is None
    return isinstance(error, BrokenPipeError) or (platform == "win32" and is_nameless)


@contextlib.contextmanager
def explain_os_errors(folder: Path, setting: str = "--tables") -> Iterator[None]:
    """Explains failures of work in a folder. `setting` is how a user can choose another."""
    try:
        yield
    except MemoryError as error:
        raise ResourceError(
            "Out of memory. Set --memory below what is free, so that the work spills to disk."
        ) from error
    except OSError as error:
        if is_closed_pipe(error):
            raise
        if error.errno in _FULL:
            way_out = f"The disk is full: free some space, or choose another with {setting}."
        elif error.errno in _FORBIDDEN:
            way_out = f"Make the folder writable, or choose another with {setting}."
        else:
            way_out = f"Try again, or choose another folder with {setting}."
        raise ResourceError(
            f"Cannot work in {folder}: {error.strerror or error}. {way_out}"
        ) from error


@contextlib.contextmanager
def deleted_on_failure(path: Path) -> Iterator[None]:
    """Deletes a file if writing it fails, as half of it would only keep the disk full."""
    try:
        yield
    except BaseException:
        with contextlib.suppress(OSError):
            path.unlink()
        raise
