"""What `metrics` returns."""

from collections.abc import Iterator
from dataclasses import dataclass
from decimal import Decimal
from typing import TYPE_CHECKING, Any

from solver.analysis.plots import draw
from solver.io.output_file import File
from solver.io.report import Report, Section, Sheet
from solver.results import Result, ResultList

if TYPE_CHECKING:
    import pyarrow
    from matplotlib.figure import Figure


@dataclass(frozen=True)
class Odds(Result):
    win: float
    draw: float
    loss: float


@dataclass(frozen=True)
class Metrics(Result):
    """How one game plays. The means and shares are over games of uniformly random moves."""

    game: str
    #: Distinct sequences of moves. None if they are endless, or were not counted.
    games: int | None
    #: For the first player. Endless play is a draw.
    random: Odds
    #: In plies. None if random play may never end.
    mean_length: float | None
    #: The moves on offer at a ply.
    mean_moves: float | None
    #: Of the moves made from won or drawn positions, the share that keep the value.
    forgiveness: float | None
    exact: bool
    #: A 95% bound on each of the odds and on `forgiveness`.
    error: float

    def to_arrow(self) -> "pyarrow.Table":
        return MetricsList([self]).to_arrow()


class MetricsList(Report, ResultList[Metrics]):
    """One for each game."""

    def to_dict(self) -> list[dict[str, Any]]:
        """Exactly what `--json` prints, which is a list."""
        return self.to_list()

    def plot(self, file: File | None = None) -> "Figure":
        """The games side by side. `file` is a .png or a .svg to save it to."""
        return draw("metrics", self, file)

    def _records(self) -> list[dict[str, Any]]:
        # A table's whole numbers have 64 bits, so a longer count turns the column into text.
        is_long = any((each.games or 0) >> 63 for each in self)
        return [
            {"game": each.game, "games": str(each.games) if is_long and each.games else each.games}
            | {f"random_{value}": odds for value, odds in each.random.to_dict().items()}
            | dict(list(each.to_dict().items())[3:])
            for each in self
        ]

    def _sections(self) -> Iterator[Section]:
        yield "With both players moving at random:"
        labels = (
            *("distinct games", "first player wins", "draws", "first player loses"),
            *("mean length (plies)", "mean moves on offer", "forgiveness", "error (95%)"),
        )
        rows = list(zip(labels, *map(_column, self), strict=True))
        yield Sheet(["", *(each.game for each in self)], rows, range(1, len(self) + 1))
        yield "Forgiveness is the share of moves from won or drawn positions that keep the value."


def count_text(games: int | None) -> str:
    if games is None:
        return "-"
    return f"{games:,}" if games < 10**15 else f"{Decimal(games):.3e}"


def _column(each: Metrics) -> list[str | None]:
    def shown(number: float | None, form: str) -> str | None:
        return None if number is None else format(number, form)

    share = ".2%" if each.exact else ".1%"
    return [
        count_text(each.games),
        *(shown(odds, share) for odds in vars(each.random).values()),
        shown(each.mean_length, ",.2f"),
        shown(each.mean_moves, ",.2f"),
        shown(each.forgiveness, share),
        "exact" if each.exact else f"{each.error:.2%}",
    ]
