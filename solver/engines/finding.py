"""Takes an engine's results, once a user's symmetries are checked at the rows that it found."""

import itertools
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from games.kit.game import Game
from solver.model.oracle import Oracle
from solver.model.results import Outcome
from solver.model.rows import Engine, Piece
from solver.model.valuations import valuation_of
from solver.model.valuations.base import Valuation
from solver.rules.checking.solved import checked_waves, has_unproved_symmetry
from solver.runtime.job import Job


class Finding(NamedTuple):
    """What a solve with no table gives."""

    #: The name of the engine that answered.
    engine: str
    #: The start's.
    outcome: Outcome
    #: Positions by value code, if they were counted.
    counts: dict[int, int] | None = None
    ran_on_cluster: bool = False


def finding_of(game: Game, engine: Engine, job: Job, *, counted: bool = False) -> Finding:
    counts = None
    if counted:
        counts = Counter[int]()
        for piece in itertools.chain.from_iterable(checked(game, engine, job)):
            for rows in piece.load():
                for (value, _), positions in rows.census.items():
                    counts[value] += positions
    else:
        check_symmetries(game, engine, job)
    outcome = valuation_in(game, engine).outcome_at(engine.start(), 0)
    return Finding(engine.name, outcome, counts, engine.runs_on_cluster)


def checked(game: Game, engine: Engine, job: Job) -> Iterator[Sequence[Piece]]:
    """The engine's waves."""
    if has_unproved_symmetry(game) and not job.trust_symmetries:
        return checked_waves(game, engine.waves(), job.workers, job.progress)
    return engine.waves()


def check_symmetries(game: Game, engine: Engine, job: Job) -> None:
    """For a caller that wants no waves, which an engine may then be spared."""
    if has_unproved_symmetry(game) and not job.trust_symmetries:
        for _ in checked(game, engine, job):
            pass


def valuation_in(game: Game, engine: Engine) -> Valuation:
    return engine.valuation if isinstance(engine, Oracle) else valuation_of(game)
