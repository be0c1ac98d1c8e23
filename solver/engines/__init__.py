"""Takes an engine's results, for a solve that stores no table."""

import itertools
from collections import Counter
from typing import NamedTuple

from games.kit.game import Game
from solver.oracle import Oracle
from solver.results import Outcome
from solver.rows import Engine
from solver.values import valuation_of
from solver.values.base import Valuation


class Finding(NamedTuple):
    """What a solve with no table gives."""

    #: The name of the engine that answered.
    engine: str
    #: The start's.
    outcome: Outcome
    #: Positions by value code, if they were counted.
    counts: dict[int, int] | None = None
    ran_on_cluster: bool = False


def finding_of(game: Game, engine: Engine, *, counted: bool = False) -> Finding:
    counts = None
    if counted:
        counts = Counter[int]()
        for piece in itertools.chain.from_iterable(engine.waves()):
            for rows in piece.load():
                for (value, _), positions in rows.census.items():
                    counts[value] += positions
    outcome = valuation_in(game, engine).outcome_at(engine.start(), 0)
    return Finding(engine.name, outcome, counts, engine.runs_on_cluster)


def valuation_in(game: Game, engine: Engine) -> Valuation:
    return engine.valuation if isinstance(engine, Oracle) else valuation_of(game)
