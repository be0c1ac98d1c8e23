"""How long work reports to whoever is waiting for it."""

import time
from collections.abc import Callable
from numbers import Real

from games.kit.errors import ResourceError, UsageError, quoted


class Progress:
    """Says nothing. Subclass it to show progress; raise from a method to stop the work."""

    def update(self, stage: str, done: float, total: float | None) -> None:
        """`done` of about `total` units of a stage are finished. A new name starts a new stage."""

    def notice(self, message: str) -> None:
        """Something worth knowing that is not a result."""


QUIET = Progress()


class Stage:
    """Counts the work that is done in one stage, and reports it."""

    def __init__(self, name: str, total: int, progress: Progress) -> None:
        self._name, self._total, self._progress = name, total, progress
        self._done = 0

    def advance(self, more: int) -> None:
        self._done += more
        self._progress.update(self._name, self._done, self._total)


# MERGED
# `--seconds`: work gives up at its first report of progress after the time has passed.


NOTHING_PROVED = "It had proved nothing."


class OutOfTimeError(ResourceError):
    pass


class TimeLimit:
    """It runs from when it is made. None is no limit."""

    def __init__(self, seconds: float | None = None) -> None:
        if seconds is not None and not (isinstance(seconds, Real) and seconds > 0):
            raise UsageError(f"seconds must be a number above 0, not {quoted(seconds)}.")
        self.seconds, self._began = seconds, time.monotonic()
        #: An engine that has something to show for unfinished work replaces this.
        self.proved: Callable[[], str] = lambda: NOTHING_PROVED

    @property
    def giving_up(self) -> str:
        return f"Gave up after {self.seconds:g} second{'s' * (self.seconds != 1)} (--seconds)."

    def check(self) -> None:
        if self.seconds is not None and time.monotonic() - self._began > self.seconds:
            raise OutOfTimeError(f"{self.giving_up} {self.proved()}")


def value_limit(value_only: bool, seconds: float | None) -> TimeLimit:
    if seconds is not None and not value_only:
        raise UsageError("--seconds goes only with --value-only. A solve that is stopped resumes.")
    return TimeLimit(seconds)
