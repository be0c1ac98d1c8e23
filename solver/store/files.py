"""Reads files that may be anything, and writes files that outlast a power cut."""

import contextlib
import io
import os
import stat
from collections.abc import Iterable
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
