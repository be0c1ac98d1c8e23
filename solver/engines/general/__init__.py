"""The general engine: retrograde analysis of any game, in bounded memory.

A short solve with narrow keys is *direct*: it finds states by their bits, all in memory (`direct`).
Any other is cut into units, which keep their work in scratch and can resume (`retrograde`).

- A *run* is distinct keys of one tier, ascending and packed in scratch.
- An *overlap* is the blocks of a run that may hold keys of some range.
- A *shard* is one key range of a tier, with the runs of its children.
- A *unit* is the work of exploring or solving one shard, on any thread or machine.
"""

from games.kit.game import Game
from solver.rows import Engine
from solver.runtime.job import Job


def offer(game: Game, job: Job) -> Engine:
    from solver.engines.general.engine import GeneralEngine

    return GeneralEngine(game, job)
