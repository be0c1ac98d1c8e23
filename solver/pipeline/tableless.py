"""Solves that store nothing: of the start, or of its value alone."""

import time
from dataclasses import replace
from pathlib import Path

from games.kit.game import Game
from games.loading.spec import name_of
from solver.engines.choose import engine_for, find_value
from solver.engines.finding import Finding, finding_of
from solver.model.results import Summary, count_fields
from solver.pipeline.resources import Resources
from solver.pipeline.running import TRY_A_POSITION, TRY_THE_VALUE, running_briefly


def solve_start(game: Game, resources: Resources, tables: Path) -> Summary:
    """The start's outcome."""
    began = time.perf_counter()
    with running_briefly(game, resources, TRY_THE_VALUE, tables=tables) as job:
        finding = finding_of(game, engine_for(game, job), job)
    return _summary(game, finding, began)


def solve_value(game: Game, resources: Resources, tables: Path) -> Summary:
    """The start's value by the quickest engine, with no remoteness."""
    began = time.perf_counter()
    with running_briefly(game, resources, TRY_A_POSITION, tables=tables) as job:
        finding = find_value(game, job)
    return replace(_summary(game, finding, began), remoteness=None, _value_engine=finding.engine)


def _summary(game: Game, finding: Finding, began: float) -> Summary:
    return Summary(
        name_of(game),
        dict(game.options),
        **vars(finding.outcome),
        **count_fields(finding.counts),
        rows=None,
        table=None,
        seconds=round(time.perf_counter() - began, 3),
    )
