"""Ctrl-C stops a solve even where Python or a library would mislay it."""

import contextlib
import ctypes
import signal
import sys

import pytest

import solver
from solver.runtime.interrupts import reliable_interrupts, uninterrupted


def press():
    signal.raise_signal(signal.SIGINT)


def in_a_callback():
    ctypes.CFUNCTYPE(None)(press)()


def in_a_finaliser():
    class Litter:
        def __del__(self):
            press()

    Litter()


def in_an_argument():
    class Argument:
        @property
        def _as_parameter_(self):
            press()

    ctypes.CFUNCTYPE(None, ctypes.c_int)(lambda _: None)(Argument())


everywhere = pytest.mark.parametrize("interrupt", [in_a_callback, in_a_finaliser, in_an_argument])


@everywhere
def test_a_solve_stops_at_once(interrupt, tables):
    updates = []

    class Interrupts(solver.Progress):
        def update(self, stage, done, total):
            updates.append(stage)
            interrupt()

    before = sys.unraisablehook, sys.getprofile(), signal.getsignal(signal.SIGINT)
    with pytest.raises(KeyboardInterrupt):
        solver.solve("tictactoe", progress=Interrupts())
    assert len(updates) == 1
    assert (sys.unraisablehook, sys.getprofile(), signal.getsignal(signal.SIGINT)) == before


@everywhere
def test_a_command_exits_with_130_and_no_traceback(interrupt, tables, run, monkeypatch):
    monkeypatch.setattr("solver.tables.inventory.tables_in", lambda _: interrupt() or [])
    result = run("tables")
    assert (result.exit_code, result.stderr) == (130, "Interrupted.\n")


def test_an_interrupt_in_the_last_step_is_not_lost():
    with pytest.raises(KeyboardInterrupt), reliable_interrupts():
        in_a_finaliser()
    assert sys.getprofile() is None


def test_other_errors_in_finalisers_are_still_reported(monkeypatch):
    class Faulty:
        def __del__(self):
            raise ZeroDivisionError

    reported = []
    monkeypatch.setattr(sys, "unraisablehook", lambda report: reported.append(report.exc_type))
    with reliable_interrupts():
        Faulty()
    assert reported == [ZeroDivisionError]


def test_a_step_that_must_not_be_split_ends_first():
    steps = []
    with contextlib.suppress(KeyboardInterrupt):
        with uninterrupted():
            press()
            steps.append("inside")
        steps.append("after")
    assert steps == ["inside"]
