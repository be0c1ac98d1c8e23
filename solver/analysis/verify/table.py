"""Checks an open table: its files, its census, and its rows against the rules."""

import itertools
from collections.abc import Iterator
from dataclasses import dataclass, field

from games.kit.errors import RulesError, TableError
from solver.analysis.verify.blame import blame_row, blame_rules, blame_table
from solver.analysis.verify.index import RowIndex
from solver.analysis.verify.judge import RowFault
from solver.analysis.verify.rows import RowChecks
from solver.analysis.verify.totals import census_faults, read_every_row
from solver.io.report import Report, Section
from solver.loading.catalogue import built_in_name, declares_symmetry, has_unproved_symmetry
from solver.loading.spec import name_of
from solver.results import HIDDEN, OPTIONAL, Result
from solver.runtime.progress import QUIET, Progress
from solver.tables.stored import StoredTable


@dataclass(frozen=True, repr=False)
class Verification(Report, Result):
    """What was checked. A table that fails raises TableError instead."""

    game: str
    #: None if the rules have no stored table.
    table: str | None
    files: int
    rows: int
    #: The rows that were checked against their moves: all of them, unless there is a seed.
    checked: int
    seed: int | None
    #: "plain" or "compiled".
    rules: str
    #: How many sampled rows a search confirmed, if one was asked for.
    searched: int | None = field(default=None, kw_only=True, metadata=OPTIONAL)
    #: Whether the symmetries were checked at those rows.
    _symmetries: bool = field(default=False, metadata=HIDDEN)

    def _sections(self) -> Iterator[Section]:
        yield f"{self.game}: no fault found in {self.table or 'its table'}"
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
        if self._symmetries:
            yield "Every symmetry holds at each of those rows."
        if self.searched:
            yield f"A search from the rules alone agrees at {self.searched:,} sampled rows."


def verify_table(
    table: StoredTable, every_row: bool = False, seed: int = 0, progress: Progress = QUIET
) -> Verification:
    try:
        return _verify(table, every_row, seed, progress)
    except TableError:
        raise
    except RulesError as error:
        raise blame_rules(table, error) from error


def _verify(table: StoredTable, every_row: bool, seed: int, progress: Progress) -> Verification:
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
    return Verification(
        name_of(game),
        table.summary.table,
        len(table.manifest.parts),
        len(table),
        checked,
        None if checked == len(table) else seed,
        rules,
        symmetries,
    )
