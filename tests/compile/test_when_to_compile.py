"""The choice to compile goes by a count of work."""

import subprocess
import sys

import numpy as np

import solver
from games import Game
from games.kit.errors import MOVES
from solver.rules import compiling
from solver.rules.compiling import AdaptiveRules, lines_run, repays_compiling


class Laborious(Game):
    def __init__(self, steps=0):
        self.steps = steps

    def start(self):
        return 9

    def ending(self, state):
        return None

    def moves(self, state):
        for step in range(self.steps):
            state ^= step & 1
        yield state


def test_rules_that_do_more_for_each_state_are_compiled_sooner():
    assert not repays_compiling(Laborious(0), 10_000)
    assert repays_compiling(Laborious(5000), 10_000)


def test_counting_lines_leaves_a_debugger_in_place():
    def debugger(frame, event, argument):
        return None

    earlier = sys.gettrace()
    sys.settrace(debugger)
    try:
        assert lines_run(lambda: Laborious().start()) > 0
        assert sys.gettrace() is debugger
    finally:
        sys.settrace(earlier)


def test_small_solves_add_up_only_within_a_sweep(monkeypatch):
    monkeypatch.setattr(compiling, "_COMPILING", 1_000_000)
    monkeypatch.setattr(compiling, "_LOADING", 1_000_000)

    def is_compiled_after_many():
        for cells in range(51, 150, 2):
            rules = AdaptiveRules(solver.load_game(f"oddswins:cells={cells}"), solver.Progress())
            rules.expand(np.arange(100), np.empty(MOVES, np.int64))
        return rules._compiled is not None

    with compiling.sharing_compiled_code():
        assert is_compiled_after_many()
    assert not is_compiled_after_many()


def test_a_small_solve_does_not_load_the_compiler(tables):
    code = "import solver, sys; solver.solve('oddswins'); print(*sys.modules)"
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True)
    assert "solver.rules.compiling" in done.stdout.split()
    assert "solver.rules.compile" not in done.stdout.split()
