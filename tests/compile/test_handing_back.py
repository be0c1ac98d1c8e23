"""Positions that compiled code gives up on are worked in plain Python, by every kernel."""

import os
import pickle
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import astuple

import numpy as np
import pytest

import solver
from games import LOSS, WIN, Game
from games.kit.errors import MOVES
from solver.loading.catalogue import CATALOGUE
from solver.loading.spec import load_game
from solver.rules.compiling import compiled_rules
from solver.rules.plain import PlainRules

HUGE = 6364136223846793005


def scrambled(state, every):
    """It passes 2**63 at one state in `every`."""
    return state * (HUGE if state % every == 0 else 3) % 1009


class Scrambling(Game):
    run_time = ("every",)

    def __init__(self, every=1):
        self.every = every

    def start(self):
        return 0

    def ending(self, state):
        return WIN if scrambled(state, self.every) % 5 == 0 else None

    def moves(self, state):
        yield from range(state, state + 1 + scrambled(state, self.every) % 90)

    def tier(self, state):
        return scrambled(state, self.every)

    def symmetries(self, state):
        yield scrambled(state, self.every)


class ScramblingWithDie(Scrambling):
    throws = {"low": 1, "high": 1}  # noqa: RUF012

    def moves_after(self, state, throw):
        yield state + throw * scrambled(state, self.every)

    def class_size(self, state):
        return scrambled(state, self.every)


@pytest.mark.slow
@pytest.mark.parametrize("kind", [Scrambling, ScramblingWithDie])
@pytest.mark.parametrize("every", [1, 701])
def test_every_kernel_gives_pythons_results(kind, every):
    game, states = kind(every, misere=True), np.arange(2, 3000)
    plain, compiled = PlainRules(game), compiled_rules(game)
    for rule in "tiers", "canonical", "class_sizes":
        assert getattr(compiled, rule)(states).tolist() == getattr(plain, rule)(states).tolist()
    assert 0 < compiled.handed_back <= 3 * len(states) * (1 if every == 1 else 0.02)
    np.testing.assert_equal(compiled.images(states), plain.images(states))
    # Without a die, the room is too small for all the children.
    found, expected = (
        rules.expand(states, np.empty(MOVES, np.int64)) for rules in (compiled, plain)
    )
    np.testing.assert_equal(astuple(found), astuple(expected))


def test_a_masked_product_stays_compiled():
    class Hashing(Scrambling):
        def tier(self, state):
            return (state * 0x9E3779B97F4A7C15 + (state << 60) & 0xFFFFFFFF) + state * HUGE % 1024

    game, states = Hashing(), np.arange(2**62, 2**62 + 50)
    rules = compiled_rules(game)
    assert rules.tiers(states).tolist() == [game.tier(state) for state in states.tolist()]
    assert rules.handed_back == 0


@pytest.mark.slow
def test_one_wide_product_decides_a_solve(tables):
    class OneWay(Game):
        def start(self):
            return 0

        def moves(self, state):
            yield from range(1, 12_000)

        def ending(self, state):
            if state == 7777:
                return LOSS if state * HUGE // HUGE == state else WIN
            return WIN if state else None

    summary = solver.solve(OneWay())
    assert (summary.value, summary.remoteness) == ("win", 1)


def test_an_ending_that_is_a_bare_number_is_an_error():
    class Careless(Scrambling):
        def ending(self, state):
            return 1 if state == 5 else LOSS if state == 6 else None

    with pytest.raises(solver.RulesError, match=r"ending\(\) returned 1 for the state 5"):
        compiled_rules(Careless(99)).expand(np.arange(1, 9), np.empty(MOVES, np.int64))


HASHING = """
from games import Game
from mixing import mixed

class Hashing(Game):
    def start(self): return 0
    def moves(self, state): yield state
    def ending(self, state): return None
    def tier(self, state): return mixed(state) % 1009
"""


@pytest.mark.slow
def test_a_worker_with_none_of_the_games_files_can_use_plain_python(tmp_path):
    pytest.importorskip("cloudpickle")
    (tmp_path / "hashing.py").write_text(HASHING)
    (tmp_path / "mixing.py").write_text(f"def mixed(state): return state * {HUGE}")
    sent = pickle.dumps(compiled_rules(load_game(tmp_path / "hashing.py")))
    for file in tmp_path.glob("*.py"):
        file.unlink()
    work = "import pickle, sys, numpy; rules = pickle.load(sys.stdin.buffer); "
    work += "print(rules.tiers(numpy.array([1, 5])).tolist())"
    environment = os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)}
    printed = subprocess.check_output([sys.executable, "-c", work], input=sent, env=environment)
    assert printed.decode().strip() == str([HUGE % 1009, 5 * HUGE % 1009])


LARGEST = [
    *("rubiks-magic:rows=3,cols=7", "tictactoe:rows=5,cols=6", "wildox:rows=5,cols=6"),
    *("diox:rows=5,cols=6", "blox:rows=5,cols=6", "quox:rows=7,cols=9", "tactox:rows=7,cols=9"),
    *("connect-four:cols=9,rows=6", "quixo:side=5", "oddswins:cells=9999", "winners-or-losers"),
]


@pytest.mark.full
@pytest.mark.parametrize("name", LARGEST)
def test_built_in_games_never_wrap_and_so_need_no_flag(name):
    game = load_game(name)
    assert type(game) in {entry.kind for entry in CATALOGUE.values()}
    rules = compiled_rules(type("Checked", (type(game),), {})(**game.options))
    states, dice = np.array([game.start()]), np.random.default_rng(0)
    for _ in range(70):
        rules.tiers(states), rules.class_sizes(states), rules.images(states)
        children = rules.expand(states, np.empty(MOVES, np.int64)).children
        states = dice.permutation(children)[:100]
    assert rules.handed_back == 0


@pytest.mark.parametrize("rate", [1.5, 2**70 + 1, 3])
@pytest.mark.slow
def test_only_an_int_that_fits_is_read_at_run_time(rate):
    class Rated(Game):
        run_time = ("rate", "absent", "step")

        def __init__(self):
            self.rate, self.step = rate, 100

        def start(self):
            return 0

        def ending(self, state):
            return None

        def moves(self, state):
            yield self.step + int(2 * self.rate) % 7

    moves = compiled_rules(Rated()).expand(np.array([0]), np.empty(MOVES, np.int64))
    assert moves.children.tolist() == [100 + int(2 * rate) % 7]


class Scratch(Game):
    """It keeps the state on `self` for a moment, during which another thread could change it."""

    def start(self):
        return 0

    def ending(self, state):
        return None

    def moves(self, state):
        yield self.tier(state)

    def tier(self, state):
        self.held = state
        time.sleep(0.001)
        return self.held


def test_plain_rules_that_use_scratch_data_run_on_one_thread_at_a_time():
    game, batches = Scratch(), [np.arange(first, first + 10) for first in (0, 10, 20, 30)]

    def work(states):
        rules = PlainRules(game)
        return rules.tiers(states), rules.expand(states, np.empty(MOVES, np.int64)).children

    with ThreadPoolExecutor(4) as pool:
        for states, (tiers, children) in zip(batches, pool.map(work, batches), strict=True):
            assert tiers.tolist() == children.tolist() == states.tolist()
