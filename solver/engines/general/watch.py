"""Watches a game grow: reports progress, and stops early a job that cannot fit."""

from collections.abc import Callable

from games.limits import DEPTH, MOVES
from solver.engines.general.budget import Budget
from solver.engines.general.forecast import Forecast
from solver.engines.job import Job
from solver.faults import TooLargeError
from solver.machine import free_disk, size_text

_WORTH_A_FORECAST = 1_000_000  # rows
_WORTH_A_CLOSER_LOOK = 50_000_000
_WIDE_BEAM = 1 << 21
# Of scratch, where keys are dense. Sparse ones take more.
_DISK_BYTES_PER_ROW = 2.5
_DISK_BYTES_PER_MOVE = 0.7
_MEMORY_BYTES_PER_ROW = 0.02  # the directories of runs


class Watch:
    def __init__(self, job: Job, budget: Budget, forecast: Callable[[int], Forecast]) -> None:
        self._job, self._budget, self._forecast = job, budget, forecast
        self._expected: int | None = None
        self._rows = self._steps = 0

    def found(self, rows: int) -> None:
        self._rows += rows
        # A forecast errs low, so there is always taken to be a little more to come.
        total = self._expected and max(self._expected, self._rows * 1.05)
        self._job.progress.update("Finding positions", self._rows, total)

    def next_step(self, coming: int) -> None:
        """Called before each tier, and each round within one, with the keys that wait."""
        self._steps += 1
        if self._steps > DEPTH:
            raise TooLargeError(
                f"This game has more than {DEPTH:,} tiers or plies, which is the limit. If play "
                "can go on for ever, it must return to earlier states."
            )
        if self._expected is None and self._rows + coming > _WORTH_A_FORECAST:
            expected = self._forecast(MOVES)
            if expected.rows > _WORTH_A_CLOSER_LOOK:
                self._job.progress.update("Estimating the size", 0, None)
                expected = self._forecast(min(_WIDE_BEAM, self._budget.capacity))
            self._expected = expected.rows
            self._require_room(expected)

    def _require_room(self, expected: Forecast) -> None:
        folder = self._job.scratch
        disk = expected.rows * _DISK_BYTES_PER_ROW + expected.moves * _DISK_BYTES_PER_MOVE
        memory = self._budget.least + expected.rows * _MEMORY_BYTES_PER_ROW
        free = free_disk(folder) + sum(file.stat().st_size for file in folder.glob("*"))
        if disk > free or memory > self._budget.memory:
            raise TooLargeError(
                f"This game is too big to solve here. By a sample, which errs low, it has at least "
                f"{_rounded(expected.rows)} rows, and needs at least {size_text(disk)} of disk "
                f"({size_text(free)} is free) and {size_text(memory)} of memory "
                f"({size_text(self._budget.memory)} is allowed). Choose a smaller board, or answer "
                "a late position with `solvox query GAME POSITION --from-here`."
            )


def _rounded(count: int) -> str:
    for size, name in (1e12, "trillion"), (1e9, "billion"), (1e6, "million"):
        if count >= size:
            return f"{float(f'{count / size:.2g}'):,g} {name}"
    return f"{count:,}"
