"""Progress bars and notices, on standard error."""

import os
import sys
import threading
import time
from typing import Any, Self

import click

from solver.progress import Progress

_QUIET_SECONDS = 0.3  # quick work needs no bar, nor the time that tqdm takes to import
_WITH_TOTAL = "{desc} {percentage:3.0f}% |{bar}| {elapsed} gone, {remaining} left"
_WITHOUT_TOTAL = "{desc} {n_fmt}, {elapsed} gone"


class TerminalProgress(Progress):
    """A bar for the current stage, if standard error is a terminal. Use it in a `with`."""

    def __init__(self) -> None:
        self._is_shown = sys.stderr.isatty() and os.environ.get("TERM") != "dumb"
        self._began = time.monotonic()
        self._lock = threading.RLock()
        self._bar: Any = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.stop()

    def stop(self) -> None:
        """Clears the bar and shows no more, so that results can use the terminal."""
        self._is_shown = False
        self._close()

    def update(self, stage: str, done: float, total: float | None) -> None:
        if not self._is_shown or time.monotonic() - self._began < _QUIET_SECONDS:
            return
        with self._lock:
            shape = _WITH_TOTAL if total else _WITHOUT_TOTAL
            if self._bar is None or self._bar.desc != stage or done < self._bar.n:
                from tqdm import tqdm

                self._close()
                settings = {"leave": False, "dynamic_ncols": True, "unit_scale": True}
                pace = {"smoothing": 0, "miniters": 0}
                self._bar = tqdm(
                    desc=stage, initial=done, total=total, bar_format=shape, **settings, **pace
                )
            self._bar.total, self._bar.bar_format = total and max(total, done), shape
            self._bar.update(done - self._bar.n)

    def notice(self, message: str) -> None:
        with self._lock:
            if self._bar is not None:
                self._bar.clear()
            click.echo(message, err=True)

    def _close(self) -> None:
        with self._lock:
            if self._bar is not None:
                self._bar.close()
            self._bar = None
