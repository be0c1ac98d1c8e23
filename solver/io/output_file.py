"""Writes a user's file whole or not at all, and never over a game's own files or a table's."""

import ast
import contextlib
import csv
import io
import itertools
import os
import shutil
import sys
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import BinaryIO

import pyarrow as pa
import pyarrow.parquet as pq

from games.kit.errors import ResourceError, UsageError, quoted
from games.kit.game import Game
from solver.io.report import csv_cell
from solver.loading.user_files import file_of
from solver.runtime.files import draft_in
from solver.runtime.machine import require
from solver.tables.folders import table_files, work_files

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
    _require_replaceable(path)
    return path


@contextlib.contextmanager
def replacing(path: Path) -> Iterator[BinaryIO]:
    """A file that takes the path's place once it is whole. Until then an earlier one stays."""
    try:
        if path.exists() and not path.is_file():  # a pipe or a device is written to, not replaced
            with path.open("wb") as stream:
                yield stream
            return
        _require_replaceable(path)  # again, as a table may have been solved into that place
        target = path.resolve()
        with draft_in(target.parent) as draft:
            with draft.open("xb") as stream:
                if target.exists():
                    target.open("ab").close()  # renaming would get past a read-only file
                    shutil.copymode(target, draft)
                yield stream
            os.replace(draft, target)
    except BrokenPipeError:
        raise
    except OSError as error:
        raise ResourceError(
            f"Cannot write {path}: {error.strerror or error}. Choose another place for the file."
        ) from error


def _require_replaceable(path: Path) -> None:
    if not os.path.isfile(path):
        return
    target = path.resolve()
    own = table_files(target.parent)
    for folder in target.parents:
        if folder.match(".*.work"):
            own += work_files(folder)
    if any(_is_same(each, file) for each in (target, *target.parents) for file in own):
        reason = "is inside a table's folder, and part of the table"
    elif any(_is_same(target, source) for source in _running_sources()):
        reason = "is part of the game, or of the program that is running"
    elif reader := next((file for file in _game_sources() if _names(file, target)), None):
        reason = f"is named in {reader}, which may read it"
    else:
        return
    raise UsageError(f"{quoted(str(path), 300)} {reason}. Choose another place for the output.")


def _is_same(one: Path, other: Path) -> bool:
    with contextlib.suppress(OSError, ValueError):
        return one.samefile(other)
    return False


def _running_sources() -> list[Path]:
    modules = [getattr(module, "__dict__", {}) for module in list(sys.modules.values())]
    files = [module.get("__file__") for module in modules]
    return [*_game_sources(), *(Path(file) for file in files if isinstance(file, str))]


def _game_sources(kind: type[Game] = Game) -> Iterator[Path]:
    """The file of each game that has been loaded from one, and its helpers."""
    for subclass in kind.__subclasses__():
        if file := file_of(subclass):
            yield from (Path(module.__file__) for module in file.modules if module.__file__)
        yield from _game_sources(subclass)


def _names(source: Path, target: Path) -> bool:
    """Whether a game's source spells the file's name, outside the part that runs as a script."""
    try:
        statements = ast.parse(source.read_bytes()).body
    except (OSError, SyntaxError, ValueError):
        return False
    texts = {
        node.value
        for statement in statements
        if not (isinstance(statement, ast.If) and "__main__" in ast.unparse(statement.test))
        for node in ast.walk(statement)
        if isinstance(node, ast.Constant) and isinstance(node.value, str)
    }
    is_near = target.is_relative_to(source.parent)
    return any(
        is_near or _is_same(target, Path(text)) or _is_same(target, source.parent / text)
        for text in texts
        if Path(text).name == target.name
    )


# MERGED
# Rows as a user's CSV or Parquet file, written a batch at a time.


Batch = Sequence[Sequence[object]]

_FORMATS = {"": "csv", ".csv": "csv", ".parquet": "parquet", ".pq": "parquet"}


def rows_path(file: File) -> Path:
    """Among a table's parts, the file could replace one or be taken for one."""
    path = checked_path(file)
    if table_files(path.resolve().parent):
        raise UsageError(f"{quoted(file, 300)} is inside a table's folder. Choose another place.")
    return path


def format_of(path: Path, other_cure: str = "") -> str:
    if path.suffix.lower() not in _FORMATS:
        raise UsageError(
            f"Cannot tell the format of {quoted(path.name)}. End the name in .csv or .parquet"
            f"{other_cure}."
        )
    return _FORMATS[path.suffix.lower()]


def write_rows(stream: BinaryIO, format: str, schema: pa.Schema, batches: Iterable[Batch]) -> None:
    if format == "parquet":
        with pq.ParquetWriter(stream, schema, compression="zstd") as writer:
            for rows in filter(None, batches):
                writer.write_table(pa.table(list(zip(*rows, strict=True)), schema=schema))
        return
    for rows in itertools.chain([[schema.names]], batches):
        text = io.StringIO()
        csv.writer(text, lineterminator="\n").writerows(map(csv_cell, row) for row in rows)
        stream.write(text.getvalue().encode())


def picture_path(file: File) -> Path:
    """Returns where to save a plot, so that a bad name is refused before any work is done."""
    path = checked_path(file)
    if path.suffix.lower() not in (".png", ".svg"):
        raise UsageError(f"A plot's name must end in .png or .svg, unlike {quoted(path.name)}.")
    require("matplotlib", "plot")
    return path
