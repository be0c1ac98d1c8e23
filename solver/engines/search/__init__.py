"""The search answers positions of any game without chance by going forward, with no table.

A position's worth is one int, its *score*. The search asks only whether a position's score reaches
some target, which alpha-beta with a null window answers quickly. Each answer is a bound, and
further targets narrow the bounds until they meet. All threads keep what they prove in one table of
bounds. No position is ever valued by the path that led to it, so a proof holds even in a game with
loops. A search that would have to follow a loop is refused.

    bounds.py    defines scores, and keeps the table of bounds on them
    descent.py   is the compiled alpha-beta
    moves.py     lists a position's moves, in plain Python or compiled
    threads.py   chooses the targets, and shares positions out among threads
    engine.py    offers all this as an oracle
"""

from games.kit.game import Game
from solver.engines import Finding
from solver.runtime.job import Job
from solver.runtime.os_errors import TooLargeError
from solver.runtime.progress import NOTHING_PROVED


def find_value(game: Game, job: Job) -> Finding | None:
    """Searches for the start's value, or returns None to leave the game to another engine."""
    if game.throws:
        return None
    from solver.engines.search.bounds import UnsearchableError
    from solver.engines.search.engine import Search

    try:
        return Finding("search", Search(game, job, value_only=True).value_of(game.start()))
    except (UnsearchableError, TooLargeError):
        job.time_limit.proved = lambda: NOTHING_PROVED
        return None
