"""A refusal that names a memory cap does not then refuse that cap."""

import random
import re
import subprocess
import sys
from pathlib import Path

import pytest

import solver
from solver.engines import Finding, search
from solver.results import Outcome
from solver.runtime.machine import (
    memory_budget,
    memory_in_use,
    size_text,
    threads_within,
    workable_cap,
)

MB = 1 << 20
CRAM = Path(__file__).parents[2] / "docs" / "examples" / "cram.py"


def named_cap(refusal):
    return re.search(r"needs (?:about|at least) (\S+) of memory", str(refusal))[1]


def test_a_cap_as_it_is_spelled_covers_the_threads_that_it_lets_in():
    rng = random.Random(0)
    for _ in range(2000):
        fixed, wanted = int(2 ** rng.uniform(26, 41)), rng.choice([1, 2, 8, 64])
        threads = threads_within(wanted, rng.randrange(fixed))
        cap = memory_budget(size_text(workable_cap(fixed + threads * 28 * MB, wanted - threads)))
        needed = fixed + threads_within(wanted, cap) * 28 * MB
        assert needed <= cap <= 1.11 * (needed + (threads * 28 + 16) * MB)


class Begun(Exception):
    pass


class StopsAtOnce(solver.Progress):
    def update(self, stage, done, total):
        raise Begun


@pytest.mark.parametrize("game", ["rubiks-magic", "connect-four:cols=5,rows=4"])
def test_a_solve_begins_under_the_cap_that_was_named(tables, game):
    with pytest.raises(solver.ResourceError) as refusal:
        solver.solve(game, memory="1M", threads=8)
    with pytest.raises(Begun):
        solver.solve(game, memory=named_cap(refusal.value), threads=8, progress=StopsAtOnce())


@pytest.mark.full
@pytest.mark.flagship
@pytest.mark.parametrize(
    "words",
    ["strategy connect-four:cols=5,rows=4", "metrics tictactoe", "query tictactoe --search"],
)
def test_a_new_process_finishes_under_the_cap_that_was_named(tables, words):
    command = [sys.executable, "-m", "solver", *words.split(), "--memory"]
    for _ in "with no table", "with one":
        refused = subprocess.run([*command, "1M"], capture_output=True, text=True)
        subprocess.run([*command, named_cap(refused.stderr)], check=True)


def test_a_filling_game_that_does_not_fit_is_left_to_the_search(monkeypatch):
    searched = []

    def find_value(game, job):
        searched.append(game.options["cols"])
        return Finding("search", Outcome("win", None))

    monkeypatch.setattr(search, "find_value", find_value)  # the search itself takes long
    solver.solve(f"{CRAM}:rows=5,cols=7", value_only=True, memory=memory_in_use() + 1300 * MB)
    assert searched == [7]
