"""The filling engine restates the rules, so it is held row for row against other solvers."""

import os
import random
import subprocess
import sys
import threading
import tracemalloc
from collections import Counter
from functools import cache

import numpy as np
import pytest

from games.kit.errors import ResourceError
from games.kit.game import LOSS, WIN, Game
from games.kit.grid import Grid
from games.kit.scoring import result
from solver.engines.filling.description import filling_of, memory_needed, reached_share, suits
from solver.engines.filling.engine import FillingEngine, solve_value
from solver.engines.general.engine import GeneralEngine
from solver.loading.spec import load_game
from solver.runtime.machine import memory_in_use
from solver.runtime.progress import Progress

#: Every group of a square's turns, as `Grid.turn` numbers them.
GROUPS = [(0,), (0, 1), (0, 2), (0, 3), (0, 4), (0, 7), (0, 1, 2, 3), (0, 3, 4, 7), (0, 3, 5, 6)]
GROUPS.append(tuple(range(8)))


class Turned(Game):
    """All that the engine asks of a game: its symmetries."""

    def symmetries(self, state):
        return [self.grid.turn(state, turn) for turn in self.turns]


class Case:
    def __init__(self, rows, cols, masks, stuck=LOSS, start=0, turns=None):
        self.game = Turned()
        self.game.grid = Grid(rows, cols, layers=1)
        self.game.turns = turns or range(self.game.grid.turns)
        self.rules = tuple(masks), stuck, start

    def described(self):
        return filling_of(self.game, *self.rules)

    def naive(self):
        """The rows and the census, by plain recursion over every position."""
        masks, stuck, start = self.rules
        solved = {}

        def solve(state):
            if state not in solved:
                children = [solve(state | mask) for mask in masks if not state & mask]
                if lost := [plies for value, plies in children if value == LOSS]:
                    solved[state] = WIN, min(lost) + 1
                elif children:
                    solved[state] = LOSS, max(plies for _, plies in children) + 1
                else:
                    solved[state] = stuck, 0
            return solved[state]

        for image in self.game.symmetries(start):
            solve(image)
        rows = [(state.bit_count(), state, *outcome) for state, outcome in solved.items()]
        census = Counter((tier, value, plies) for tier, _, value, plies in rows)
        return sorted(row for row in rows if row[1] == self.game.canonical(row[1])), census


def runs(rows, cols, *lengths):
    grid = Grid(rows, cols, layers=1)
    return {
        sum(cells[first : first + length])
        for cells in grid.straights()
        for length in lengths
        for first in range(len(cells) - length + 1)
    }


def built_in(name):
    game = load_game(name)
    return filling_of(game, game.moves(0), result(game, game.grid.full), 0)


def table(engine):
    """An engine's rows in the order given, and their census."""
    found, census = [], Counter()
    for wave in engine.waves():
        for shard in wave:
            before = len(found)
            for rows in shard.load():
                assert rows.tier == shard.tier
                columns = rows.keys.tolist(), rows.values.tolist(), rows.remoteness.tolist()
                found += [(rows.tier, *row) for row in zip(*columns, strict=True)]
                census.update({(rows.tier, *kind): count for kind, count in rows.census.items()})
            assert len(found) - before <= shard.most_rows
    return found, census


def assert_solves(filling, job, rows, census, start_key):
    assert table(FillingEngine(filling, job)) == (rows, census)
    start = FillingEngine(filling, job).start()
    assert (start.tier, *start.keys, *start.values, *start.remoteness) == rows[0]
    assert rows[0][1] == start_key
    losses = sum(count for (_, value, _), count in census.items() if value == LOSS)
    counts = census.total(), census.total() - losses, losses
    assert solve_value(filling, job) == (rows[0][2], *counts)


def assert_agrees_with_recursion(case, job):
    assert_solves(case.described(), job, *case.naive(), case.game.canonical(case.rules[-1]))


@pytest.mark.parametrize("misere", ["", ",misere"])
@pytest.mark.parametrize("board", [(1, 1), (1, 2), (2, 2), (5, 1), (2, 3), (1, 7), (3, 3), (2, 5)])
@pytest.mark.parametrize("name", ["quox", "tactox"])
def test_small_boards_agree_with_the_general_engine(job, name, board, misere):
    name = f"{name}:rows={board[0]},cols={board[1]}{misere}"
    assert_solves(built_in(name), job(), *table(GeneralEngine(load_game(name), job())), 0)


@pytest.mark.parametrize(
    ("name", "threads"), [("tactox:rows=4,cols=5", 2), ("quox:rows=6,cols=3,misere", 1)]
)
@pytest.mark.slow
def test_boards_of_many_blocks_agree_with_the_general_engine(job, name, threads):
    assert_solves(built_in(name), job(threads), *table(GeneralEngine(load_game(name), job())), 0)


@pytest.mark.parametrize("stuck", [LOSS, WIN])
@pytest.mark.parametrize(
    ("rows", "cols", "lengths", "start"),
    [
        pytest.param(4, 4, [2], 0, id="cram"),
        pytest.param(3, 6, [2], 0, id="cram-in-many-blocks"),
        pytest.param(5, 5, [3], 0, id="triominoes-in-many-slabs", marks=pytest.mark.slow),
        pytest.param(1, 12, [1, 2], 0, id="kayles"),
        pytest.param(1, 19, [2], 0, id="dawsons-kayles"),
        pytest.param(3, 3, [1, 2, 3], 0b000_010_000, id="symmetric-start"),
        pytest.param(4, 4, [2], 0b0011, id="start-that-symmetries-move"),
        pytest.param(2, 2, [1], 0b1111, id="full-start"),
        pytest.param(3, 3, [], 0b000_000_010, id="no-masks"),
    ],
)
def test_other_games_agree_with_recursion(job, rows, cols, lengths, start, stuck):
    assert_agrees_with_recursion(Case(rows, cols, runs(rows, cols, *lengths), stuck, start), job())


@pytest.mark.parametrize(
    "seed", [*range(10), *(pytest.param(seed, marks=pytest.mark.slow) for seed in range(10, 60))]
)
def test_random_masks_agree_with_recursion(job, seed):
    draw = random.Random(seed)
    turns = GROUPS[seed % len(GROUPS)]
    boards = [(2, 2), (3, 3), (4, 4), (5, 5)] if max(turns) > 3 else [(2, 3), (3, 6), (4, 6)]
    rows, cols = draw.choice(boards)
    grid = Grid(rows, cols, layers=1)

    def cells(fewest, most):
        return sum(1 << c for c in draw.sample(range(grid.cells), draw.randint(fewest, most)))

    shapes = [cells(1, 4) for _ in range(24 // len(turns))]
    masks = [grid.turn(shape, turn) for shape in shapes for turn in turns]
    start = draw.choice([0, cells(1, 3)])
    case = Case(rows, cols, masks, draw.choice([LOSS, WIN]), start, turns)
    assert_agrees_with_recursion(case, job(threads=draw.choice([1, 2])))


def test_cells_that_never_change_take_no_room(job):
    grid = Grid(7, 9, layers=1)
    corners = [grid.turn(mask, turn) for mask in (0b1, 0b11, 0b1 << 9 | 1) for turn in range(4)]
    centre = grid.bit(3, 4)
    case = Case(7, 9, [*corners, centre | centre << 1, centre | centre >> 1], start=centre)
    assert case.described().live_cells == 12
    assert_agrees_with_recursion(case, job())


@pytest.mark.parametrize(
    ("name", "value", "losses"),
    [
        ("tactox:rows=5,cols=5,misere", WIN, 3_212_864),
        ("quox:rows=5,cols=5", LOSS, 1_857_652),
        ("quox:rows=5,cols=5,misere", LOSS, 1_815_336),
        pytest.param("tactox:rows=5,cols=6", WIN, 90_559_716, marks=pytest.mark.full),
        pytest.param("quox:rows=5,cols=6", WIN, 44_700_632, marks=pytest.mark.full),
    ],
)
@pytest.mark.slow
def test_large_boards_have_the_counts_of_an_independent_solver(job, name, value, losses):
    filling, grid = built_in(name), load_game(name).grid
    positions = 2**grid.cells
    assert solve_value(filling, job()) == (value, positions, positions - losses, losses)

    engine, counts, last, keys = FillingEngine(filling, job()), Counter(), (-1, -1), 0
    (wave,) = engine.waves()
    for shard in wave:
        for rows in shard.load():
            assert last < (rows.tier, rows.keys[0]) and np.all(np.diff(rows.keys) > 0)
            assert np.all(np.bitwise_count(rows.keys) == rows.tier)
            last, keys = (rows.tier, rows.keys[-1]), keys + len(rows.keys)
            for (each, _), count in rows.census.items():
                counts[each] += count
    assert counts == {LOSS: losses, WIN: positions - losses}
    assert engine.start().values.tolist() == [value]
    # Burnside's lemma: the classes number the mean of the boards that a turn leaves as they are.
    assert keys == {25: 4_211_744, 30: 268_517_376}[grid.cells]


def strip_by_grundy_values(cells, lengths):
    """The value and counts of a game on a strip, where gaps are games of their own."""

    @cache
    def grundy(gap):
        options = {grundy(a) ^ grundy(gap - n - a) for n in lengths for a in range(gap - n + 1)}
        return min(set(range(len(options) + 1)) - options)

    # By the finished gaps' Grundy value, the open gap, and the filled run that ends the strip.
    ways = Counter({(0, 0, 0): 1})
    for _ in range(cells):
        before, ways = ways, Counter()
        for (total, gap, run), count in before.items():
            ways[total ^ grundy(gap), 0, run + 1] += count
            if run % min(lengths) == 0:
                ways[total, gap + 1, 0] += count
    totals = Counter()
    for (total, gap, run), count in ways.items():
        totals[total ^ grundy(gap)] += count * (run % min(lengths) == 0)
    return WIN if grundy(cells) else LOSS, totals.total(), totals.total() - totals[0], totals[0]


@pytest.mark.parametrize("lengths", [(1, 2), (2,)])
@pytest.mark.parametrize("rows", [2, pytest.param(3, marks=pytest.mark.full, id="past-2**32")])
def test_long_strips_agree_with_grundy_values(job, rows, lengths):
    cells = rows * 11  # the strip runs on from one row to the next
    masks = [2**n - 1 << first for n in lengths for first in range(cells - n + 1)]
    filling = Case(rows, 11, masks, turns=[0]).described()
    assert solve_value(filling, job()) == strip_by_grundy_values(cells, lengths)


@pytest.mark.full
@pytest.mark.flagship
def test_a_cpu_without_vector_extensions_gives_the_same_rows():
    env = os.environ | {"NUMBA_CPU_NAME": "generic", "NUMBA_CPU_FEATURES": ""}
    command = [sys.executable, "-m", "pytest", "-q", __file__]
    command += ["-m", "", "-k", "other_games and many"]
    ran = subprocess.run(command, env=env, capture_output=True, text=True)
    assert "4 passed" in ran.stdout, ran.stdout + ran.stderr


def test_the_general_engine_keeps_tiny_sparse_and_oversized_games(job):
    assert suits(built_in("tactox"), job())
    assert suits(Case(5, 6, runs(5, 6, 2)).described(), job())
    assert not suits(built_in("quox"), job())
    assert not suits(Case(5, 6, runs(5, 6, 5)).described(), job())
    six_by_six, nine_gigabytes = built_in("tactox:rows=6,cols=6"), memory_in_use() + 9 * 10**9
    assert not suits(six_by_six, job(memory=nine_gigabytes))
    assert suits(six_by_six, job(memory=nine_gigabytes), value_only=True)


def test_the_share_of_reached_sets_is_estimated(job):
    cram = Case(4, 6, runs(4, 6, 2)).described()
    assert 1 / 3 < reached_share(cram) * 2**24 / solve_value(cram, job()).positions < 3
    assert reached_share(built_in("tactox")) == 1


@pytest.mark.slow
def test_choosing_does_not_load_numba():
    code = "import sys, solver.engines.filling.description; sys.exit('numba' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0


@pytest.mark.parametrize("solve", [FillingEngine, solve_value])
def test_too_little_memory_is_refused_before_any_is_taken(job, solve):
    with pytest.raises(ResourceError, match=r"needs about .*T of memory, and may use 64G"):
        solve(built_in("tactox:rows=7,cols=7"), job())


@pytest.mark.parametrize("value_only", [False, True])
def test_the_estimate_grows_as_the_memory_taken_does(job, value_only):
    def taken_and_estimated(cols):
        filling = Case(2, cols, runs(2, cols, 2)).described()
        estimate = memory_needed(filling, 1, value_only=value_only) - memory_in_use()
        tracemalloc.start()
        solve_value(filling, job(1)) if value_only else next(FillingEngine(filling, job(1)).waves())
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return np.array([peak, estimate])

    solve_value(built_in("quox"), job())  # compiling is no part of what is measured
    table(FillingEngine(built_in("quox"), job()))
    taken, estimated = taken_and_estimated(13) - taken_and_estimated(12)
    assert estimated == pytest.approx(taken, rel=0.1)


class Recorder(Progress):
    def __init__(self, interrupt_at=None):
        self.updates, self.interrupt_at = [], interrupt_at

    def update(self, stage, done, total):
        assert threading.current_thread() is threading.main_thread()
        self.updates.append((stage, done / total))
        if len(self.updates) == self.interrupt_at:
            raise KeyboardInterrupt


def test_each_stage_progresses_from_nothing_to_all(job):
    recorder = Recorder()
    next(FillingEngine(Case(4, 5, runs(4, 5, 2)).described(), job(progress=recorder)).waves())
    for stage in "Finding positions", "Solving":
        shares = [share for name, share in recorder.updates if name == stage]
        assert shares == sorted(set(shares))
        assert (shares[0], shares[-1]) == (0, 1) and len(shares) > 4


def test_an_interrupted_solve_stops_and_keeps_no_half_filled_table(job):
    recorder = Recorder(interrupt_at=5)
    engine = FillingEngine(built_in("tactox:rows=5,cols=5,misere"), job(progress=recorder))
    with pytest.raises(KeyboardInterrupt):
        engine.start()
    assert len(recorder.updates) == 5 and recorder.updates[-1][1] < 0.1
    assert engine.start().values.tolist() == [WIN]
