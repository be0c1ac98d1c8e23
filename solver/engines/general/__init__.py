"""The general engine: retrograde analysis of any game, in bounded memory."""

from games.kit.game import Game
from solver.model.rows import Engine
from solver.runtime.job import Job


def offer(game: Game, job: Job) -> Engine:
    from solver.engines.general.engine import GeneralEngine

    return GeneralEngine(game, job)
