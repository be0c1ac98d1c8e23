"""Reports the progress of long work, and stops the work when its time is up."""

import time
from collections.abc import Callable
from numbers import Real

from games.kit.errors import ResourceError, UsageError, quoted

NOTHING_PROVED = "It had proved nothing."


class Progress:
    """Says nothing. Subclass it to show progress; raise from a method to stop the work."""

    def update(self, stage: str, done: float, total: float | None) -> None:
        """Hears that `done` of about `total` steps are finished. A new name starts a new stage."""

    def status(self, message: str) -> None:
        """Hears how the current stage is going, such as a search's speed. It replaces the last."""

    def notice(self, message: str) -> None:
        """Hears something that is worth knowing but is not a result."""


QUIET = Progress()


class Stage:
    """Counts the work that is done in one stage, and reports it."""

    def __init__(self, name: str, total: int, progress: Progress) -> None:
        self._name, self._total, self._progress = name, total, progress
        self._done = 0

    def advance(self, more: int) -> None:
        self._done += more
        self._progress.update(self._name, self._done, self._total)


class OutOfTimeError(ResourceError):
    """The time that `--seconds` allows has passed."""


class TimeLimit:
    """The limit of `--seconds`, counted from now. Each report of progress checks it."""

    def __init__(self, seconds: float | None = None) -> None:
        if seconds is not None and not (isinstance(seconds, Real) and seconds > 0):
            raise UsageError(f"seconds must be a number above 0, not {quoted(seconds)}.")
        self.seconds, self._began = seconds, time.monotonic()
        #: Says what has been proved so far. An engine that can tell replaces it.
        self.proved: Callable[[], str] = lambda: NOTHING_PROVED

    @property
    def giving_up(self) -> str:
        return f"Gave up after {self.seconds:g} second{'s' * (self.seconds != 1)} (--seconds)."

    def check(self) -> None:
        if self.seconds is not None and time.monotonic() - self._began > self.seconds:
            raise OutOfTimeError(f"{self.giving_up} {self.proved()}")


def value_limit(value_only: bool, seconds: float | None) -> TimeLimit:
    """Returns the time limit of a solve, which may have one only with `--value-only`."""
    if seconds is not None and not value_only:
        raise UsageError("--seconds goes only with --value-only. A solve that is stopped resumes.")
    return TimeLimit(seconds)
