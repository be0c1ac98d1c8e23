"""Where tables live."""

import os
from pathlib import Path

from games.kit.errors import UsageError, quoted

Folder = str | os.PathLike[str]
MANIFEST = "_manifest.json"


def tables_folder(tables: Folder | None = None) -> Path:
    """The folder asked for, else $SOLVOX_TABLES, else ./tables if it exists, else the user's."""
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
        """Where to look for the table, in an order that cannot miss it while it is replaced."""
        return self.folder, self.earlier, self.folder

    def has_table(self) -> bool:
        return any(os.path.lexists(home / MANIFEST) for home in self.homes())

    def has_leftovers(self) -> bool:
        return any(map(os.path.lexists, (self.lock, self.work, self.earlier)))


def tables_in(tables: Path) -> list[TablePaths]:
    """The places in a folder where a table or an unfinished solve may be."""
    names = os.listdir(tables) if tables.is_dir() else []
    hidden = {n[1:].rpartition(".")[0] for n in names if n.endswith((".work", ".earlier"))}
    visible = {name for name in names if not name.startswith(".")}
    return [TablePaths(tables / name) for name in sorted(visible | hidden) if name.strip(".")]
