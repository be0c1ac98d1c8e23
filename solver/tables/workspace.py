"""Changes a table's folder safely: one process at a time, and in steps that a kill cannot split.

A solve works in a hidden folder and renames the finished table into place. If a table is there
already it is first renamed aside, where readers still find it and the next solve restores it.
Only files that solvox wrote are deleted. Any others in the old table's folder move to the new one.
"""

import contextlib
import os
import time
from collections.abc import Iterator
from pathlib import Path

from games.kit.errors import ResourceError, TableError
from solver.runtime.files import Damage, delete, soft_lock_of, sync, try_lock, write_durably
from solver.runtime.interrupts import reliable_interrupts
from solver.runtime.os_errors import DamagedWorkError, TooLargeError
from solver.runtime.progress import Progress
from solver.tables.folders import (
    STAMP,
    TablePaths,
    in_the_way,
    is_table_name,
    others_in,
    require_ours,
    table_files,
    work_files,
)
from solver.tables.manifest import read_manifest
from solver.tables.stored import PartFile

_POLL_SECONDS = 0.1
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
    """Gives a folder that keeps a stopped solve's work, for the next one with the same stamp."""
    _require_replaceable(paths)
    if paths.work.is_symlink():
        raise in_the_way(paths.work)
    require_ours(paths.work, work_files(paths.work))
    is_resumed = _has_stamp(paths, stamp)
    try:
        with reliable_interrupts():
            if not is_resumed:
                clear_work(paths)
                paths.work.mkdir(exist_ok=True)
                write_durably(paths.work / STAMP, stamp)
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
    """Returns the table that an earlier run could not publish, if it is still sound."""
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
    """Clears up after a stopped solve of a game that has a table. Call it under the lock.

    Work that a forced solve could resume is kept.
    """
    is_published = any(
        not mark.with_suffix("").exists() for mark in paths.work.glob(f"*{_FINISHED}")
    )
    if _has_stamp(paths, stamp) and (finished := finished_table(paths.work)):
        publish(finished, paths)
        is_published = True
    if is_published or not (paths.work / STAMP).exists() or not _has_work(paths):
        clear_work(paths)


def clear_work(paths: TablePaths) -> None:
    """Deletes unfinished work. The stamp goes first, so that half-deleted work is never resumed."""
    _delete_from(paths.work, work_files(paths.work))


def publish(finished: Path, paths: TablePaths) -> None:
    """Puts a finished table in its place. Call it under the lock."""
    sync(finished)
    try:
        finished.with_suffix(_FINISHED).touch()
        _require_replaceable(paths)  # again, as a solve can take hours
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
    if table_files(paths.folder):
        _delete_table(paths.folder)


def _has_stamp(paths: TablePaths, stamp: str) -> bool:
    file = paths.work / STAMP
    return file.is_file() and file.read_bytes() == stamp.encode()


def _has_work(paths: TablePaths) -> bool:
    return any(path.is_file() for path in paths.work.glob("*/**/*"))


def _finish_replacing(paths: TablePaths) -> None:
    """Deletes a table that was set aside, or restores it if no new one took its place."""
    earlier = paths.earlier
    if not os.path.lexists(earlier):
        return
    own = table_files(earlier)
    require_ours(earlier, own)
    if not os.path.lexists(paths.folder):
        os.rename(earlier, paths.folder)
        return
    if not earlier.is_symlink():
        for path in others_in(earlier, own):
            if os.path.lexists(paths.folder / path.name):
                raise in_the_way(path)
            os.rename(path, paths.folder / path.name)
    _delete_table(earlier)


def _delete_table(folder: Path) -> None:
    """Deletes a table, or just a link to one. The manifest goes first, so none is seen in part."""
    if folder.is_symlink():
        folder.unlink()
    else:
        _delete_from(folder, table_files(folder))


def _delete_from(folder: Path, own: list[Path]) -> None:
    """Deletes those files, and then the folder if it holds no others."""
    for path in own:
        delete(path)
    with contextlib.suppress(OSError):
        folder.rmdir()


def _require_replaceable(paths: TablePaths) -> None:
    """Refuses to replace a user's own folder or file that has a table's or a part's name."""
    own = table_files(paths.folder)
    require_ours(paths.folder, own)
    for path in others_in(paths.folder, own):
        if is_table_name(path.name):
            raise in_the_way(path)
