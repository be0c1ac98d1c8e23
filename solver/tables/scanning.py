"""What every pass over a whole table needs: rules at the right speed, threads and progress."""

import functools
from collections.abc import Callable, Iterator
from typing import TypeVar

from solver.rows import Piece, count_rows, cut_by_rows
from solver.rules.compiling import fastest_rules, repays_compiling
from solver.rules.plain import PlainRules, Rules
from solver.runtime.machine import thread_count
from solver.runtime.progress import Progress, Stage
from solver.runtime.workers import Workers
from solver.tables.stored import StoredTable

T = TypeVar("T")

MOST_SEED = (1 << 63) - 1


def rules_for(table: StoredTable, states: float, progress: Progress) -> Rules:
    """Compiled rules, if they are to be applied to enough states to repay it."""
    is_many = repays_compiling(table.game, states, makes_moves=False)
    return fastest_rules(table.game, progress) if is_many else PlainRules(table.game)


def scan(
    name: str, pieces: list[Piece], work: Callable[[list[Piece]], T], rows: int, progress: Progress
) -> Iterator[T]:
    """The results of `work` on about `rows` rows at a time, on all cores and in no fixed order."""
    stage = Stage(name, count_rows(pieces), progress)
    units = [pieces[some] for some in cut_by_rows(pieces, rows)]
    with Workers(thread_count(None)) as workers:
        for index, result in workers.each([functools.partial(work, unit) for unit in units]):
            stage.advance(count_rows(units[index]))
            yield result
