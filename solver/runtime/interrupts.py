"""Makes Ctrl-C stop the work, wherever in Python it happens to be raised."""

import contextlib
import signal
import sys
import threading
from collections.abc import Callable, Iterator
from types import FrameType
from typing import Any


@contextlib.contextmanager
def reliable_interrupts() -> Iterator[None]:
    """An interrupt leaves this block as a KeyboardInterrupt, even if a library swallows it.

    Python only prints one that is raised in a ctypes callback or a finaliser, and ctypes turns
    one that is raised while it converts an argument into another error.
    """
    if threading.current_thread() is not threading.main_thread():
        yield
        return
    earlier_hook = sys.unraisablehook
    is_signalled = is_pending = False

    def on_signal(*_: object) -> None:
        nonlocal is_signalled
        is_signalled = True
        raise KeyboardInterrupt

    def on_unraisable(report: Any) -> None:
        nonlocal is_pending
        if issubclass(report.exc_type, KeyboardInterrupt):
            is_pending = True
            sys.setprofile(raise_again)  # a new signal would be lost too, in this very hook
        else:
            earlier_hook(report)

    def raise_again(frame: FrameType, event: str, _: object) -> None:
        """Runs as the profiler, and raises the lost interrupt at the next call of our code."""
        nonlocal is_pending
        # A library is left alone, because its next step is often to release a lock.
        module = str(frame.f_globals.get("__name__"))
        if event == "call" and module.startswith(("solver.", "games.")) and module != __name__:
            is_pending = False
            raise KeyboardInterrupt  # which also removes this function as the profiler

    sys.unraisablehook = on_unraisable
    try:
        with _handled_by(on_signal):
            yield
    except Exception:
        if is_signalled:
            raise KeyboardInterrupt from None
        raise
    finally:
        sys.unraisablehook = earlier_hook
        if is_pending:
            sys.setprofile(None)
            raise KeyboardInterrupt


@contextlib.contextmanager
def uninterrupted() -> Iterator[None]:
    """Delays an interrupt until the end of a short step that must not be left half done."""
    signals: list[int] = []
    try:
        with _handled_by(lambda number, _: signals.append(number), replace_any=True):
            yield
    finally:
        if signals:
            signal.raise_signal(signals[0])


@contextlib.contextmanager
def _handled_by(handler: Callable[..., None], replace_any: bool = False) -> Iterator[None]:
    """Takes over the signals that raise KeyboardInterrupt, and with `replace_any` others too."""
    with contextlib.ExitStack() as stack:
        if threading.current_thread() is threading.main_thread():
            for number in signal.SIGINT, signal.SIGTERM:
                earlier = signal.getsignal(number)
                if earlier is signal.default_int_handler or (replace_any and callable(earlier)):
                    stack.callback(signal.signal, number, earlier)
                    signal.signal(number, handler)
        yield
