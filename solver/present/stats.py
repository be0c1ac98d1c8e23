"""What `stats` returns."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from solver.model.results import CensusRow, Result, ResultList, Summary
from solver.present.destination import File
from solver.present.plots import draw
from solver.present.report import Report, Section, Sheet, without_middle
from solver.present.wording import VALUES, describe, share, value_name
from solver.runtime.machine import size_text

if TYPE_CHECKING:
    from matplotlib.figure import Figure


_ROWS_SHOWN = 40


@dataclass(frozen=True)
class LongWin(Result):
    position: str
    tier: int
    remoteness: int


@dataclass(frozen=True, repr=False)
class Stats(Report, Summary):
    """A summary and more. As a table, it is the census."""

    census: ResultList[CensusRow]
    #: The longest first, no two of them symmetric.
    longest_wins: ResultList[LongWin]
    #: The size of the Parquet parts.
    bytes: int
    bits_per_position: float
    bits_per_row: float

    def plot(self, file: File | None = None) -> "Figure":
        """Positions by tier and by remoteness. `file` is a .png or a .svg to save it to."""
        return draw("census", self, file)

    def _records(self) -> list[dict[str, Any]]:
        return self.census.to_list()

    def _by(self, field: str) -> dict[Any, Counter[str | None]]:
        """Positions by value, for each tier or each remoteness. A null remoteness comes last."""
        groups: dict[Any, Counter[str | None]] = {}
        for row in self.census:
            groups.setdefault(getattr(row, field), Counter())[row.value] += row.positions
        return dict(sorted(groups.items(), key=lambda group: (group[0] is None, group[0])))

    def _values(self) -> list[str | None]:
        present = {row.value for row in self.census}
        return [value for value in VALUES if value in present]

    def _sections(self) -> Iterator[Section]:
        yield f"{self.game}: {describe(self)}, for the first player."
        totals = sum(self._by("tier").values(), Counter[str | None]())
        values = self._values()
        rows = [[value_name(v), totals[v], share(totals[v], totals.total())] for v in values]
        yield Sheet(["value", "positions", "share"], [*rows, ["all", self.positions, ""]], [2])
        for field in "tier", "remoteness":
            rows = [
                ["none" if key is None else key, *(counts[v] for v in values), counts.total()]
                for key, counts in self._by(field).items()
            ]
            yield f"Positions by {field}{' (--csv has every row)' * (len(rows) > _ROWS_SHOWN)}:"
            header = [field, *map(value_name, values), "all"]
            yield Sheet(header, without_middle(rows, _ROWS_SHOWN))
        if self.longest_wins:
            yield "The longest wins:"
            rows = [[win.remoteness, win.tier, win.position] for win in self.longest_wins]
            yield Sheet(["plies", "tier", "position"], rows)
        yield (
            f"The table has {self.rows:,} rows in {size_text(self.bytes)}: "
            f"{self.bits_per_position:,.3f} bits a position, {self.bits_per_row:,.2f} bits a row."
        )
