"""Proves a strategy's claim, with no table and no engine."""

import os
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from solver.analysis.strategy.file import rows_in
from solver.analysis.strategy.proving import Prover
from solver.analysis.strategy.reading import read_book
from solver.analysis.strategy.turns import Turns, require_plain_result
from solver.io.output_file import File
from solver.io.report import Report, Section
from solver.loading.spec import GameLike, load_game, name_of
from solver.results import Result
from solver.runtime.machine import size_text
from solver.runtime.progress import Progress

_BYTES_WORTH_A_NOTICE = 1 << 20


@dataclass(frozen=True, repr=False)
class StrategyProof(Report, Result):
    """What was proved. A strategy that fails raises TableError instead."""

    game: str
    #: "win" or "draw": the least that `side` gets.
    value: str
    side: str
    rows: int
    #: The rows that play can reach.
    checked: int
    #: The positions that were played through, with no symmetry applied.
    positions: int
    #: "plain" or "compiled".
    rules: str

    def _sections(self) -> Iterator[Section]:
        yield f"{self.game}: the strategy secures a {self.value} for {self.side}."
        played = f"{self.positions:,} positions, which use"
        if self.positions == 1:
            played = "1 position, which uses"
        yield (
            f"Played it against every reply under the {self.rules} rules, with no table: "
            f"{played} {self.checked:,} of its {self.rows:,} rows."
        )


def verify_strategy(
    game: GameLike, file: File, memory: str | int | None, progress: Progress
) -> StrategyProof:
    rules = load_game(game)
    require_plain_result(rules)
    turns = Turns(rules, memory, progress)
    with rows_in(file) as rows:
        if (size := os.path.getsize(os.path.expanduser(file))) > _BYTES_WORTH_A_NOTICE:
            progress.notice(f"The strategy's file has {size_text(size)}, so this may take minutes.")
        book = read_book(turns, rows, progress)
    turns.check_compiled_at(np.append(book.states, book.children))
    prover = Prover(turns, book, progress)
    prover.prove()
    counts = len(book.keys), int(prover.used.sum()), prover.positions
    kind = "compiled" if turns.is_compiled else "plain"
    return StrategyProof(name_of(rules), str(book.claim), book.side, *counts, kind)
