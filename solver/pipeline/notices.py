"""Tells a caller how a position was read, where that may not be what was meant."""

import inspect
import warnings

from games.text.position import Notice
from solver.runtime.progress import QUIET, Progress


def first_notice(progress: Progress = QUIET) -> Notice:
    """Passes on one notice and drops its repeats. With no one listening it is a Python warning."""
    is_first = True

    def notice(message: str) -> None:
        nonlocal is_first
        if is_first:
            is_first = False
            (_warn if progress is QUIET else progress.notice)(message)

    return notice


def _warn(message: str) -> None:
    """At the caller's own line, however deep in solvox this is."""
    frame, level = inspect.currentframe(), 1
    while frame and frame.f_globals.get("__name__", "").startswith(("games.", "solver.")):
        frame, level = frame.f_back, level + 1
    warnings.warn(message, stacklevel=level)
