"""Turns an engine's waves of solved rows into the parts of a table."""

import contextlib
import dataclasses
import functools
import hashlib
import itertools
import json
import os
import tempfile
import threading
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import IO, NamedTuple

from solver.model.rows import Piece, Rows, count_rows, cut_by_rows
from solver.model.valuations.base import Valuation
from solver.runtime.job import Job
from solver.runtime.machine import require_disk
from solver.runtime.os_errors import deleted_on_failure
from solver.runtime.progress import QUIET, Stage
from solver.store.columns import Schema
from solver.store.files import Damage, delete, sync
from solver.store.manifest import Part, in_order
from solver.store.part_reader import PartFile
from solver.store.part_writer import write_part

#: Positions by tier, value code and remoteness.
TierCensus = Counter[tuple[int, int, int]]

_PARTS_PER_TIER = 8  # enough to keep a few threads busy
_LEAST_GROUPS_PER_PART = 4
_MOST_PART_ROWS = 1 << 23  # a part is the unit of writing side by side, and of resuming
_BYTES_PER_ROW = 2  # more than most tables take
_HELD_IN_MEMORY = 16 << 20
_FLUSHERS = 4  # threads that wait for the disk, which can take as long as making a part


class Written(NamedTuple):
    part: Part | None
    census: TierCensus


def write_parts(
    waves: Iterable[Sequence[Piece]], job: Job, drafts: Path, folder: Path, schema: Schema
) -> tuple[list[Part], TierCensus]:
    """Fills `folder` with parts. Those that an earlier run finished in `drafts` are reused."""
    drafts.mkdir(exist_ok=True)
    group_rows = job.tuning.group_rows
    write = functools.partial(_write, schema, group_rows)
    written: list[Written] = []
    large_tiers: set[int] = set()
    with (
        tempfile.SpooledTemporaryFile(_HELD_IN_MEMORY, dir=str(drafts)) as file,
        ThreadPoolExecutor(_FLUSHERS) as flushers,
    ):
        flushes = []

        def finish(each: Written) -> None:
            written.append(each)
            if each.part:
                flushes.append(flushers.submit(_flush, drafts / each.part.file))

        held = _HeldRows(file, schema.valuation)
        small: list[Piece] = []
        for wave in waves:
            units = []
            # A wave of one tier is a step in the engine's own progress.
            progress = job.progress if len({piece.tier for piece in wave}) > 1 else QUIET
            stage = Stage("Writing the table", count_rows(wave), progress)
            stage.advance(0)
            for tier, group in itertools.groupby(wave, lambda piece: piece.tier):
                pieces = list(group)
                if count_rows(pieces) <= group_rows:
                    small += held.keep(pieces)
                    stage.advance(count_rows(pieces))
                    continue
                large_tiers.add(tier)
                for name, some in _cut(pieces, group_rows):
                    units.append(functools.partial(_write_once, drafts / name, some, write))
            for index, finished in job.workers.each(units):
                finish(finished)
                stage.advance(count_rows(units[index].args[1]))
        merged = [
            functools.partial(write, drafts / f"merged-{number}.parquet", some)
            for number, some in enumerate(_merge(small, large_tiers, group_rows))
        ]
        for _, finished in job.workers.each(merged):
            finish(finished)
    for flush in flushes:
        flush.result()
    census = held.census
    for each in written:
        census.update(each.census)
    return _move_in([each.part for each in written if each.part], drafts, folder), census


def _cut(pieces: list[Piece], group_rows: int) -> Iterator[tuple[str, list[Piece]]]:
    """One tier's parts, each with a name that only the same cut would give it again."""
    least = _LEAST_GROUPS_PER_PART * group_rows
    enough = min(max(count_rows(pieces) // _PARTS_PER_TIER, least), _MOST_PART_ROWS)
    cut = _sha256(str([int(piece.most_rows) for piece in pieces]))[:12]
    for some in cut_by_rows(pieces, enough):
        yield f"{pieces[0].tier}-{cut}-{some.start}-{some.stop}.parquet", pieces[some]


def _sha256(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()


def _merge(small: list[Piece], large_tiers: set[int], group_rows: int) -> Iterator[list[Piece]]:
    """Neighbouring small tiers that fit in one row group and have no large tier among them."""
    by_tier = {piece.tier: piece for piece in small}
    some: list[Piece] = []
    rows = 0
    for tier in sorted(by_tier.keys() | large_tiers):
        piece = by_tier.get(tier)
        if some and (piece is None or rows + piece.most_rows > group_rows):
            yield some
            some, rows = [], 0
        if piece is not None:
            some.append(piece)
            rows += piece.most_rows
    if some:
        yield some


def _counted(pieces: Iterable[Piece], census: TierCensus) -> Iterator[Rows]:
    for piece in pieces:
        for rows in piece.load():
            for (value, remoteness), positions in rows.census.items():
                census[int(rows.tier), int(value), int(remoteness)] += int(positions)
            yield rows


def _write(schema: Schema, group_rows: int, path: Path, pieces: list[Piece]) -> Written:
    require_disk(path.parent, count_rows(pieces) * _BYTES_PER_ROW)
    census: TierCensus = Counter()
    with deleted_on_failure(path):
        return Written(write_part(path, _counted(pieces, census), schema, group_rows), census)


def _write_once(path: Path, pieces: list[Piece], write: Callable[..., Written]) -> Written:
    """Writes a part, and a receipt that lets a later run skip it if it is still sound."""
    receipt = path.with_suffix(".json")
    with contextlib.suppress(OSError, ValueError, TypeError, Damage):
        check, text = receipt.read_text().split("\n")
        if check == _sha256(text):
            fields, counts = json.loads(text)
            part = Part(**fields)
            PartFile([path.parent], part).check_whole()
            return Written(part, Counter({tuple(kind): count for kind, count in counts}))
    written = write(path, pieces)
    if written.part:
        text = json.dumps([vars(written.part), list(written.census.items())])
        # It need not reach the disk: one that is cut short fails its checksum.
        receipt.write_text(f"{_sha256(text)}\n{text}")
    return written


def _flush(path: Path) -> None:
    with deleted_on_failure(path):
        sync(path)


def _move_in(parts: list[Part], drafts: Path, folder: Path) -> list[Part]:
    """Gives the parts names that sort as their rows do."""
    parts.sort(key=lambda part: (part.tiers[0][0], part.first_key))
    if not in_order(parts):
        raise RuntimeError("The engine gave rows that overlap.")
    delete(folder)
    folder.mkdir()
    digits = max(5, len(str(len(parts))))
    moved = []
    for number, part in enumerate(parts):
        name = f"part-{number:0{digits}}.parquet"
        os.rename(drafts / part.file, folder / name)
        moved.append(dataclasses.replace(part, file=name))
    return moved


class _HeldRows:
    """Small tiers wait here until their neighbours are known, as waves come in any order."""

    def __init__(self, file: IO[bytes], valuation: Valuation) -> None:
        self.census: TierCensus = Counter()
        self._file, self._valuation = file, valuation
        self._reading = threading.Lock()

    def keep(self, pieces: list[Piece]) -> list[Piece]:
        """One tier's pieces as one that outlives the wave, or none if they have no rows."""
        start, counts = self._file.tell(), []
        blank = self._valuation.blank(0, 0).arrays()
        for rows in _counted(pieces, self.census):
            counts.append(len(rows.keys))
            for column, like in zip(rows.arrays(), blank, strict=True):
                self._file.write(column.astype(like.dtype, copy=False).tobytes())
        tier = int(pieces[0].tier)
        load = functools.partial(self._load, tier, start, counts)
        return [Piece(tier, sum(counts), load)] if any(counts) else []

    def _load(self, tier: int, start: int, counts: list[int]) -> Iterator[Rows]:
        chunks = [self._valuation.blank(tier, count) for count in counts if count]
        with self._reading:
            self._file.seek(start)
            for rows in chunks:
                for column in rows.arrays():
                    self._file.readinto(column.data.cast("B"))  # type: ignore[attr-defined]
        return iter(chunks)
