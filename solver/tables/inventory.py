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
    #: None if the manifest cannot be read.
    game: str | None
    rows: int | None
    bytes: int
    #: The folder.
    table: str
    #: "ready", "symmetries trusted", "unfinished", "damaged" or "newer". Only `verify` reads
    #: every byte.
    status: str


def list_tables(*, tables: Folder | None = None) -> ResultList[TableInfo]:
    """Every table and unfinished solve in the tables folder, with its size on disk."""
    folder = tables_folder(tables)
    with explain_os_errors(folder):
        return ResultList(map(_describe, _stored_in(folder)))


def remove_table(game: GameLike, *, tables: Folder | None = None) -> TableInfo:
    """Deletes a game's table, or the one in a folder that `list_tables` names. Returns it."""
    folder = tables_folder(tables)
    with explain_os_errors(folder):
        stored = _stored_in(folder)
        named = [p for p in stored if game in (p.folder.name, str(p.folder), p.folder)]
        if not named:
            rules = load_game(game)
            place = locate(rules, folder)
            named = [paths for paths in stored if paths.folder == place.paths.folder]
            if not named:
                raise UsageError(
                    f"{folder} has no table of {name_of(rules)}. List them with: solvox tables"
                )
        with workspace.locked(named[0], None):
            removed = _describe(named[0])
            workspace.remove(named[0])
    return removed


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
    status = "ready" if is_whole else "damaged"
    if is_whole and TRUSTED in manifest.summary:
        status = "symmetries trusted"
    game = manifest.game if manifest.game.isprintable() else ascii(manifest.game)
    return TableInfo(game, manifest.summary["rows"], size, str(paths.folder), status)


def _size(path: Path) -> int:
    size = 0
    inside = [Path(folder, name) for folder, _, names in os.walk(path) for name in names]
    for file in inside if path.is_dir() else [path]:
        with contextlib.suppress(OSError):  # a running solve's files come and go
            size += file.lstat().st_size
    return size
