"""Picks the engine for a game: the first that offers to take it."""

from games.kit.game import Game
from solver.engines import blocks, general
from solver.model.rows import Engine
from solver.runtime.job import Job

#: The quickest first. Each `offer` imports its engine only if it takes the game.
_SPECIAL_ENGINES = (blocks,)


def engine_for(game: Game, job: Job) -> Engine:
    offers = (package.offer(game, job) for package in _SPECIAL_ENGINES)
    engine: Engine = next(filter(None, offers), None) or general.offer(game, job)
    if job.cluster is not None and not engine.runs_on_cluster:
        job.progress.notice("This game's engine runs on one machine: --cluster is unused.")
    return engine
