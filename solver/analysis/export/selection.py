"""The rows of one export: how many there will be, and the rows in batches."""

import math
from collections.abc import Iterator
from pathlib import Path

from games.kit.errors import UsageError
from solver.analysis.export.describing import describe_rows
from solver.analysis.export.filters import Filter
from solver.analysis.export.picking import in_order, shuffled
from solver.analysis.export.result import ExportRow
from solver.analysis.export.sampling import drawn
from solver.analysis.scanning import rules_for
from solver.runtime.machine import free_disk, size_text
from solver.runtime.progress import Progress
from solver.tables.stored import StoredTable

MOST_ROWS = 1 << 62
_BYTES_WORTH_A_NOTICE = 20 << 20
_BYTES_BESIDE_POSITION = 50
_STATES_PER_ROW = 10  # about: its own and its children
_PICKS_PER_PUZZLE = 100
_ROWS_SCANNED_PER_DRAW = 20  # in the time of one draw, beside reading the row groups


class Selection:
    """At most `most` wanted rows: shuffled by `seed`, or without one in the table's order."""

    def __init__(
        self,
        table: StoredTable,
        wanted: Filter,
        most: int | None,
        seed: int | None,
        progress: Progress,
    ) -> None:
        self._table, self._wanted, self._seed, self._progress = table, wanted, seed, progress
        self._most, self._is_bounded = MOST_ROWS if most is None else most, most is not None
        self._tiers = wanted.estimate(table)
        self._matching = sum(self._tiers.values())
        #: The rows given so far.
        self.rows = 0

    def state_size(self, path: Path | None, force: bool) -> None:
        """Announces a large export, and refuses a huge one that was not asked for."""
        game, tuning = self._table.game, self._table.tuning
        rows = round(min(self._matching, self._most))
        size = rows * (len(game.format(game.start())) + _BYTES_BESIDE_POSITION)
        about = "up to" if self._wanted.puzzles else "about"
        amount = f"{about} {rows:,} rows, {size_text(size)} as CSV"
        if rows > tuning.rows_unasked and not self._is_bounded and not force:
            raise UsageError(
                f"This export has {amount}. Narrow it with --tier, --value, --remoteness, --limit "
                "or --sample, or add --force to write it all."
            )
        if rows > tuning.rows_worth_a_notice or size > _BYTES_WORTH_A_NOTICE:
            self._progress.notice(f"Exporting {amount}.")
            if path and size > (free := free_disk(path.parent)):
                self._progress.notice(f"That may not fit: the disk has {size_text(free)} to spare.")

    def _draws(self) -> int | None:
        """How many rows drawn by their numbers should be enough, unless a scan is as good."""
        rows = sum(self._table.tiers[tier] for tier in self._tiers)
        if rows <= self._table.tuning.rows_scanned_for_sample:
            return None
        draws = math.ceil(self._most * rows / self._matching)
        return draws if draws * _ROWS_SCANNED_PER_DRAW < rows else None

    def __iter__(self) -> Iterator[list[ExportRow]]:
        table, wanted, most, progress = self._table, self._wanted, self._most, self._progress
        needed = most * (_PICKS_PER_PUZZLE if wanted.puzzles else 1)
        rules = rules_for(table, min(self._matching, needed) * _STATES_PER_ROW, progress)
        if self._seed is None:
            source = in_order(table, self._tiers, wanted)
        elif draws := self._draws():
            source = drawn(table, self._tiers, wanted, self._seed, draws, progress)
        else:
            source = shuffled(table, self._tiers, wanted, self._seed, needed, progress)
        used = 0
        for picks in source if most else ():
            while len(picks.keys):
                # Going by the share of picks that have passed, this many more should be enough.
                enough = math.ceil((most - self.rows) * (used + 1) / (self.rows + 1))
                some = picks.select(slice(enough))
                count, rows = describe_rows(table, rules, some, wanted.puzzles)
                picks, rows = picks.select(slice(count, None)), rows[: most - self.rows]
                used += count
                self.rows += len(rows)
                yield rows
                progress.update("Exporting", max(used / self._matching, self.rows / most), 1)
                if self.rows == most:
                    return
