"""How a game plays when both players move at random."""

from games.kit.errors import UsageError, require_range
from solver.analysis.metrics.result import MetricsList
from solver.analysis.scanning import MOST_SEED
from solver.loading.spec import GameLike, load_game
from solver.runtime.job import Resources
from solver.runtime.progress import QUIET, Progress
from solver.tables.folders import Folder
from solver.tables.solving import open_stored


def metrics(
    *games: GameLike,
    seed: int = 0,
    memory: str | int | None = None,
    tables: Folder | None = None,
    solve: bool = True,
    trust_symmetries: bool = False,
    progress: Progress = QUIET,
) -> MetricsList:
    """For each game: its distinct games, and the odds, length and forgiveness of random play.

    A game with too many moves to follow them all, or too large for `memory`, is measured by
    playouts, which `seed` picks. Its result is not `exact`, and states its `error`.

    >>> solver.metrics("tictactoe")[0].games
    255168
    """
    from solver.analysis.metrics.measuring import measure  # imports numba

    if len(games) == 1 and isinstance(games[0], list | tuple):
        games = tuple(games[0])
    if not games:
        raise UsageError("Name at least one game.")
    require_range("--seed", seed, 0, MOST_SEED)
    resources, results = Resources(memory=memory, progress=progress), MetricsList()
    for game in list(map(load_game, games)):  # a mistake should not wait for a solve
        results.append(
            measure(
                open_stored(
                    game, tables, solve, progress, memory, trust_symmetries=trust_symmetries
                ),
                seed,
                resources,
            )
        )
    return results
