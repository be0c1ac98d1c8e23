"""Lists the stored tables, and removes them."""

import contextlib
import os
from dataclasses import dataclass
from pathlib import Path

from games.kit.errors import TableError, UsageError
from solver.loading.spec import GameLike, load_game, name_of
from solver.results import Result, ResultList
from solver.runtime.files import Damage
from solver.runtime.os_errors import explain_os_errors
from solver.tables import workspace
from solver.tables.folders import (
    Folder,
    TablePaths,
    table_files,
    tables_folder,
    tables_in,
    work_files,
)
from solver.tables.identity import locate
from solver.tables.manifest import TRUSTED, read_manifest


@dataclass(frozen=True)
class TableInfo(Result):
    """A stored table, or an unfinished solve."""

    #: None if the manifest cannot be read.
    game: str | None
    rows: int | None
    bytes: int
    #: The folder.
    table: str
    #: "ready", "symmetries trusted", "older", "unfinished", "damaged" or "newer". Only `verify`
    #: reads every byte.
    status: str


def list_tables(*, tables: Folder | None = None) -> ResultList[TableInfo]:
    """Lists every table and unfinished solve in the tables folder, with its size on disk."""
    folder = tables_folder(tables)
    with explain_os_errors(folder):
        return ResultList(map(_describe, _stored_in(folder)))


def remove_table(game: GameLike, *, tables: Folder | None = None) -> TableInfo:
    """Deletes a game's table, or the one in a folder that `list_tables` names. Returns it."""
    folder = tables_folder(tables)
    with explain_os_errors(folder):
        paths = _table_named(game, folder)
        with workspace.locked(paths, None):
            removed = _describe(paths)
            workspace.remove(paths)
    return removed


def _table_named(game: GameLike, folder: Path) -> TablePaths:
    stored = _stored_in(folder)
    for paths in stored:
        if game in (paths.folder.name, str(paths.folder), paths.folder):
            return paths
    loaded = load_game(game)
    place = locate(loaded, folder)
    if any(paths.folder == place.paths.folder for paths in stored):
        return place.paths
    # Only a check of every row shows that an older table is this game's, so none is deleted here.
    if older := [paths.folder.name for paths, _ in place.older_tables()]:
        raise UsageError(
            f"An older solvox made {' and '.join(older)}, which may be the table of "
            f"{name_of(loaded)}. To remove it, give its name in place of the game."
        )
    raise UsageError(f"{folder} has no table of {name_of(loaded)}. List them with: solvox tables")


def _stored_in(folder: Path) -> list[TablePaths]:
    return [paths for paths in tables_in(folder) if _files_of(paths) or work_files(paths.work)]


def _files_of(paths: TablePaths) -> list[Path]:
    return table_files(paths.folder) + table_files(paths.earlier)


def _describe(paths: TablePaths) -> TableInfo:
    files = _files_of(paths)
    size = sum(map(_size, files + work_files(paths.work)))
    if not files:
        return TableInfo(None, None, size, str(paths.folder), "unfinished")
    try:
        manifest = read_manifest(paths.homes())
    except (Damage, TableError) as error:
        status = "damaged" if isinstance(error, Damage) else "newer"
        return TableInfo(None, None, size, str(paths.folder), status)
    is_whole = all(
        any(_size(home / part.file) == part.bytes for home in paths.homes())
        for part in manifest.parts
    )
    if not is_whole:
        status = "damaged"
    elif TRUSTED in manifest.summary:
        status = "symmetries trusted"
    else:
        status = "older" if manifest.is_older() else "ready"
    game = manifest.game if manifest.game.isprintable() else ascii(manifest.game)
    return TableInfo(game, manifest.summary["rows"], size, str(paths.folder), status)


def _size(path: Path) -> int:
    size = 0
    inside = [Path(folder, name) for folder, _, names in os.walk(path) for name in names]
    for file in inside if path.is_dir() else [path]:
        with contextlib.suppress(OSError):  # a running solve's files come and go
            size += file.lstat().st_size
    return size
