"""Picks the engine for a game."""

from games.kit.game import Game
from solver.model.rows import Engine
from solver.runtime.job import Job


def engine_for(
    game: Game, job: Job, *, cluster: str | None = None, root: int | None = None
) -> Engine:
    """An engine that solves the game, or only what lies below the state `root`."""
    # Not inherited: a special engine restates the rules, and a subclass may have changed them.
    if vars(type(game)).get("engine") == "blocks" and root is None:
        from solver.engines.blocks import BlockEngine

        if BlockEngine.can_solve(game):
            if cluster is not None:
                job.progress.notice("This game's engine runs on one machine: --cluster is unused.")
            return BlockEngine(game, job)
    from solver.engines.general import GeneralEngine

    return GeneralEngine(game, job, cluster, root)
