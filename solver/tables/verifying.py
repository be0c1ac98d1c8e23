"""Checks an open table: its files, its census, and its rows against the rules."""

import functools
import itertools
import threading
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from games.kit.errors import RulesError, TableError
from games.kit.game import WIN, Game
from solver.loading.catalogue import built_in_name, declares_symmetry, has_unproved_symmetry
from solver.loading.spec import name_of
from solver.results import VALUE_NAMES, Outcome, outcome_fields
from solver.rows import NO_REMOTENESS, Piece, count_rows
from solver.rules.checking.checks import check_compiled_at, check_moves
from solver.rules.checking.probe import Probe
from solver.rules.compiling import LINES_PER_SECOND, compiled_rules, lines_to_expand
from solver.rules.plain import PlainRules, Rules
from solver.runtime.machine import thread_count
from solver.runtime.progress import QUIET, Progress, Stage
from solver.runtime.workers import Workers
from solver.tables.row_checks import Judge, RowFault, RowIndex
from solver.tables.scanning import rules_for, scan
from solver.tables.stored import StoredTable
from solver.values import describe

# MERGED
# The two ways through a table: every row as play reaches it, or a seeded sample.


_ROWS_AT_ONCE = 1 << 14


class _RowSet:
    """One bit a row."""

    def __init__(self, rows: int) -> None:
        self._bits = np.zeros(rows // 8 + 1, np.uint8)
        self._writing = threading.Lock()

    def add(self, numbers: NDArray[np.int64]) -> None:
        offsets, bits = numbers >> 3, (1 << (numbers & 7)).astype(np.uint8)
        with self._writing:
            np.bitwise_or.at(self._bits, offsets, bits)

    def among(self, first: int, count: int) -> NDArray[np.bool_]:
        bits = np.unpackbits(self._bits[first >> 3 : (first + count >> 3) + 1], bitorder="little")
        return bits[first & 7 :][:count].view(np.bool_)


def check_every_row(judge: Judge, index: RowIndex, workers: Workers, stage: Stage) -> None:
    """Checks only rows that checked rows lead to, so what is left over is out of play's reach.

    Asking merely for a parent would pass a loop of extra rows that lead to each other.
    """
    total = count_rows(list(index.firsts))
    reached, checked = _RowSet(total), _RowSet(total)
    reached.add(np.array([judge.start()[0]]))

    def waiting(piece: Piece) -> NDArray[np.intp]:
        rows = index.firsts[piece], piece.most_rows
        return np.flatnonzero(reached.among(*rows) & ~checked.among(*rows))

    def check(piece: Piece, batch: int) -> int:
        at = waiting(piece)
        at = at[at // _ROWS_AT_ONCE == batch]
        for children in judge.check(index.rows_of(piece).select(at)):
            reached.add(children)
        checked.add(index.firsts[piece] + at)
        return len(at)

    for pieces in index.tiers.values():
        while units := [
            functools.partial(check, piece, batch)
            for piece in pieces
            for batch in np.unique(waiting(piece) // _ROWS_AT_ONCE).tolist()
        ]:
            for _, count in workers.each(units):
                stage.advance(count)
        for piece in pieces:
            if not (seen := checked.among(index.firsts[piece], piece.most_rows)).all():
                raise judge.unreached(index.rows_of(piece), seen.argmin())


def check_sample(judge: Judge, index: RowIndex, size: int, seed: int, stage: Stage) -> None:
    """Each tier gets an equal share, as far as it has rows: an error near the start costs most."""
    random = np.random.default_rng(seed)
    tiers = sorted(index.tiers.values(), key=count_rows)
    for left, pieces in zip(range(len(tiers), 0, -1), tiers, strict=True):
        share = min(count_rows(pieces), -(-size // left))
        numbers = np.sort(random.choice(count_rows(pieces), share, replace=False))
        # A tier's rows go together, so that each row group of their children is read once.
        for _ in judge.check(index.pick(pieces[0].tier, numbers)):
            pass
        size -= share
        stage.advance(share)


# MERGED
# Says what is to blame for a table that fails, and gives only advice that would help.


class FaultyRulesError(RulesError, TableError):
    """A table fails its check because of the game's own code."""


def blame_rules(table: StoredTable, error: RulesError) -> FaultyRulesError:
    return FaultyRulesError(
        f"The rules of {name_of(table.game)} are at fault, so do not trust the table in "
        f"{table.folder}. Correct them first: solving them again as they are cannot help.\n{error}"
    )


def blame_row(table: StoredTable, fault: RowFault, more: list[str]) -> TableError:
    """A new solve is advised only if the rules pass their checks at the row."""
    found = f"It disagrees with {fault.rule}. {fault} See {_file_of(table, fault)}."
    if error := rules_error_at(table.game, fault.state):
        return blame_rules(table, RulesError(f"{error}\nThe table is wrong there. {found}"))
    cause = (
        "Its files are intact, so it was made by other rules, or by a faulty translation of these."
    )
    return blame_table(table, [found, *more, cause])


def blame_table(table: StoredTable, faults: list[str]) -> TableError:
    return table.fault(f"The table in {table.folder} is wrong. {' '.join(faults)}")


def rules_error_at(game: Game, state: int | None) -> RulesError | None:
    """What would make a new solve of a user's game go wrong at this state, if anything."""
    if state is None or built_in_name(game):
        return None
    probe = Probe(game)
    try:
        check_moves(probe, state, probe.facts(state))
        try:
            compiled = compiled_rules(game)
        except RulesError:
            return None  # a solve would use the plain rules too
        check_compiled_at(game, compiled, [state])
    except RulesError as error:
        return error
    return None


def _file_of(table: StoredTable, fault: RowFault) -> str:
    """The part that holds the row, or should."""
    parts = table.manifest.parts
    later = (
        part for part in parts if (part.tiers[-1][0], part.last_key) >= (fault.tier, fault.key)
    )
    return next(later, parts[-1]).file


# MERGED
# Chooses which rows to check, and on which kind of rules.


_KEYS_TRIED = 24  # to estimate the work of a row
_SAMPLE_SHARE = 0.05  # of the time that checking every row may take
_SAMPLE_ROWS = 100, 50_000


@dataclass(frozen=True)
class RowChecks:
    table: StoredTable
    index: RowIndex
    symmetries: bool
    progress: Progress

    def check_plainly(self, seed: int) -> int:
        """Checks every row, or a sample if that would take too long. Returns how many."""
        total, judge = len(self.table), self._judge(compiled=False)
        game, tried = self.table.game, self.index.spread(_KEYS_TRIED)
        try:
            images = len(PlainRules(game).images(tried)[1]) if self.symmetries else 0
            rows = total * (1 + images / len(tried))
            seconds = rows * lines_to_expand(game, tried) / len(tried) / LINES_PER_SECOND
        except RulesError:
            seconds = 0  # the walk from the start tells whether the rules or a stray row did it
        (least, most), allowed = _SAMPLE_ROWS, self.table.tuning.verify_seconds
        size = min(max(least, int(total * allowed * _SAMPLE_SHARE / max(seconds, 1))), most)
        if seconds <= allowed or size >= total:
            self._check_every_row(judge, 1)
            return total
        stage = Stage("Checking a sample", size, self.progress)
        try:
            check_sample(judge, self.index, size, seed, stage)
        except (RowFault, RulesError) as error:
            if isinstance(error, RulesError) or rules_error_at(game, error.state):
                self.check_all()  # the rules are to blame only at a row that play reaches
            raise
        self._check_start(judge)
        return size

    def check_all(self) -> str:
        """Returns the kind of rules that it used."""
        try:
            judge = self._judge(compiled=True)
        except RulesError:
            self.progress.notice(
                "These rules do not compile, so this is slow. `solvox check` says why."
            )
            self._check_every_row(self._judge(compiled=False), 1)
            return "plain"
        self._check_every_row(judge, thread_count(None))
        return "compiled"

    def _judge(self, *, compiled: bool) -> Judge:
        game = self.table.game
        rules = compiled_rules(game) if compiled else PlainRules(game)
        return Judge(self.table, rules, self.index, self.symmetries)

    def _check_every_row(self, judge: Judge, threads: int) -> None:
        stage = Stage("Checking every row", len(self.table), self.progress)
        with Workers(threads) as workers:
            check_every_row(judge, self.index, workers, stage)
        self._check_start(judge)

    def _check_start(self, judge: Judge) -> None:
        stored, stated = judge.start()[1], Outcome(**outcome_fields(self.table.summary))
        if stored != stated:
            raise self.table.fault(
                f"The summary in {self.table.folder} gives the start as {describe(stated)}, but "
                f"its row holds {describe(stored)}."
            )


# MERGED
# Reads every row, and verifies the manifest's census and summary against them.


#: Positions by tier, value and remoteness.
Counts = Counter[tuple[int, str | None, int | None]]

_CODE_COUNT = WIN + 1  # of values, NO_VALUE included


def read_every_row(
    table: StoredTable, pieces: list[Piece], progress: Progress
) -> tuple[Counts, dict[Piece, int]]:
    """The rows' own census, and each piece's last key. Reading refuses keys out of order."""
    count = functools.partial(_count_pieces, table, rules_for(table, len(table), progress))
    counts: Counts = Counter()
    last_keys = {}
    for some, keys in scan("Counting rows", pieces, count, table.tuning.scan_rows, progress):
        counts.update(some)
        last_keys.update(keys)
    return counts, last_keys


def census_faults(table: StoredTable, counts: Counts) -> Iterator[str]:
    census: Counts = Counter()
    for row in table.census:
        census[row.tier, row.value, row.remoteness] += row.positions
    for kind in sorted(census.keys() | counts.keys(), key=lambda kind: (kind[0], str(kind))):
        if census[kind] != counts[kind]:
            yield (
                f"The census counts {census[kind]:,} positions in tier {kind[0]} with value "
                f"{kind[1]} and remoteness {kind[2]}, but the rows stand for {counts[kind]:,}."
            )
    summary = table.summary
    for name, value in ("wins", "win"), ("losses", "loss"), ("draws", "draw"), ("positions", None):
        counted = sum(count for kind, count in counts.items() if value in (None, kind[1]))
        if (stated := getattr(summary, name)) != counted:
            yield f"The summary counts {stated:,} {name}, but the rows stand for {counted:,}."


def _count_pieces(
    table: StoredTable, rules: Rules, pieces: list[Piece]
) -> tuple[Counts, dict[Piece, int]]:
    counts: Counts = Counter()
    last_keys = {}
    for piece in pieces:
        for rows in piece.load():
            last_keys[piece] = int(rows.keys[-1])
            least, most = int(rows.remoteness.min()), int(rows.remoteness.max())
            if least < NO_REMOTENESS or most >= len(table):  # no best line meets a row twice
                raise table.fault(
                    f"{table.folder} has an impossible remoteness in tier {piece.tier}: "
                    f"{least if least < NO_REMOTENESS else most:,}."
                )
            kinds = (rows.remoteness - np.int64(least)) * _CODE_COUNT + rows.values
            positions = np.bincount(kinds, rules.class_sizes(rows.keys))
            for kind in np.flatnonzero(positions).tolist():
                plies, code = least + kind // _CODE_COUNT, kind % _CODE_COUNT
                remoteness = None if plies == NO_REMOTENESS else plies
                counts[piece.tier, VALUE_NAMES[code], remoteness] += int(positions[kind])
    return counts, last_keys


class Checked(NamedTuple):
    """What `check_table` checked."""

    #: How many rows were checked against their moves.
    rows: int
    #: "plain" or "compiled".
    rules: str
    #: Whether the symmetries were checked at those rows.
    symmetries: bool


def check_table(
    table: StoredTable, every_row: bool = False, seed: int = 0, progress: Progress = QUIET
) -> Checked:
    try:
        return _verify(table, every_row, seed, progress)
    except TableError:
        raise
    except RulesError as error:
        raise blame_rules(table, error) from error


def _verify(table: StoredTable, every_row: bool, seed: int, progress: Progress) -> Checked:
    game = table.game
    table.check_files(progress)
    pieces = table.pieces(*table.tiers)
    counts, last_keys = read_every_row(table, pieces, progress)
    miscounts = list(itertools.islice(census_faults(table, counts), 1))
    index = RowIndex(pieces, last_keys, table.valuation)
    symmetries = declares_symmetry(game) if every_row else has_unproved_symmetry(game)
    rows = RowChecks(table, index, symmetries, progress)
    checked, rules = 0, "plain"
    try:  # even after a wrong census, since a row's fault says more
        # Compiled rules may have made a user's table, and cannot show a fault of their own.
        if not every_row or built_in_name(game) is None:
            checked = rows.check_plainly(seed)
        if every_row and checked < len(table):
            checked, rules = len(table), rows.check_all()
    except RowFault as fault:
        raise blame_row(table, fault, miscounts) from None
    if miscounts:
        raise blame_table(table, miscounts)
    return Checked(checked, rules, symmetries)
