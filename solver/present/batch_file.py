"""The positions in a batch file, whose content tells its format."""

import contextlib
import itertools
import os
from collections.abc import Iterator
from typing import Any

from games.kit.errors import UsageError, quoted
from games.kit.game import Game
from games.loading.user_file import users_code
from games.text.pasted import shape_of
from games.text.position import Notice
from solver.present.batch_columns import BatchRow
from solver.present.batch_records import PARQUET, entries_in_json, entries_in_parquet, is_json
from solver.present.batch_text import entries_in_lines, is_position
from solver.present.text_lines import lines_of, text_blocks


def require_readable(path: str | os.PathLike[str]) -> None:
    """It opens nothing, as the path may be a pipe that can be read only once."""
    with _reading(path):
        os.stat(path)


def positions_in(source: Any, game: Game, notice: Notice) -> Iterator[BatchRow]:
    """From a path, or a file that is open in binary mode."""
    with users_code():
        shape = shape_of(game)
    is_path = isinstance(source, str | os.PathLike)
    name = source if is_path else getattr(source, "name", source)
    with _reading(name), open(source, "rb") if is_path else contextlib.nullcontext(source) as file:
        start = file.read(4)
        if start == PARQUET:
            yield from entries_in_parquet(file, shape, notice)
            return
        blocks = text_blocks(file, start)
        first = next(blocks)
        blocks = itertools.chain([first], blocks)
        if is_json(first) and not is_position(next(lines_of([first]), "").strip(), game):
            yield from entries_in_json(blocks, shape, notice)
        else:
            yield from entries_in_lines(lines_of(blocks), game, shape, notice)


@contextlib.contextmanager
def _reading(name: object) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise UsageError(f"Cannot read the file {quoted(name, 300)}: {error.strerror}.") from None
