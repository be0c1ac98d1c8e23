"""Picks the engine for a game: the first that offers to take it."""

from games.kit.game import Game
from solver.engines import blocks, filling, general, search
from solver.model.finding import Finding
from solver.model.rows import Engine
from solver.runtime.job import Job

#: The quickest first. Each `offer` imports its engine only if it takes the game.
_SPECIAL_ENGINES = (blocks, filling)
#: Those with a `find_value`, which is quicker than a solve, or gives None.
_VALUE_ENGINES = (filling, search)
_CLUSTER_UNUSED = "This game's engine runs on one machine: --cluster is unused."


def engine_for(game: Game, job: Job) -> Engine:
    offers = (package.offer(game, job) for package in _SPECIAL_ENGINES)
    engine: Engine = next(filter(None, offers), None) or general.offer(game, job)
    if job.cluster is not None and not engine.runs_on_cluster:
        job.progress.notice(_CLUSTER_UNUSED)
    return engine


def quick_value(game: Game, job: Job) -> Finding | None:
    """The start's value, if some engine has a quicker way to it than solving the game."""
    if blocks.offer(game, job):  # it solves the whole game sooner than a search proves the start
        return None
    findings = (package.find_value(game, job) for package in _VALUE_ENGINES)
    finding: Finding | None = next(filter(None, findings), None)
    if finding and job.cluster is not None:
        job.progress.notice(_CLUSTER_UNUSED)
    return finding
