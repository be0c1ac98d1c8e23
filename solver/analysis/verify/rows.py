"""Chooses which rows to check, and on which kind of rules."""

from dataclasses import dataclass

from games.kit.errors import RulesError
from solver.analysis.verify.blame import rules_error_at
from solver.analysis.verify.index import RowIndex
from solver.analysis.verify.judge import Judge, RowFault
from solver.analysis.verify.walks import check_every_row, check_sample
from solver.results import Outcome, outcome_fields
from solver.rules.checking.effort import KEYS_TRIED, plain_seconds
from solver.rules.compiling import compiled_rules
from solver.rules.plain import PlainRules
from solver.runtime.machine import thread_count
from solver.runtime.progress import Progress, Stage
from solver.runtime.workers import Workers
from solver.tables.stored import StoredTable
from solver.values import describe

_SAMPLE_SHARE = 0.05  # of the time that checking every row may take
_SAMPLE_ROWS = 100, 50_000


@dataclass(frozen=True)
class RowChecks:
    table: StoredTable
    index: RowIndex
    symmetries: bool
    progress: Progress

    def check_plainly(self, seed: int) -> int:
        """Checks every row, or a sample if that would take too long. Returns how many."""
        total, judge = len(self.table), self._judge(compiled=False)
        game, tried = self.table.game, self.index.spread(KEYS_TRIED)
        try:
            seconds = plain_seconds(game, tried, total, every_image=self.symmetries)
        except RulesError:
            seconds = 0  # the walk from the start tells whether the rules or a stray row did it
        (least, most), allowed = _SAMPLE_ROWS, self.table.tuning.verify_seconds
        size = min(max(least, int(total * allowed * _SAMPLE_SHARE / max(seconds, 1))), most)
        if seconds <= allowed or size >= total:
            self._check_every_row(judge, 1)
            return total
        stage = Stage("Checking a sample", size, self.progress)
        try:
            check_sample(judge, self.index, size, seed, stage)
        except (RowFault, RulesError) as error:
            if isinstance(error, RulesError) or rules_error_at(game, error.state):
                self.check_all()  # the rules are to blame only at a row that play reaches
            raise
        self._check_start(judge)
        return size

    def check_all(self) -> str:
        """Returns the kind of rules that it used."""
        try:
            judge = self._judge(compiled=True)
        except RulesError:
            self.progress.notice(
                "These rules do not compile, so this is slow. `solvox check` says why."
            )
            self._check_every_row(self._judge(compiled=False), 1)
            return "plain"
        self._check_every_row(judge, thread_count(None))
        return "compiled"

    def _judge(self, *, compiled: bool) -> Judge:
        game = self.table.game
        rules = compiled_rules(game) if compiled else PlainRules(game)
        return Judge(self.table, rules, self.index, self.symmetries)

    def _check_every_row(self, judge: Judge, threads: int) -> None:
        stage = Stage("Checking every row", len(self.table), self.progress)
        with Workers(threads) as workers:
            check_every_row(judge, self.index, workers, stage)
        self._check_start(judge)

    def _check_start(self, judge: Judge) -> None:
        stored, stated = judge.start()[1], Outcome(**outcome_fields(self.table.summary))
        if stored != stated:
            raise self.table.fault(
                f"The summary in {self.table.folder} gives the start as {describe(stated)}, but "
                f"its row holds {describe(stored)}."
            )
