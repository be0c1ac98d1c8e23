"""What `compare` returns."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import zip_longest
from typing import TYPE_CHECKING, Any, NamedTuple

from games.kit.notation import cell_name
from solver.analysis.plots import draw
from solver.io.output_file import File
from solver.io.report import Drawing, Report, Section, Sheet, columns_text
from solver.results import (
    HIDDEN,
    OPTIONAL,
    Chances,
    Outcome,
    Result,
    ResultList,
    Summary,
    ValuedResult,
)
from solver.values import VALUES, abbreviate, describe, legend, share, value_name

if TYPE_CHECKING:
    from matplotlib.figure import Figure


# MERGED
# The openings of several games, on their boards and in a table.


_MOVES_NAMED = 8
_LINE_WIDTH = 100
_GAP = "    "


@dataclass(frozen=True)
class Opening(ValuedResult):
    """A first move. Its value is for the first player, and its remoteness counts it."""

    game: str
    move: str
    value: str | None
    remoteness: int | None
    best: bool
    chances: Chances | None = field(default=None, metadata=OPTIONAL)


class OpeningBoard(NamedTuple):
    """One game's start. It has no rows if its notation shows no board."""

    game: str
    #: Each cell's best move that ends there alone, or else its mark.
    rows: list[list[Opening | str]]
    moves: list[Opening]
    #: The same moves, by a label that means one move in every variant.
    labelled: dict[str, Opening]
    #: Whether some moves take several cells at once, and so are on no cell.
    is_partial: bool

    def column_names(self) -> list[str]:
        is_strip = len(self.rows) == 1
        return [str(n + 1) if is_strip else cell_name(0, n)[0] for n in range(len(self.rows[0]))]


def opening_sections(boards: Sequence[OpeningBoard]) -> Iterator[Section]:
    if drawn := [_board_lines(board) for board in boards if board.rows]:
        key = legend(move for board in boards for move in board.moves)
        yield f"The best opening on each cell ({key}; * is best of all):"
        yield Drawing("\n\n".join(_side_by_side(drawn)))
        if any(board.is_partial for board in boards):
            yield "Openings that take several cells are not drawn, but are listed below."
    by_name = [{name: describe(move) for name, move in board.labelled.items()} for board in boards]
    alike: dict[tuple[str | None, ...], list[str]] = {}
    for name in dict.fromkeys(name for moves in by_name for name in moves):
        alike.setdefault(tuple(moves.get(name) for moves in by_name), []).append(name)
    if alike:
        yield "Every opening, for the first player:"
        rows = [[*values, _listed(names)] for values, names in alike.items()]
        yield Sheet([*(board.game for board in boards), "moves"], rows)


def _listed(names: list[str]) -> str:
    more = len(names) - _MOVES_NAMED
    return " ".join(names[:_MOVES_NAMED]) + f" and {more} more" * (more > 0)


def _board_lines(board: OpeningBoard) -> list[str]:
    cells = [
        [cell if isinstance(cell, str) else abbreviate(cell) + "*" * cell.best for cell in row]
        for row in board.rows
    ]
    width = max(len(cell) for row in cells for cell in row)
    rows = [[n, *(cell.ljust(width) for cell in row)] for n, row in enumerate(cells, 1)]
    lines = [board.game, *columns_text([["", *board.column_names()], *rows]).splitlines()]
    return [line.ljust(max(map(len, lines))) for line in lines]


def _side_by_side(boards: list[list[str]]) -> Iterator[str]:
    across = max(1, _LINE_WIDTH // max(len(board[0] + _GAP) for board in boards))
    for first in range(0, len(boards), across):
        some = boards[first : first + across]
        yield "\n".join(
            _GAP.join(part.ljust(len(b[0])) for part, b in zip(line, some, strict=True)).rstrip()
            for line in zip_longest(*some, fillvalue="")
        )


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
