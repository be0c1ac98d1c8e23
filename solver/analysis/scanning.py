"""What every pass over a whole table needs: rules at the right speed, threads and progress."""

import functools
from collections.abc import Callable, Iterator, Sequence
from typing import TypeVar

from games.kit.errors import RulesError
from games.kit.game import Game
from solver.model.rows import Piece
from solver.rules.compiling import compiled_rules
from solver.rules.plain import PlainRules, Rules
from solver.runtime.machine import thread_count
from solver.runtime.progress import Progress
from solver.runtime.workers import Workers

T = TypeVar("T")

# Plain Python gets through this many states in about the time that compiling takes.
_PLAIN_STATES = 150_000
MOST_SEED = (1 << 63) - 1


def rules_for(game: Game, states: float, progress: Progress) -> Rules:
    """Compiled rules, if they are to be applied to enough states to repay it."""
    if states > _PLAIN_STATES:
        try:
            return compiled_rules(game)
        except RulesError:
            progress.notice("These rules do not compile, so this is slow. `solvox check` says why.")
    return PlainRules(game)


class Scan:
    """One stage of work on `total` rows, which threads share."""

    def __init__(self, stage: str, total: int, progress: Progress) -> None:
        self._stage, self._total, self._progress = stage, total, progress
        self._done = 0

    def advance(self, rows: int) -> None:
        self._done += rows
        self._progress.update(self._stage, self._done, self._total)

    def over(
        self, pieces: Sequence[Piece], work: Callable[[list[Piece]], T], unit_rows: int
    ) -> Iterator[T]:
        """The results of `work` on runs of pieces, in no fixed order."""
        runs = list(_runs(pieces, unit_rows))
        with Workers(thread_count(None)) as workers:
            for index, result in workers.each([functools.partial(work, run) for run in runs]):
                self.advance(count_rows(runs[index]))
                yield result


def count_rows(pieces: Sequence[Piece]) -> int:
    return sum(piece.most_rows for piece in pieces)


def _runs(pieces: Sequence[Piece], unit_rows: int) -> Iterator[list[Piece]]:
    first = rows = 0
    for end, piece in enumerate(pieces, 1):
        rows += piece.most_rows
        if rows >= unit_rows or end == len(pieces):
            yield list(pieces[first:end])
            first, rows = end, 0
