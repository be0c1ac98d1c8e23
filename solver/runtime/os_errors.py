"""Turns the machine's failures into errors that say what to do."""

import contextlib
import errno
from collections.abc import Iterator
from pathlib import Path

from games.kit.errors import ResourceError, SolvoxError

_FULL = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)
_FORBIDDEN = (errno.EACCES, errno.EPERM, errno.EROFS)

#: What a refusal for size advises.
BY_POSITION = "`solvox query GAME POSITION --search` or `--from-here` needs no table."
NO_TABLE = f"`solvox solve GAME --value-only` seeks the start's value alone. {BY_POSITION}"


class TooLargeError(ResourceError):
    """A game is refused for its size, so the work that was begun on it is of no use."""


class DamagedWorkError(SolvoxError):
    """A solve's earlier work is itself at fault, so resuming from it would fail again."""


@contextlib.contextmanager
def explain_os_errors(folder: Path, setting: str = "--tables") -> Iterator[None]:
    """For work on the files in a folder, which `setting` chooses."""
    try:
        yield
    except MemoryError as error:
        raise ResourceError(
            "Out of memory. Set --memory below what is free, so that the work spills to disk."
        ) from error
    except BrokenPipeError:
        raise
    except OSError as error:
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
    """For writing a file, of which half would only help to keep the disk full."""
    try:
        yield
    except BaseException:
        with contextlib.suppress(OSError):
            path.unlink()
        raise
