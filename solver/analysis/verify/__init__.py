"""Checks a table against the game's rules, by code that shares nothing with the engines."""

import itertools
from collections.abc import Iterator
from dataclasses import dataclass

from games.catalogue import built_in_name
from games.limits import require_range
from games.spec import GameLike, name_of
from solver.analysis.report import Block, Report
from solver.analysis.scanning import MOST_SEED, Scan
from solver.analysis.verify.effort import plain_seconds
from solver.analysis.verify.index import RowIndex
from solver.analysis.verify.judge import Fault, Judge
from solver.analysis.verify.totals import census_faults, read_every_row, stated_start
from solver.analysis.verify.walks import check_every_row, check_sample
from solver.analysis.wording import describe
from solver.compile.rules import PlainRules, compiled_rules
from solver.machine import thread_count
from solver.progress import QUIET, Progress
from solver.results import Result
from solver.solving import open_table
from solver.store.places import Folder
from solver.store.table import Table
from solver.workers import Workers

_MOST_SECONDS = 60
_SAMPLE_SECONDS = 3
_SAMPLE_ROWS = 100, 50_000


@dataclass(frozen=True, repr=False)
class Verification(Report, Result):
    """What was checked. A table that fails raises TableError instead."""

    game: str
    table: str
    files: int
    rows: int
    #: The rows that were held against their moves: all of them, unless there is a seed.
    checked: int
    seed: int | None
    #: "plain" or "compiled".
    rules: str

    def _blocks(self) -> Iterator[Block]:
        yield f"{self.game}: no fault found in {self.table}"
        yield f"The checksums, key order, census and summary of all {self.rows:,} rows are right."
        if self.seed is None:
            yield (
                f"Checked every row under the {self.rules} rules: each follows from its moves, "
                "none is missing, and play reaches them all."
            )
        else:
            yield (
                f"Checked a sample of {self.checked:,} rows (seed {self.seed}) under the plain "
                "rules: each follows from its moves. Every row would take over a minute. "
                "--all checks them all, and that play reaches each."
            )


def verify(
    game: GameLike,
    *,
    all: bool = False,
    seed: int = 0,
    tables: Folder | None = None,
    solve: bool = True,
    progress: Progress = QUIET,
) -> Verification:
    """Checks a table's files, key order and census, then that each value follows from its moves.

    It checks every row where the plain rules can in about a minute, and else a sample that `seed`
    picks. `all` checks every row, on compiled rules. A fault raises TableError.

    >>> solver.verify("tictactoe").checked
    765
    """
    require_range("seed", seed, 0, MOST_SEED)
    with open_table(game, tables=tables, solve=solve, progress=progress) as table:
        reader = table.reader
        reader.check_files(progress)
        pieces = [piece for tier in reader.tiers for piece in reader.pieces(tier)]
        tally, last_keys = read_every_row(table, pieces, progress)
        faults = list(itertools.islice(census_faults(table, tally), 1))
        index = RowIndex(pieces, last_keys, bool(table.game.throws))
        try:  # even after a wrong census, since a row's fault says more
            if all and built_in_name(table.game) is None:
                # The compiled rules made the table, so they cannot show a fault of their own.
                _check_rows(table, index, False, seed, progress)
            checked = _check_rows(table, index, all, seed, progress)
        except Fault as fault:
            faults.insert(0, f"{fault} See {_file_of(table, fault)}.")
        if faults:
            raise reader.fault(f"The table in {table.folder} is wrong. {' '.join(faults)}")
        return Verification(
            name_of(table.game),
            str(table.folder),
            len(reader.manifest.parts),
            len(table),
            checked,
            None if checked == len(table) else seed,
            "compiled" if all else "plain",
        )


def _check_rows(
    table: Table, index: RowIndex, compiled: bool, seed: int, progress: Progress
) -> int:
    """Returns how many it checked."""
    plain = PlainRules(table.game)
    judge = Judge(table, compiled_rules(table.game) if compiled else plain, index)
    seconds = 0 if compiled else plain_seconds(plain, index)
    least, most = _SAMPLE_ROWS
    size = min(max(least, int(len(table) * _SAMPLE_SECONDS / max(seconds, 1))), most)
    if seconds <= _MOST_SECONDS or size >= len(table):
        size = len(table)
        with Workers(thread_count(None) if compiled else 1) as workers:
            check_every_row(judge, index, workers, Scan("Checking every row", size, progress))
    else:
        check_sample(judge, index, size, seed, Scan("Checking a sample", size, progress))
    if (stored := judge.start().outcome) != (stated := stated_start(table)):
        raise table.reader.fault(
            f"The summary in {table.folder} gives the start as {describe(stated)}, but its row "
            f"holds {describe(stored)}."
        )
    return size


def _file_of(table: Table, fault: Fault) -> str:
    """The part that holds the row, or should."""
    parts = table.reader.manifest.parts
    later = (
        part for part in parts if (part.tiers[-1][0], part.last_key) >= (fault.tier, fault.key)
    )
    return next(later, parts[-1]).file
