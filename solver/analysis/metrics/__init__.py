"""`solvox metrics`: how a game plays when both players move at random.

`flow` gives exact figures by following every move, and `playouts` estimates them where that would
take too long.
"""

import contextlib
from collections.abc import Iterator
from dataclasses import dataclass
from decimal import Decimal
from functools import partial
from typing import TYPE_CHECKING, Any

from games.kit.errors import UsageError
from games.text.position import legal_moves
from solver.analysis.metrics.flow import Flow, OverBudgetError
from solver.analysis.metrics.playouts import sample
from solver.analysis.metrics.random_play import Totals, choices
from solver.io.output_file import File
from solver.io.report import Report, Section, Sheet
from solver.keys import as_ints, bits_held, widening
from solver.loading.spec import GameLike, load_game, name_of
from solver.loading.user_files import users_code
from solver.results import Result, ResultList
from solver.rules.compiling import repays_compiling
from solver.runtime.job import Resources
from solver.runtime.machine import (
    COMPILER_BYTES,
    MemoryCapError,
    memory_budget,
    memory_in_use,
    size_text,
    thread_count,
    threads_within,
    workable_cap,
)
from solver.runtime.progress import QUIET, Progress
from solver.runtime.workers import Workers
from solver.tables.folders import Folder
from solver.tables.scanning import evenly_spaced, require_seed
from solver.tables.solving import open_stored
from solver.tables.stored import StoredTable

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_PLAIN_SLOWDOWN = 50  # how many times slower plain rules are than compiled ones
_PUSHES_PER_MOVE = 20  # passing a chance along a move takes this much less time than making it
_MOVES_WORTH_A_NOTICE = 20_000_000
_ROWS_SAMPLED = 256  # to estimate the number of moves
_ROW_BYTES, _MOVE_BYTES, _SCORED_MOVE_BYTES = 72, 10, 30  # a row has its key besides


@dataclass(frozen=True)
class Odds(Result):
    win: float
    draw: float
    loss: float


@dataclass(frozen=True)
class Metrics(Result):
    """How one game plays. The means and shares are over games of uniformly random moves."""

    game: str
    #: The number of distinct sequences of moves, or None if it is endless or was not counted.
    games: int | None
    #: The first player's odds. Endless play counts as a draw.
    random: Odds
    #: The mean number of plies, or None if random play may never end.
    mean_length: float | None
    #: The mean number of moves on offer at a ply.
    mean_moves: float | None
    #: Of the moves made from won or drawn positions, the share that keep the value.
    forgiveness: float | None
    exact: bool
    #: A 95% bound on each of the odds and on `forgiveness`.
    error: float

    def _records(self) -> list[dict[str, Any]]:
        return MetricsList([self])._records()

    def _games_text(self) -> str:
        if self.games is None:
            return "-"
        return f"{self.games:,}" if self.games < 10**15 else f"{Decimal(self.games):.3e}"


class MetricsList(Report, ResultList[Metrics]):
    """The metrics of several games, in the order given."""

    def to_dict(self) -> list[dict[str, Any]]:
        """Returns exactly what `--json` prints, which is a list."""
        return self.to_list()

    def plot(self, file: File | None = None) -> "Figure":
        """Draws the games side by side. `file` is a .png or a .svg to save it to."""
        from solver.analysis import plots

        return plots.draw(plots.metrics_figure, self, file)

    def _records(self) -> list[dict[str, Any]]:
        return [
            {"game": each.game, "games": each.games}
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


def _column(each: Metrics) -> list[str | None]:
    def shown(number: float | None, form: str) -> str | None:
        return None if number is None else format(number, form)

    share = ".2%" if each.exact else ".1%"
    return [
        each._games_text(),
        *(shown(odds, share) for odds in vars(each.random).values()),
        shown(each.mean_length, ",.2f"),
        shown(each.mean_moves, ",.2f"),
        shown(each.forgiveness, share),
        "exact" if each.exact else f"{each.error:.2%}",
    ]


def metrics(
    *games: GameLike,
    seed: int = 0,
    memory: str | int | None = None,
    tables: Folder | None = None,
    solve: bool = True,
    trust_symmetries: bool = False,
    progress: Progress = QUIET,
) -> MetricsList:
    """Counts the distinct games, and measures the odds, length and forgiveness of random play.

    A game with too many moves to follow them all, or too large for `memory`, is measured by
    playouts, which `seed` picks. Its result is not `exact`, and states its `error`.

    >>> solver.metrics("tictactoe")[0].games
    255168
    """

    if len(games) == 1 and isinstance(games[0], list | tuple):
        games = tuple(games[0])
    if not games:
        raise UsageError("Name at least one game.")
    require_seed(seed)
    resources, results = Resources(memory=memory, progress=progress), MetricsList()
    for game in list(map(load_game, games)):  # so that a wrong name is reported at once
        table = open_stored(
            game, tables, solve, progress, memory, trust_symmetries=trust_symmetries
        )
        results.append(measure(table, seed, resources))
    return results


def measure(table: StoredTable, seed: int, resources: Resources) -> Metrics:
    """Follows every move if the time and the memory allow it, and otherwise samples playouts."""
    game, progress, name = table.game, resources.progress, name_of(table.game)
    if (memory := memory_budget(resources.memory)) < (used := memory_in_use()):
        cap = workable_cap(used + COMPILER_BYTES)
        raise MemoryCapError(f"Measuring {name} needs at least", cap, memory)
    keys = as_ints(evenly_spaced(table, _ROWS_SAMPLED).keys)
    with users_code():
        branching = sum(len(legal_moves(game, key)) for key in keys) / len(keys)
    moves = round(len(table) * (1 + branching))
    most, bits = table.tuning.moves_followed, bits_held(table.key_type)
    is_large = moves > most // _PLAIN_SLOWDOWN or repays_compiling(game, len(table))
    rules = choices(game, progress, bits, compiled=is_large)
    affordable = most if rules.is_compiled else most // _PLAIN_SLOWDOWN
    move_bytes = _SCORED_MOVE_BYTES if game.scored else _MOVE_BYTES
    needed = memory_in_use() + COMPILER_BYTES + len(table) * (_ROW_BYTES + table.key_type.itemsize)
    needed += round(max(table.tiers.values()) * branching * move_bytes)
    if moves > affordable:
        why = f"it has about {moves:,} moves, too many to follow"
    elif needed > memory:
        cap = workable_cap(needed)
        why = f"following every move needs about {size_text(cap)} of memory (see --memory)"
    else:
        if moves > _MOVES_WORTH_A_NOTICE:
            progress.notice(f"Following about {moves:,} moves of {name}, in {size_text(needed)}.")
        with contextlib.suppress(OverBudgetError):
            flow = partial(Flow, table, rules, most * _PUSHES_PER_MOVE, memory - needed)
            return _result(name, *widening(lambda kind: flow(kind).run(progress), bits), error=0.0)
        why = "its loops or its range of scores are too large to follow"
    progress.notice(f"Measuring {name} by playouts: {why}.")
    if not is_large:
        rules = choices(game, progress, bits, compiled=True)
    with Workers(threads_within(thread_count(None), memory)) as workers:
        looked_at = table.tuning.moves_in_playouts // (1 if rules.is_compiled else _PLAIN_SLOWDOWN)
        play = partial(sample, table, rules, seed, looked_at, workers, progress)
        totals, error = widening(play, bits)
    return _result(name, totals, None, error)


def _result(name: str, totals: Totals, games: int | None, error: float) -> Metrics:
    played = totals.win + totals.draw + totals.loss  # 1, but for rounding
    return Metrics(
        name,
        games,
        Odds(totals.win / played, totals.draw / played, totals.loss / played),
        None if totals.endless else totals.plies,
        totals.offered / totals.plies if totals.plies else None,
        min(totals.kept / totals.risked, 1.0) if totals.risked else None,
        not error,
        error,
    )
