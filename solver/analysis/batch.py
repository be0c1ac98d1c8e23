"""Answers many positions, a chunk at a time, so that any number of them streams."""

import contextlib
import io
import os
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import BinaryIO, cast

from games.kit.errors import PositionError
from games.kit.game import Game
from games.loading.catalogue import built_in_name
from games.loading.spec import GameLike
from games.loading.user_file import users_code
from games.text.position import Notice, read_position, write_position
from solver.model.oracle import Address, address_of, unreachable
from solver.model.results import OPTIONAL, Chances, ValuedResult
from solver.pipeline.notices import first_notice
from solver.pipeline.solving import open_stored
from solver.present.batch_file import BadRow, WithMover, positions_in, require_readable, shortened
from solver.runtime.progress import QUIET, Progress
from solver.store.places import Folder
from solver.store.stored_table import StoredTable

# A chunk reads each row group at most once, so the larger the better.
_CHUNK_ROWS = 1 << 17
_CHUNK_CHARACTERS = 32 << 20
_ROWS_PER_UPDATE = 2048


@dataclass(frozen=True)
class BatchAnswer(ValuedResult):
    """One position's value for the player to move, or why it has none."""

    position: str
    value: str | None
    remoteness: int | None
    error: str | None
    chances: Chances | None = field(default=None, metadata=OPTIONAL)


def query_batch(
    game: GameLike,
    positions: Iterable[str] | os.PathLike[str] | BinaryIO,
    *,
    tables: Folder | None = None,
    solve: bool = True,
    progress: Progress = QUIET,
) -> Iterator[BatchAnswer]:
    """An answer for each position, in order. A bad one gets an `error`, and the rest go on.

    `positions` is a list or stream of texts, or a batch file: its path, or open in binary mode.
    """
    if isinstance(positions, str | os.PathLike):
        require_readable(positions)  # a mistake should not wait for a solve
    table = open_stored(game, tables, solve, progress)
    if isinstance(positions, str | os.PathLike | io.BufferedIOBase | io.RawIOBase):
        return _answers(
            table, positions_in(positions, table.game, first_notice(progress)), progress
        )
    return _answers(table, cast(Iterable[str], positions), progress)


def _answers(
    table: StoredTable, texts: Iterable[str | WithMover | BadRow], progress: Progress
) -> Iterator[BatchAnswer]:
    chunk: list[tuple[str, Address | str]] = []
    # A long batch of a small game repeats itself.
    seen: dict[str | WithMover, tuple[str, Address | str]] = {}
    notice = first_notice(progress)
    characters = count = 0
    with contextlib.closing(table):
        for count, text in enumerate(texts, 1):
            if not isinstance(text, str | WithMover):
                chunk.append(_read(table.game, text, notice))
            elif text in seen:
                chunk.append(seen[text])
            else:
                chunk.append(seen.setdefault(text, _read(table.game, text, notice)))
                characters += len(text) if isinstance(text, str) else sum(map(len, text))
            if count % _ROWS_PER_UPDATE == 0:
                progress.update("Reading positions", count, None)
            if len(chunk) == _CHUNK_ROWS or characters > _CHUNK_CHARACTERS:
                yield from _answer_chunk(table, chunk)
                chunk, seen, characters = [], {}, 0
        yield from _answer_chunk(table, chunk)
    if not count:
        progress.notice("The batch holds no positions.")


def _read(game: Game, row: str | WithMover | BadRow, notice: Notice) -> tuple[str, Address | str]:
    """The position as solvox writes it and its address, or as it was given and its error."""
    if isinstance(row, BadRow):
        return row.text, row.error
    text, to_move = row if isinstance(row, WithMover) else (row, "")
    try:
        with users_code():
            position = read_position(game, text, notice, to_move=to_move)
            address = address_of(game, position.state, trusted=built_in_name(game) is not None)
            return write_position(game, position), address
    except PositionError as error:
        return shortened(str(text)), str(error)


def _answer_chunk(
    table: StoredTable, chunk: list[tuple[str, Address | str]]
) -> Iterator[BatchAnswer]:
    outcomes = iter(table.outcomes([where for _, where in chunk if isinstance(where, Address)]))
    for text, where in chunk:
        if isinstance(where, str):
            yield BatchAnswer(text, None, None, where)
        elif outcome := next(outcomes):
            yield BatchAnswer(text, error=None, **vars(outcome))
        else:
            yield BatchAnswer(text, None, None, str(unreachable(text)))
