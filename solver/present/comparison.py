"""What `compare` returns."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

from solver.model.results import HIDDEN, Outcome, Result, ResultList, Summary
from solver.present.destination import File
from solver.present.openings import Opening, OpeningBoard, opening_sections
from solver.present.plots import draw
from solver.present.report import Report, Section, Sheet
from solver.present.wording import VALUES, describe, share, value_name

if TYPE_CHECKING:
    from matplotlib.figure import Figure


@dataclass(frozen=True)
class Change(Result):
    """How many shared positions have one value in the first game and another, or the same, here."""

    game: str
    from_: str | None
    to: str | None
    positions: int


@dataclass(frozen=True)
class Disagreement(Result):
    """A position whose value in `game` is not its value in the first game."""

    game: str
    position: str
    from_: str | None
    to: str | None
    from_remoteness: int | None
    to_remoteness: int | None
    _outcomes: tuple[Outcome, Outcome] = field(repr=False, compare=False, metadata=HIDDEN)


@dataclass(frozen=True, repr=False)
class Comparison(Report, Result):
    """Games side by side. As a table, it is `games`; each of its lists converts too."""

    games: ResultList[Summary]
    changes: ResultList[Change]
    openings: ResultList[Opening]
    #: For each later game, the earliest positions whose value differs from the first game's.
    disagreements: ResultList[Disagreement]
    notes: list[str]
    _boards: list[OpeningBoard] = field(compare=False, metadata=HIDDEN)

    def plot(self, file: File | None = None) -> "Figure":
        """Openings, shares and changes. `file` is a .png or a .svg to save it to."""
        return draw("comparison", self, file)

    def _records(self) -> list[dict[str, Any]]:
        return self.games.to_list()

    def _changes_by_game(self) -> dict[str, dict[tuple[str | None, str | None], int]]:
        games: dict[str, dict[tuple[str | None, str | None], int]] = {}
        for change in self.changes:
            games.setdefault(change.game, {})[change.from_, change.to] = change.positions
        return games

    def _sections(self) -> Iterator[Section]:
        yield self._side_by_side()
        yield from opening_sections(self._boards)
        first = self.games[0].game
        for game, counts in self._changes_by_game().items():
            shared = sum(counts.values())
            changed = sum(count for (old, new), count in counts.items() if old != new)
            yield (
                f"From {first} to {game}, {changed:,} of {shared:,} shared positions change value "
                f"({share(changed, shared)}):"
            )
            olds, news = values_in(counts)
            rows = [[value_name(old), *(counts.get((old, n), 0) for n in news)] for old in olds]
            yield Sheet(["from", *(f"to {value_name(new)}" for new in news)], rows)
            if earliest := [each for each in self.disagreements if each.game == game]:
                yield "The earliest of them:"
                rows = [[*map(describe, each._outcomes), each.position] for each in earliest]
                yield Sheet([first, game, "position"], rows)
        yield from self.notes

    def _side_by_side(self) -> Sheet:
        games = self.games
        rows: list[list[object]] = [
            ["first player", *map(describe, games)],
            ["positions", *(game.positions for game in games)],
            ["rows", *(game.rows for game in games)],
        ]
        for value in VALUES:
            counts = [positions_by_value(game)[value] for game in games]
            if value or any(counts):
                shares = (share(n, g.positions or 0) for n, g in zip(counts, games, strict=True))
                rows.append([f"{value_name(value)} share", *shares])
        return Sheet(["", *(game.game for game in games)], rows)


def positions_by_value(summary: Summary) -> dict[str | None, int]:
    forced = {"win": summary.wins or 0, "draw": summary.draws or 0, "loss": summary.losses or 0}
    return {**forced, None: (summary.positions or 0) - sum(forced.values())}  # type: ignore[dict-item]


def values_in(counts: dict[tuple[str | None, str | None], int]) -> list[list[str | None]]:
    """The values that occur in the first game, and those in the other."""
    return [[value for value in VALUES if value in side] for side in zip(*counts, strict=True)]
