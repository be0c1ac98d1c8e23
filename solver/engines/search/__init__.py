"""Answers positions of any game without chance by searching forward from them, with no table.

    scores.py          a position's worth as one int, and the columns of a list of moves
    table.py           bounds on scores, under whole keys, shared by all threads
    descent.py         the compiled search: does a position reach a target?
    listing.py         the moves of a position, translated with the game; operands.py serves it
    plain_listing.py   the same in Python
    rules.py           chooses between those two
    searcher.py        one thread's choice of targets, and its stack
    team.py            shares questions out among threads
    engine.py          `Search`, the oracle

No position is ever valued by the path that led to it. So what a search proves is true even of a
game with loops, and a search that would have to follow a loop is refused.
"""

from games.kit.game import Game
from solver.engines import Finding
from solver.engines.search.scores import UnsearchableError
from solver.runtime.job import Job
from solver.runtime.os_errors import TooLargeError
from solver.runtime.progress import NOTHING_PROVED


def find_value(game: Game, job: Job) -> Finding | None:
    if game.throws:
        return None
    from solver.engines.search.engine import Search

    try:
        return Finding("search", Search(game, job).value_of(game.start()))
    except (UnsearchableError, TooLargeError):
        job.time_limit.proved = lambda: NOTHING_PROVED
        return None
