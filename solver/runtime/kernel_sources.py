"""A digest of all the source that can reach a kernel: its file, and what that imports, in turn."""

import functools
import hashlib
import os
import re
import time
from collections.abc import Iterator
from pathlib import Path

import psutil

_ROOT = Path(__file__).parents[2]
_PACKAGES = ("solver", "games")
# Parsing every file would take longer than loading the code. A false match only adds a file.
_IMPORT = re.compile(r"^[ \t]*(?:from (\.*)([\w.]*) )?import (\([^)]*\)|.*)", re.MULTILINE)
_NAME = re.compile(r"[\w.]+|\*")
_BEGAN = psutil.Process().create_time()
_CLOCK_SLACK = 1.0  # seconds: Linux rounds down the time at which a process began


@functools.cache
def sources_digest(file: Path) -> str:
    digests: dict[Path, bytes] = {}
    waiting = [file, Path(__file__).with_name("jit.py")]
    while waiting:
        if (path := waiting.pop()) not in digests:
            digests[path], imported = _read(path)
            waiting += imported
    return hashlib.sha256(b"".join(digests.values())).hexdigest()


@functools.cache
def _read(file: Path) -> tuple[bytes, list[Path]]:
    source = file.read_bytes()
    digest = hashlib.sha256(source)
    if _BEGAN + _CLOCK_SLACK < file.stat().st_mtime <= time.time():
        # This process may hold the file's earlier text, so its code is for no other to use.
        digest.update(f"{os.getpid()} {_BEGAN}".encode())
    return digest.digest(), list(_imported(file, source.decode(errors="replace")))


def _imported(file: Path, source: str) -> Iterator[Path]:
    """Our own modules, and those beside the file. Libraries are known by their versions."""
    for dots, module, names in _IMPORT.findall(source):
        for name in _NAME.findall(names):
            parts = f"{module}.{name}".strip(".").split(".")
            if dots:
                folder = file.parents[len(dots) - 1]
            else:
                folder = _ROOT if parts[0] in _PACKAGES else file.parent
            if files := _module_files(folder, *parts):
                yield from files
            elif dots or module:  # the name is something that the module defines
                yield from _module_files(folder, *parts[:-1])


@functools.cache
def _module_files(folder: Path, *parts: str) -> list[Path]:
    stem = os.path.join(folder, *parts)
    return [Path(file) for file in (f"{stem}.py", f"{stem}/__init__.py") if os.path.isfile(file)]
