"""Solves a game's start, and stores nothing."""

import time
from dataclasses import replace
from pathlib import Path

from games.kit.game import Game
from games.loading.spec import name_of
from solver.engines.choose import engine_for, find_value
from solver.engines.finding import finding_of
from solver.model.results import Summary, count_fields
from solver.pipeline.resources import Resources
from solver.pipeline.running import TRY_A_POSITION, TRY_THE_VALUE, running_briefly
from solver.pipeline.trust import is_trusted


def solve_start(game: Game, resources: Resources, tables: Path, *, value_only: bool) -> Summary:
    """`value_only` leaves out the remoteness, which lets a quicker engine answer."""
    began = time.perf_counter()
    advice = TRY_A_POSITION if value_only else TRY_THE_VALUE
    with running_briefly(game, resources, advice, tables=tables) as job:
        if value_only:
            finding = find_value(game, job)
            outcome = replace(finding.outcome, remoteness=None, _value_engine=finding.engine)
        else:
            finding = finding_of(game, engine_for(game, job))
            outcome = finding.outcome
    return Summary(
        name_of(game),
        dict(game.options),
        **vars(outcome),
        **count_fields(finding.counts),
        rows=None,
        table=None,
        seconds=round(time.perf_counter() - began, 3),
        symmetries_trusted=is_trusted(game, resources) or None,
    )
