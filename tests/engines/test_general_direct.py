"""A direct solve gives the same rows and errors as a sharded one, and gives way if it must."""

import numpy as np
import pytest

import solver
from games import LOSS, Game
from solver.compiled_keys import sort_on_threads
from solver.engines.general.bitmap import KEY_BITS, Bitmap, SetFullError
from solver.engines.general.budget import Budget, GeneralTuning
from solver.engines.general.direct import solve_directly
from solver.engines.general.hash_table import HashTable
from solver.engines.general.moves import BrokenRuleError
from solver.engines.general.scratch import Scratch
from solver.engines.general.shards import Units
from solver.keys import as_keys
from solver.rules.plain import PlainRules
from solver.runtime.job import Job
from solver.runtime.workers import Workers
from solver.values import valuation_of
from tests.engines.general_tuning import SHARDED, tune
from tests.engines.test_general_loops import Countdown, Maze, OnStates, outcomes_in
from tests.engines.test_general_scale import GAMES, contents
from tests.reference import naive

SMALL_BATCHES = GeneralTuning(fewest_keys=50, direct_batch_moves=64)


def directly(game, folder, tuning=SMALL_BATCHES, memory=8 << 30):
    with Workers(2) as workers:
        units = Units(PlainRules(game), valuation_of(game).fold(), Scratch(folder))
        job = Job(workers, memory, folder, solver.Progress())
        return solve_directly(units, job, Budget(memory, 2, tuning), as_keys([game.start()]))


@pytest.mark.parametrize("width", [3, 17, KEY_BITS])
def test_a_bitmap_reports_each_key_once_and_numbers_them_all(width):
    drawn = np.random.default_rng(width).integers(0, 1 << width, 9000)
    drawn[:2] = 0, (1 << width) - 1
    bitmap = Bitmap(1 << 24)
    new = np.concatenate([bitmap.add(drawn[first : first + 5000].copy()) for first in (0, 4000)])
    assert np.array_equal(np.sort(new), np.unique(drawn))
    for wrong in 1 << KEY_BITS, -1:
        with pytest.raises(SetFullError):
            bitmap.add(np.array([wrong]))
    bitmap.close()
    assert np.array_equal(np.sort(bitmap.indexes(new)), np.arange(len(new)))


@pytest.mark.slow
def test_a_hash_table_reports_each_key_once_and_numbers_them_all():
    # There are so many that some share the half of their hash which a slot holds.
    drawn = np.random.default_rng(0).integers(0, 1000, 800_000).view("S16")
    table = HashTable(drawn.dtype, 1 << 24)
    added = [table.add(some) for some in np.array_split(drawn, 9)]
    new, indexes = map(np.concatenate, zip(*added, strict=True))
    assert np.array_equal(np.sort(new), np.unique(drawn))
    assert np.array_equal(new[indexes - 1], drawn)
    assert np.array_equal(table.indexes(drawn), indexes)
    assert table.indexes(as_keys([1], drawn.dtype)).tolist() == [0]
    with pytest.raises(SetFullError):
        HashTable(drawn.dtype, 1000).add(drawn)


def test_threads_sort_wide_keys_together():
    drawn = np.random.default_rng(0).integers(0, 1 << 40, 400_000).view("S16")
    with Workers(3) as workers:
        assert np.array_equal(sort_on_threads(workers, np.array_split(drawn, 3)), np.sort(drawn))


@pytest.mark.parametrize("threads", [1, 3])
def test_threads_sort_together(threads):
    keys = np.random.default_rng(0).integers(0, 1 << 40, 600_001)
    expected = np.sort(keys)
    with Workers(threads) as workers:
        keys = sort_on_threads(workers, [np.empty(0, np.uint32), *np.array_split(keys, 3)])
    assert np.array_equal(keys, expected)


def test_random_games_equal_the_naive_solver(tmp_path):
    for game in [*map(Maze, range(40)), Countdown(900, "shuffled")]:
        assert outcomes_in(directly(game, tmp_path)) == naive.solve(OnStates(game))


@pytest.mark.parametrize("game", GAMES)
def test_the_table_is_that_of_a_sharded_solve(game, tmp_path, monkeypatch):
    tune(monkeypatch, SMALL_BATCHES, direct_batch_moves=4000)
    with monkeypatch.context() as patch:
        patch.setattr(Units, "explore", lambda *_: pytest.fail("not solved directly"))
        direct = contents(solver.solve(game, tables=tmp_path, threads=2))
    tune(monkeypatch, SHARDED)
    assert contents(solver.solve(game, tables=tmp_path, force=True)) == direct


class Climb(Game):
    """Each move adds one or two bits to the state, so its widest states come last."""

    def __init__(self, top=10):
        self.top = top

    def start(self):
        return 1

    def tier(self, state):
        return state.bit_length()

    def moves(self, state):
        return [state << step for step in (1, 2) if self.tier(state) + step <= self.top]

    def ending(self, state):
        return LOSS if self.tier(state) == self.top else None


@pytest.mark.parametrize("top", [KEY_BITS, KEY_BITS + 1, 61])
def test_a_wide_state_that_turns_up_late_is_solved_rightly(top, tmp_path):
    assert (directly(Climb(top), tmp_path) is None) == (top > KEY_BITS)
    summary = solver.solve(Climb(top), tables=tmp_path)
    assert (summary.value, summary.remoteness) == naive.solve(OnStates(Climb(top)))[1]
    assert summary.positions == top


@pytest.mark.parametrize(
    "limit", [{"direct_rows": 20}, {"bitmap_bytes": 9000}, {"direct_moves": 10}], ids=str
)
def test_it_gives_way_at_each_limit(limit, tmp_path):
    assert directly(Climb(30), tmp_path, GeneralTuning())
    assert directly(Climb(30), tmp_path, GeneralTuning(**limit)) is None


def test_a_move_in_plain_python_counts_as_many_compiled_ones(tmp_path, monkeypatch):
    tuning = GeneralTuning(direct_moves=100)  # the game has 57
    assert directly(Climb(30), tmp_path, tuning) is None
    monkeypatch.setattr(PlainRules, "is_compiled", True)
    assert directly(Climb(30), tmp_path, tuning)


def test_it_gives_way_if_memory_is_short(tmp_path):
    memory = Budget(8 << 30, 2).least + (10 << 20)
    assert directly(Climb(30), tmp_path, GeneralTuning(), memory) is None


class Broken(Game):
    """A long path, whose mistake is too far along for playouts to be sure of meeting it."""

    def __init__(self, mistake=""):
        self.mistake = mistake

    def start(self):
        return 0

    def tier(self, state):
        return 1 << 40 if state == 999 else state

    def ending(self, state):
        return LOSS if state >= 60 else None

    def moves(self, state):
        wrong = {"no move": [], "earlier tier": [7], "not from 0": [999]}[self.mistake]
        return wrong if state == 50 else [state + 1, 60]


@pytest.mark.parametrize("mistake", ["no move", "earlier tier", "not from 0"])
def test_broken_rules_get_the_error_of_a_sharded_solve(mistake, tmp_path, monkeypatch):
    errors = []
    for tuning in GeneralTuning(), SHARDED:
        tune(monkeypatch, tuning)
        with pytest.raises(solver.RulesError, match=mistake) as caught:
            solver.solve(Broken(mistake), tables=tmp_path)
        errors.append(str(caught.value))
    assert errors[0] == errors[1]
    assert "'50 X'" in errors[0]


@pytest.mark.parametrize("child", [2, 3, 1 << 50])
def test_moves_that_change_between_the_passes_are_refused(child, tmp_path):
    class Unsteady(Climb):
        calls = 0

        def moves(self, state):
            self.calls += state == 16
            return [32, child] if state == 16 and self.calls > 1 else super().moves(state)

    with pytest.raises(BrokenRuleError, match="different moves"):
        directly(Unsteady(), tmp_path)
