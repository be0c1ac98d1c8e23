"""`solvox check`, and the comparison of compiled rules with plain ones."""

import json
import textwrap

import numpy as np
import pytest

import solver
from games.kit.errors import RulesError
from solver.loading.catalogue import CATALOGUE
from solver.loading.spec import load_game
from solver.rules.checking.checks import check_compiled
from solver.rules.compiling import compiled_rules

RACE = """\
from games import LOSS, Game

class Race(Game):
    def start(self):
        return 0

    def ending(self, state):
        return LOSS if state >= 10 else None

    def moves(self, state):
        yield state + 1
        yield {second_move}
"""
OVERFLOWS = "state + 2 + (state << 61 >> 61 != state)"


@pytest.fixture
def race(tmp_path):
    def write(second_move="state + 2", more=""):
        path = tmp_path / "race.py"
        path.write_text(RACE.format(second_move=second_move) + textwrap.indent(more, "    "))
        return path

    return write


def test_a_sound_game_passes(run, race):
    done = run("check", race(), "--seed", 5, "--playouts", 50, "--json")
    assert done.exit_code == 0
    assert json.loads(done.stdout) | {"game": ""} == {
        "game": "",
        "seed": 5,
        "playouts": 50,
        "positions": 12,
    }
    assert "OK. No fault in 12 positions" in run("check", race()).stdout


def test_the_seed_decides_what_is_examined():
    counts = [solver.check("tictactoe", seed=seed, playouts=20).positions for seed in (1, 1, 2)]
    assert counts[0] == counts[1] != counts[2]


@pytest.mark.full
@pytest.mark.flagship
@pytest.mark.parametrize("name", CATALOGUE)
def test_built_in_games_pass(name):
    assert solver.check(name, playouts=50).positions > 20


def test_an_overflow_is_no_fault(run, race):
    assert "OK. No fault in 12 positions" in run("check", race(OVERFLOWS)).stdout


def test_compiled_rules_that_differ_are_shown_with_a_position(race):
    other = compiled_rules(load_game(race("state + 2 + (state > 3)")))
    with pytest.raises(RulesError, match=r"differ from the plain ones: moves\(\) or") as fault:
        check_compiled(load_game(race()), other)
    assert int(str(fault.value).rpartition("position: state ")[2]) >= 4


def test_code_that_cannot_compile_gets_its_file_and_line(run, race):
    path = race("state + int(eval('2'))")
    done = run("check", path)
    assert done.exit_code == 1
    assert f"{path}, line 12" in done.stderr
    assert "Hint" in done.stderr


def test_format_without_parse_fails_the_check_but_solves(run, race):
    path = race(more="def format(self, state):\n    return '#' * state + '.'\n")
    done = run("check", path)
    assert done.exit_code == 1
    assert "has format() but no parse()" in done.stderr
    assert solver.solve(path).value == "win"


def test_at_least_one_playout_is_needed(run):
    done = run("check", "tictactoe", "--playouts", 0)
    assert done.exit_code == 2
    assert "playouts must be from 1" in done.stderr


ENDLESS_SYMMETRIES = """\
def symmetries(self, state):
    yield state
    while state == {where}:
        yield state
"""


@pytest.mark.parametrize("command", ["solve", "query", "stats", "check"])
@pytest.mark.parametrize("where", [0, 5])
def test_symmetries_that_never_end_are_refused(run, race, command, where):
    done = run(command, race(more=ENDLESS_SYMMETRIES.format(where=where)))
    assert done.exit_code == 1
    assert "symmetries() yields more than 65,536 results" in done.stderr


@pytest.mark.slow
def test_compiled_symmetries_that_never_end_are_refused(race):
    rules = compiled_rules(load_game(race(more=ENDLESS_SYMMETRIES.format(where=500))))
    with pytest.raises(RulesError, match="for the state 500,"):
        rules.canonical(np.arange(1000))
