"""Changes a table's folder safely: one process at a time, and in steps that a kill cannot split.

A solve works in a hidden folder and renames the finished table into place. If a table is there
already it is first renamed aside, where readers still find it and the next solve restores it.
"""

import contextlib
import os
import time
from collections.abc import Iterator
from pathlib import Path

from games.kit.errors import ResourceError, TableError
from solver.runtime.interrupts import reliable_interrupts
from solver.runtime.os_errors import DamagedWorkError, TooLargeError
from solver.runtime.progress import Progress
from solver.store.files import Damage, delete, sync, write_durably
from solver.store.locking import soft_lock_of, try_lock
from solver.store.manifest import read_manifest
from solver.store.part_reader import PartFile
from solver.store.places import MANIFEST, TablePaths

_POLL_SECONDS = 0.1
_STAMP = "stamp"
_FINISHED = ".finished"  # the suffix of an empty file beside a table that only needs renaming


@contextlib.contextmanager
def locked(paths: TablePaths, progress: Progress | None) -> Iterator[None]:
    """Holds the table's lock. It waits its turn if it has a `progress` to tell."""
    paths.folder.parent.mkdir(parents=True, exist_ok=True)
    with contextlib.ExitStack() as held:
        waiting = False
        while not try_lock(paths.lock, held):
            soft = soft_lock_of(paths.lock)  # it can outlive a solve on another machine
            if_stale = f" If no solve is running, delete {soft}." if soft.exists() else ""
            if progress is None:
                raise ResourceError(
                    f"{paths.folder} is being solved. Wait for that, or stop it.{if_stale}"
                )
            if not waiting:
                progress.notice(
                    f"Another process is solving {paths.folder.name}. Waiting for it.{if_stale}"
                )
            progress.update("Waiting", 0, None)
            waiting = True
            time.sleep(_POLL_SECONDS)
        _finish_replacing(paths)
        yield


@contextlib.contextmanager
def work_folder(paths: TablePaths, stamp: str, progress: Progress) -> Iterator[Path]:
    """A folder that keeps a stopped solve's work, for the next one with the same stamp."""
    _require_replaceable(paths.folder)
    is_resumed = _has_stamp(paths, stamp)
    try:
        with reliable_interrupts():
            if not is_resumed:
                clear_work(paths)
                paths.work.mkdir()
                write_durably(paths.work / _STAMP, stamp)
            yield paths.work
    except BaseException as error:
        # A resumed solve may be refused only because it was given less memory or disk this time.
        is_refused = isinstance(error, TooLargeError) and not is_resumed
        with contextlib.suppress(OSError):
            if is_refused or isinstance(error, DamagedWorkError) or not _has_work(paths):
                clear_work(paths)
            else:
                progress.notice("The finished work is kept. Run the command again to resume.")
        raise
    clear_work(paths)


def finished_table(work: Path) -> Path | None:
    """The table that an earlier run could not publish, if every byte of it is still sound."""
    for mark in work.glob(f"*{_FINISHED}"):
        folder = mark.with_suffix("")
        with contextlib.suppress(Damage, TableError):
            manifest = read_manifest([folder])
            for part in manifest.parts:
                PartFile([folder], part).check_whole()
            return folder
        mark.unlink()
    return None


def tidy(paths: TablePaths, stamp: str) -> None:
    """Ends a stopped solve of a game that has a table. Call it under the lock."""
    if _has_stamp(paths, stamp) and (finished := finished_table(paths.work)):
        publish(finished, paths)
    clear_work(paths)


def clear_work(paths: TablePaths) -> None:
    """The stamp goes first, so that half-deleted work is never resumed."""
    if paths.work.is_dir() and not paths.work.is_symlink():
        delete(paths.work / _STAMP)
    delete(paths.work)


def publish(finished: Path, paths: TablePaths) -> None:
    """Puts a finished table in its place. Call it under the lock."""
    sync(finished)
    try:
        finished.with_suffix(_FINISHED).touch()
        if os.path.lexists(paths.folder):
            os.rename(paths.folder, paths.earlier)
        os.rename(finished, paths.folder)
        sync(paths.folder.parent)
    except OSError as error:
        raise ResourceError(
            f"The table is solved, but cannot be moved to {paths.folder}: "
            f"{error.strerror or error}. Close any program that has a file open there, and run "
            "the command again: it will not solve again."
        ) from error
    finally:
        _finish_replacing(paths)


def remove(paths: TablePaths) -> None:
    """Deletes a table and any unfinished work on it. Call it under the lock."""
    clear_work(paths)
    if paths.has_table():
        os.rename(paths.folder, paths.work)  # so that no reader finds half of it
        delete(paths.work)


def _has_stamp(paths: TablePaths, stamp: str) -> bool:
    file = paths.work / _STAMP
    return file.is_file() and file.read_bytes() == stamp.encode()


def _has_work(paths: TablePaths) -> bool:
    return any(path.is_file() for path in paths.work.glob("*/**/*"))


def _finish_replacing(paths: TablePaths) -> None:
    if not os.path.lexists(paths.earlier):
        return
    if os.path.lexists(paths.folder):
        if not paths.earlier.is_symlink():
            delete(paths.earlier / MANIFEST)  # first, so that what is left is not a table
        delete(paths.earlier)
    else:
        os.rename(paths.earlier, paths.folder)


def _require_replaceable(folder: Path) -> None:
    """A folder that happens to have the table's name may be someone's own."""
    if not os.path.lexists(folder) or os.path.lexists(folder / MANIFEST):
        return
    if not folder.is_dir() or any(not path.match("part-*.parquet") for path in folder.iterdir()):
        raise ResourceError(
            f"{folder} is in the way, and it is not a table. Move it, or choose another folder "
            "with --tables."
        )
