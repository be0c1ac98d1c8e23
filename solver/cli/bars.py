"""Progress bars and notices, on standard error."""

import os
import sys
import threading
from typing import Any, Self

import click

from solver.runtime.progress import Progress

_QUIET_SECONDS = 0.3  # quick work needs no bar, nor the time that tqdm takes to import
_FRAME_SECONDS = 0.1
_WITH_TOTAL = "{desc} {percentage:3.0f}% |{bar}| {elapsed} gone, {remaining} left"
_WITH_COUNT = "{desc}: {n:,.0f}, {elapsed} gone"
_BARE = "{desc}: {elapsed} gone"


class TerminalProgress(Progress):
    """Inside a `with`, a bar for the current stage, if standard error is a terminal.

    A thread draws it, so that its clock runs while the work has nothing to report.
    """

    def __init__(self) -> None:
        self._latest: tuple[str, float, float | None] | None = None
        self._bar: Any = None
        self._drawing = threading.Lock()
        self._stopped = threading.Event()
        self._painter = threading.Thread(target=self._paint, daemon=True)

    def __enter__(self) -> Self:
        if sys.stderr.isatty() and os.environ.get("TERM") != "dumb":
            self._painter.start()
        return self

    def __exit__(self, *_: object) -> None:
        self.stop()

    def stop(self) -> None:
        """Clears the bar and shows no more, so that results can use the terminal."""
        self._stopped.set()
        if self._painter.is_alive():
            self._painter.join()

    def update(self, stage: str, done: float, total: float | None) -> None:
        self._latest = stage, done, total

    def notice(self, message: str) -> None:
        with self._drawing:
            if self._bar is not None:
                self._bar.clear()
            click.echo(message, err=True)

    def _paint(self) -> None:
        pause = _QUIET_SECONDS
        while not self._stopped.wait(pause):
            pause = _FRAME_SECONDS
            with self._drawing:
                if self._latest:
                    self._draw(*self._latest)
        with self._drawing:
            self._close()

    def _draw(self, stage: str, done: float, total: float | None) -> None:
        from tqdm import tqdm

        shape = _WITH_TOTAL if total else _WITH_COUNT if done else _BARE
        total = total and max(total, done)
        if self._bar is None or self._bar.desc != stage or done < self._bar.n:
            self._close()
            looks = {"bar_format": shape, "leave": False, "dynamic_ncols": True}
            self._bar = tqdm(desc=stage, initial=done, total=total, **looks)
        self._bar.n, self._bar.total, self._bar.bar_format = done, total, shape
        self._bar.refresh()

    def _close(self) -> None:
        if self._bar is not None:
            self._bar.close()
            self._bar = None
