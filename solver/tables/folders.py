"""Says where tables live, and which of the files there are ours to delete or replace.

A file's name proves nothing, as other programs write `part-00000.parquet` and `_manifest.json` too.
So a folder is a table's only if the content of its manifest, or of a part, shows that it is ours.
"""

import contextlib
import os
import re
from pathlib import Path

from games.kit.errors import ResourceError, TableError, UsageError, quoted
from solver.runtime.files import Damage, open_plain
from solver.tables.manifest import MANIFEST, read_manifest

Folder = str | os.PathLike[str]

#: The file in a work folder that says which solve the work belongs to.
STAMP = "stamp"
_PART = re.compile(r"part-[0-9]{5,}\.parquet")
#: What a table holds beside its parts. Some older tables have a record of what their rules read.
_RECORDS = {MANIFEST, f"{MANIFEST}.draft", "_reads.json"}
#: All that a solve of any release puts in its work folder.
_WORK = {
    *(STAMP, f"{STAMP}.draft", "_reads.json", "_reads.json.draft", "symmetries_trusted"),
    *("scratch", "drafts", "table", "table.finished"),
}
_MANIFEST_HEAD = re.compile(rb'"format":\s*[0-9]+,.*"solvox":\s*"', re.DOTALL)
_HEAD_BYTES = 4096


def tables_folder(tables: Folder | None = None) -> Path:
    """Returns the folder asked for, or $SOLVOX_TABLES, or an existing ./tables, or the user's."""
    if tables is None:
        tables = os.environ.get("SOLVOX_TABLES") or _default_folder()
    if not isinstance(tables, str | os.PathLike) or not os.fspath(tables) or "\0" in str(tables):
        raise UsageError(f"{quoted(tables)} is not the name of a folder for tables.")
    folder = Path(os.path.abspath(os.path.expanduser(tables)))
    if os.path.exists(folder) and not os.path.isdir(folder):
        raise UsageError(f"{folder} is a file. Give --tables a folder.")
    return folder


def _default_folder() -> str:
    if os.path.isdir("tables"):
        return "tables"
    import platformdirs

    return os.path.join(platformdirs.user_data_dir("solvox", appauthor=False), "tables")


class TablePaths:
    """One table's folder, and the hidden paths beside it that a solve uses."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.lock = folder.with_name(f".{folder.name}.lock")
        self.work = folder.with_name(f".{folder.name}.work")
        #: Where the old table waits while a new one replaces it.
        self.earlier = folder.with_name(f".{folder.name}.earlier")

    def homes(self) -> tuple[Path, ...]:
        """Returns where to look for the table, in an order that finds it while it is replaced."""
        return self.folder, self.earlier, self.folder

    def has_table(self) -> bool:
        return any(os.path.lexists(home / MANIFEST) for home in self.homes())

    def has_leftovers(self) -> bool:
        return any(map(os.path.lexists, (self.lock, self.work, self.earlier)))


def tables_in(tables: Path) -> list[TablePaths]:
    """Returns the places in a folder where a table or an unfinished solve may be."""
    names = os.listdir(tables) if tables.is_dir() else []
    hidden = {n[1:].rpartition(".")[0] for n in names if n.endswith((".work", ".earlier"))}
    visible = {name for name in names if not name.startswith(".")}
    return [TablePaths(tables / name) for name in sorted(visible | hidden) if name.strip(".")]


def table_files(folder: Path) -> list[Path]:
    """Returns the files of the table in a folder, sound or damaged, with the manifest first."""
    names = _names_in(folder)
    try:
        listed, has_manifest = {part.file for part in read_manifest([folder]).parts}, True
    except (Damage, TableError):
        listed, has_manifest = set(), _looks_like_our_manifest(folder)
    unlisted = {
        name: _is_our_part(folder, name) for name in names - listed if _PART.fullmatch(name)
    }
    if not has_manifest and not any(unlisted.values()):
        return []
    # A part that cannot be read is a damaged one of ours, unless a sound manifest leaves it out.
    parts = {
        name for name, is_ours in unlisted.items() if is_ours or (is_ours is None and not listed)
    }
    own = [folder / name for name in sorted(names & (_RECORDS | listed | parts))]
    return [path for path in own if not _is_full_folder(path)]


def work_files(folder: Path) -> list[Path]:
    """Returns what solves have left in a work folder, with the stamp first."""
    names = _names_in(folder)
    # A table that an earlier release was removing lies here too.
    own = names & _WORK | {path.name for path in table_files(folder)}
    if folder.is_symlink() or (STAMP not in own and any(map(_is_visible, names - own))):
        return []
    return [folder / name for name in sorted(own, key=lambda name: name != STAMP)]


def others_in(folder: Path, own: list[Path]) -> list[Path]:
    """Returns everything in a folder but those files."""
    return sorted({folder / name for name in _names_in(folder)} - set(own))


def _is_visible(name: str) -> bool:
    """Tells whether a name can show a folder's owner. Tools leave hidden files anywhere."""
    return not name.startswith(".")


def is_table_name(name: str) -> bool:
    """Tells whether a table may need this name for one of its own files."""
    return name in _RECORDS or _PART.fullmatch(name) is not None


def require_ours(folder: Path, own: list[Path]) -> None:
    """Refuses a place that is taken, unless it is a folder that holds files of ours or nothing."""
    if own or not os.path.lexists(folder):
        return
    if not folder.is_dir() or any(map(_is_visible, os.listdir(folder))):
        raise in_the_way(folder)


def in_the_way(path: Path) -> ResourceError:
    return ResourceError(
        f"{path} is in the way, and solvox did not write it. Move it, or choose another folder "
        "with --tables."
    )


def _names_in(folder: Path) -> set[str]:
    try:
        return set(os.listdir(folder))
    except OSError:
        return set()


def _is_full_folder(path: Path) -> bool:
    return not path.is_symlink() and bool(_names_in(path))


def _looks_like_our_manifest(folder: Path) -> bool:
    with contextlib.suppress(Damage, OSError), open_plain([folder], MANIFEST) as file:
        return _MANIFEST_HEAD.search(file.read(_HEAD_BYTES)) is not None
    return False


def _is_our_part(folder: Path, name: str) -> bool | None:
    """Tells whether a Parquet file's footer is one of ours, or returns None if unreadable."""
    import pyarrow as pa
    import pyarrow.parquet as pq

    try:
        with open_plain([folder], name) as file:
            footer = pq.read_metadata(file)
    except (Damage, OSError, ValueError, pa.ArrowException):
        return None
    if footer.created_by.partition(" ")[0] == "solvox":
        return True
    # The first release wrote with pyarrow, in a way that is not its default.
    return (
        footer.schema.names[:3] == ["key", "value", "remoteness"]
        and not footer.metadata
        and footer.num_row_groups > 0
        and "DELTA_BINARY_PACKED" in footer.row_group(0).column(0).encodings
    )
