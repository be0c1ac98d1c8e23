"""Answers many positions, a chunk at a time, so that any number of them streams."""

import contextlib
import io
import os
from collections.abc import Iterable, Iterator
from contextlib import AbstractContextManager
from dataclasses import dataclass, field
from typing import BinaryIO, cast

from games.kit.errors import UsageError
from games.loading.catalogue import built_in_name
from games.loading.spec import GameLike, load_game
from games.loading.user_file import users_code
from games.text.position import Notice, start_position, write_position
from games.text.reading import read_position
from games.text.records import play_moves
from solver.analysis.grundy import GrundyOracle, require_grundy
from solver.model.oracle import Address, Oracle, unreachable
from solver.model.results import OPTIONAL, Chances, ValuedResult
from solver.pipeline.from_here import EachFromHere
from solver.pipeline.notices import first_notice
from solver.pipeline.resources import Resources, require_one_way
from solver.pipeline.searching import searching
from solver.pipeline.solving import open_stored
from solver.present.batch_columns import BatchRow
from solver.present.batch_file import positions_in, require_readable
from solver.runtime.progress import QUIET, Progress
from solver.runtime.time_limit import TimeLimit
from solver.store.places import Folder

# A chunk reads each row group at most once, so the larger the better.
_CHUNK_ROWS = 1 << 17
_SEARCHED_ROWS = 256  # enough to keep threads busy, and few enough for answers to flow
_CHUNK_CHARACTERS = 32 << 20
_ROWS_PER_UPDATE = 2048
_ECHOED = 200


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
    from_here: bool = False,
    search: bool = False,
    grundy: bool = False,
    threads: int | None = None,
    memory: str | int | None = None,
    seconds: float | None = None,
    tables: Folder | None = None,
    solve: bool = True,
    trust_symmetries: bool = False,
    progress: Progress = QUIET,
) -> Iterator[BatchAnswer]:
    """An answer for each position, in order. A bad one gets an `error`, and the rest go on.

    `positions` is a list or stream of texts, or a batch file: its path, or open in binary mode.
    `from_here` solves what can follow each position in turn, and stores nothing.
    `search` is as in `query`, with one table of bounds for all. After `seconds`, a position that
    is still unanswered gets an `error` that says what was proved of it. `grundy` is as in `query`.
    """
    if isinstance(positions, str | os.PathLike):
        require_readable(positions)  # a mistake should not wait for a solve
    oracle: AbstractContextManager[Oracle]
    if grundy:
        require_grundy(game := load_game(game), search)
    resources = Resources(
        threads,
        memory,
        progress=progress,
        time_limit=TimeLimit(seconds),
        trust_symmetries=trust_symmetries,
    )
    require_one_way(resources, search=search, from_here=from_here, grundy=grundy, solve=solve)
    if search:
        oracle, rows = searching(rules := load_game(game), resources), _SEARCHED_ROWS
    elif from_here:
        oracle, rows = contextlib.nullcontext(EachFromHere(rules := load_game(game), resources)), 1
    else:
        table = open_stored(
            game, tables, solve, progress, memory, trust_symmetries=trust_symmetries
        )
        oracle, rules, rows = contextlib.closing(table), table.game, _CHUNK_ROWS
    if grundy:
        oracle = _with_grundy(oracle, resources, from_here)
    if isinstance(positions, str | os.PathLike | io.BufferedIOBase | io.RawIOBase):
        texts = positions_in(positions, rules, first_notice(progress))
        return answer_in_chunks(oracle, texts, rows, progress)
    return answer_in_chunks(oracle, cast(Iterable[str], positions), rows, progress)


@contextlib.contextmanager
def _with_grundy(
    opening: AbstractContextManager[Oracle], resources: Resources, from_here: bool
) -> Iterator[Oracle]:
    with opening as oracle:
        yield GrundyOracle(oracle, resources, from_here)


def answer_in_chunks(
    opening: AbstractContextManager[Oracle],
    texts: Iterable[str | BatchRow],
    chunk_rows: int,
    progress: Progress,
) -> Iterator[BatchAnswer]:
    chunk: list[tuple[str, Address | str]] = []
    # A long batch of a small game repeats itself.
    seen: dict[str | BatchRow, tuple[str, Address | str]] = {}
    notice = first_notice(progress)
    characters = count = 0
    with opening as oracle:
        for count, text in enumerate(texts, 1):
            if not isinstance(text, str | BatchRow):
                chunk.append(_read(oracle, text, notice))
            elif text in seen:
                chunk.append(seen[text])
            else:
                chunk.append(seen.setdefault(text, _read(oracle, text, notice)))
                characters += len(text if isinstance(text, str) else text.text + text.to_move)
            if count % _ROWS_PER_UPDATE == 0:
                progress.update("Reading positions", count, None)
            if len(chunk) == chunk_rows or characters > _CHUNK_CHARACTERS:
                yield from _answer_chunk(oracle, chunk)
                chunk, seen, characters = [], {}, 0
        yield from _answer_chunk(oracle, chunk)
    if not count:
        progress.notice("The batch holds no positions.")


def _read(oracle: Oracle, row: str | BatchRow, notice: Notice) -> tuple[str, Address | str]:
    """The position as solvox writes it and its address, or as it was given and its error."""
    game = oracle.game
    text, to_move, error, is_record = row if isinstance(row, BatchRow) else BatchRow(row)
    if error:
        return _shortened(text), error
    try:
        with users_code():
            if is_record:
                text = write_position(game, play_moves(game, start_position(game), text))
            position = read_position(game, text, to_move=to_move)
            address = oracle.address(position.state, trusted=built_in_name(game) is not None)
            return write_position(game, position), address
    except UsageError as refusal:
        return _shortened(str(text)), str(refusal)


def _answer_chunk(oracle: Oracle, chunk: list[tuple[str, Address | str]]) -> Iterator[BatchAnswer]:
    outcomes = iter(
        oracle.outcomes_in_time([where for _, where in chunk if isinstance(where, Address)])
    )
    for text, where in chunk:
        found = where if isinstance(where, str) else next(outcomes) or str(unreachable(text))
        if isinstance(found, str):
            yield BatchAnswer(text, None, None, found)
        else:
            yield BatchAnswer(text, error=None, **vars(found))


def _shortened(text: str) -> str:
    """A bad row as it is echoed: short, and with nothing that a terminal would act on."""
    shown = "".join(c if c.isprintable() else " " for c in text[:_ECHOED]).strip()
    return shown if len(text) <= _ECHOED else f"{shown}..."
