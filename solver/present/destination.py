"""Writes a user's file whole or not at all."""

import contextlib
import os
import shutil
import uuid
from collections.abc import Iterator
from pathlib import Path
from typing import BinaryIO

from games.kit.errors import ResourceError, UsageError, quoted

File = str | os.PathLike[str]


def checked_path(file: File) -> Path:
    """Refuses a place that cannot take a file, before any long work."""
    try:
        path = Path(file).expanduser()
        is_folder, has_folder = path.is_dir(), path.absolute().parent.is_dir()
    except (OSError, ValueError, RuntimeError, TypeError) as error:
        reason = getattr(error, "strerror", None) or error
        raise UsageError(f"Cannot write {quoted(file, 300)}: {reason}.") from None
    if is_folder:
        raise UsageError(f"{quoted(file, 300)} is a folder. Give the name of a file.")
    if not has_folder:
        raise UsageError(f"Cannot write {quoted(file, 300)}: its folder does not exist.")
    return path


@contextlib.contextmanager
def replacing(path: Path) -> Iterator[BinaryIO]:
    """A file that takes the path's place once it is whole. Until then an earlier one stays."""
    try:
        if path.exists() and not path.is_file():  # a pipe or a device is written to, not replaced
            with path.open("wb") as stream:
                yield stream
            return
        target = path.resolve()
        draft = target.with_name(f".solvox-{uuid.uuid4().hex}.draft")
        try:
            with draft.open("xb") as stream:
                if target.exists():
                    target.open("ab").close()  # renaming would get past a read-only file
                    shutil.copymode(target, draft)
                yield stream
            os.replace(draft, target)
        finally:
            draft.unlink(missing_ok=True)
    except BrokenPipeError:
        raise
    except OSError as error:
        raise ResourceError(
            f"Cannot write {path}: {error.strerror or error}. Choose another place for the file."
        ) from error
