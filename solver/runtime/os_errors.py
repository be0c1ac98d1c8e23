"""Turns the machine's failures into errors that say what to do."""

import contextlib
import errno
import sys
from collections.abc import Iterator
from pathlib import Path

from games.kit.errors import ResourceError, SolvoxError

_FULL = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)
_FORBIDDEN = (errno.EACCES, errno.EPERM, errno.EROFS)

#: What a refusal for size advises.
BY_POSITION = "`solvox query GAME POSITION --search` or `--from-here` needs no table."
NO_TABLE = f"`solvox solve GAME --value-only` seeks the start's value alone. {BY_POSITION}"


SMALLER_BOARD = "Choose a smaller board."
MORE_DISK = "Free some space, or choose a larger disk with --tables."


class TooLargeError(ResourceError):
    """A game is refused for its size, so the work that was begun on it is of no use."""


class DamagedWorkError(SolvoxError):
    """A solve's earlier work is itself at fault, so resuming from it would fail again."""


def is_closed_pipe(error: OSError, platform: str = sys.platform) -> bool:
    """Windows reports one as an invalid argument, which names no file."""
    is_nameless = error.errno == errno.EINVAL and error.filename is None
    return isinstance(error, BrokenPipeError) or (platform == "win32" and is_nameless)


@contextlib.contextmanager
def explain_os_errors(folder: Path, setting: str = "--tables") -> Iterator[None]:
    """For work on the files in a folder, which `setting` chooses."""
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
def advice_from_here() -> Iterator[None]:
    """The advice for a whole game does not fit a solve that begins at a given position."""
    try:
        yield
    except TooLargeError as refusal:
        cause = str(refusal).replace(NO_TABLE, "").replace(SMALLER_BOARD, "")
        cause = cause.replace("This game", "What can follow this position")
        raise TooLargeError(
            f"{cause.replace('with --tables', 'with $TMPDIR').strip()} Give a later position, or "
            "use --search in place of --from-here."
        ) from refusal


@contextlib.contextmanager
def deleted_on_failure(path: Path) -> Iterator[None]:
    """For writing a file, of which half would only help to keep the disk full."""
    try:
        yield
    except BaseException:
        with contextlib.suppress(OSError):
            path.unlink()
        raise
