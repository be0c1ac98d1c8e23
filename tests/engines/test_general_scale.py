"""Threads, memory caps, interruptions and clusters never change a table's rows."""

import json
import os
import random
import signal
import subprocess
import sys
import time
from pathlib import Path

import distributed
import psutil
import pyarrow.parquet as pq
import pytest

import solver
from games import DRAW, LOSS, WIN, Game
from solver.engines.general import forecast
from solver.engines.general.budget import GeneralTuning
from solver.engines.general.shards import Units
from tests.engines.general_tuning import SHARDED, SMALL_SHARDS, tune, with_slow

FOUR_BY_FOUR = "connect-four:cols=4,rows=4"
GAMES = with_slow([FOUR_BY_FOUR], ["blox", "quixo:side=3", "diox"])
FIVE_BY_FOUR = "connect-four:cols=5,rows=4"
SOLVE = [sys.executable, "-m", "solver", "solve"]


class Tangle(Game):
    """A random graph of two tiers, with every kind of ending and with endless play."""

    def __init__(self, seed=0):
        dice = random.Random(seed)
        self.endings = [None] * 9 + dice.choices(
            [None, WIN, LOSS, DRAW], [60, 4, 4, seed % 4], k=291
        )
        self.children = [dice.sample(range(n // 150 * 150, 300), 2 + n % 2) for n in range(300)]
        self.children[:9] = [[n + 1, *dice.sample(range(150), 9)] for n in range(9)]

    def start(self):
        return 0

    def tier(self, state):
        return state // 150

    def moves(self, state):
        return self.children[state]

    def ending(self, state):
        return self.endings[state]


def contents(summary):
    counts = summary.value, summary.remoteness, summary.positions, summary.wins, summary.draws
    return pq.read_table(summary.table), counts


class StopsAt(solver.Progress):
    def __init__(self, moment=None, action=None):
        self.moment, self.action, self.updates, self.notices = moment, action, 0, []

    def update(self, stage, done, total):
        self.updates += 1
        if self.updates == self.moment:
            if self.action is None:
                raise KeyboardInterrupt
            self.action()

    def notice(self, message):
        self.notices.append(message)


@pytest.mark.slow
@pytest.mark.parametrize("game", GAMES)
def test_a_solve_in_small_shards_resumes_from_any_moment(game, tmp_path, monkeypatch):
    expected = contents(solver.solve(game))
    tune(monkeypatch, SMALL_SHARDS)
    whole = StopsAt()
    assert contents(solver.solve(game, tables=tmp_path, threads=1, progress=whole)) == expected
    for moment in random.Random(0).sample(range(2, whole.updates), 5):
        with pytest.raises(KeyboardInterrupt):
            solver.solve(game, tables=tmp_path, force=True, threads=2, progress=StopsAt(moment))
        resumed = StopsAt()
        summary = solver.solve(game, tables=tmp_path, force=True, threads=3, progress=resumed)
        assert contents(summary) == expected
        assert resumed.notices == ["Resuming from the work of an earlier solve."]
        assert list(tmp_path.iterdir()) == [Path(summary.table)]


@pytest.mark.slow
@pytest.mark.parametrize("seed", with_slow(range(3), range(3, 12)))
def test_loops_too_big_for_memory_give_the_same_rows(seed, tmp_path, monkeypatch):
    game = Tangle(seed)
    expected = contents(solver.solve(game))
    tune(monkeypatch, SMALL_SHARDS, loop_rows=20 * (seed % 3))
    with pytest.raises(KeyboardInterrupt):
        solver.solve(game, tables=tmp_path, progress=StopsAt(5 + 3 * seed))
    progress = StopsAt()
    assert contents(solver.solve(game, tables=tmp_path, progress=progress)) == expected
    assert any("worked on disk" in notice for notice in progress.notices)
    assert not any("afresh" in notice for notice in progress.notices)


def interrupt_while_solving_backward(game, tables):
    class Stops(solver.Progress):
        def update(self, stage, done, total):
            if stage == "Solving" and done > total / 2:
                raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        solver.solve(game, tables=tables, progress=Stops())


def test_finished_shards_are_not_explored_again(tmp_path, monkeypatch):
    tune(monkeypatch, SMALL_SHARDS)
    interrupt_while_solving_backward(FOUR_BY_FOUR, tmp_path)
    monkeypatch.setattr(Units, "explore", lambda *_, **__: pytest.fail("explored twice"))
    assert solver.solve(FOUR_BY_FOUR, tables=tmp_path).positions == 161_029


@pytest.mark.parametrize("fault", ["damaged", "cut for more memory"])
def test_work_that_cannot_be_trusted_is_done_again(fault, tmp_path, monkeypatch):
    expected = contents(solver.solve(FOUR_BY_FOUR))
    tune(monkeypatch, SMALL_SHARDS)
    interrupt_while_solving_backward(FOUR_BY_FOUR, tmp_path)
    if fault == "damaged":
        for file in tmp_path.glob(".*/scratch/" + "?" * 16):
            file.write_bytes(bytes(file.stat().st_size))
    else:
        tune(monkeypatch, SMALL_SHARDS, capacity=2000)
    progress = StopsAt()
    assert contents(solver.solve(FOUR_BY_FOUR, tables=tmp_path, progress=progress)) == expected
    assert fault in progress.notices[-1]


@pytest.mark.parametrize("mistake", [{"memory": "20M"}, {"cluster": "foo://"}], ids=str)
def test_a_mistaken_flag_keeps_earlier_work_and_leaves_none_of_its_own(
    mistake, tables, monkeypatch
):
    with pytest.raises(solver.SolvoxError):
        solver.solve(FOUR_BY_FOUR, **mistake)
    assert not list(tables.iterdir())
    tune(monkeypatch, SMALL_SHARDS)
    interrupt_while_solving_backward(FOUR_BY_FOUR, tables)
    with pytest.raises(solver.SolvoxError):
        solver.solve(FOUR_BY_FOUR, **mistake)
    progress = StopsAt()
    solver.solve(FOUR_BY_FOUR, progress=progress)
    assert progress.notices == ["Resuming from the work of an earlier solve."]


def test_records_that_would_pass_the_memory_cap_are_refused(tables, monkeypatch):
    tune(monkeypatch, SHARDED, bytes_per_run=100 << 20)
    with pytest.raises(solver.ResourceError, match="fewer tiers"):
        solver.solve("oddswins:cells=99", memory="2G")


KILLS_ITSELF = """
import os, signal, sys, solver
from solver.engines import general
from solver.engines.general.budget import GeneralTuning
from solver.engines.general.engine import GeneralEngine

tuning = GeneralTuning(direct_rows=0, held_in_memory=1 << 20)
general.offer = lambda game, job: GeneralEngine(game, job, tuning)

class Kills(solver.Progress):
    def update(self, stage, done, total):
        if stage == "Solving" and done > total * 0.9:
            os.kill(os.getpid(), signal.SIGKILL)

solver.solve("wildox", tables=sys.argv[1], progress=Kills())
"""


@pytest.mark.full
@pytest.mark.flagship
def test_a_killed_process_resumes(tmp_path):
    expected = contents(solver.solve("wildox"))
    killed = subprocess.run([sys.executable, "-c", KILLS_ITSELF, tmp_path])
    assert killed.returncode == -signal.SIGKILL
    progress = StopsAt()
    assert contents(solver.solve("wildox", tables=tmp_path, progress=progress)) == expected
    assert progress.notices == ["Resuming from the work of an earlier solve."]


@pytest.mark.full
@pytest.mark.flagship
def test_a_cluster_that_loses_a_worker_gives_the_same_rows(tmp_path, monkeypatch):
    expected = contents(solver.solve(FIVE_BY_FOUR))
    tune(monkeypatch, SHARDED, fewest_keys=1 << 12)
    options = {"host": "127.0.0.1", "dashboard_address": None, "threads_per_worker": 1}
    with (
        distributed.LocalCluster(n_workers=2, local_directory=tmp_path, **options) as cluster,
        distributed.Client(cluster) as client,
    ):
        workers = list(client.run(os.getpid).values())
        killer = StopsAt(60, lambda: os.kill(workers[0], signal.SIGKILL))
        address = cluster.scheduler_address
        summary = solver.solve(FIVE_BY_FOUR, tables=tmp_path, cluster=address, progress=killer)
        assert killer.updates > 2 * killer.moment
        assert cluster.scheduler.n_tasks > 100
    assert contents(summary) == expected


USERS_GAME = """
from games import LOSS, Game
from heap_sizes import TAKES

class Heaps(Game):
    def start(self):
        return (1 << 20) - 1

    def moves(self, state):
        for shift in range(0, 20, 2):
            for take in TAKES:
                if state >> shift & 3 >= take:
                    yield state - (take << shift)

    def ending(self, state):
        return None if state else LOSS

    def tier(self, state):
        return 30 - sum(state >> shift & 3 for shift in range(0, 20, 2))
"""


@pytest.mark.full
@pytest.mark.flagship
def test_a_users_game_reaches_the_workers_of_a_local_cluster(tmp_path):
    (tmp_path / "heaps.py").write_text(USERS_GAME)
    (tmp_path / "heap_sizes.py").write_text("TAKES = (1, 2, 3)")
    game = tmp_path / "heaps.py"
    subprocess.run([*SOLVE, game, "--tables", tmp_path, "--cluster", "local"], check=True)
    summary = solver.open_table(game, tables=tmp_path, solve=False).summary
    assert (summary.value, summary.losses) == ("loss", 4**9)  # Nim: the heaps' XOR is 0
    assert contents(summary) == contents(solver.solve(game))


@pytest.mark.slow
@pytest.mark.parametrize(
    "game",
    [
        "connect-four",
        pytest.param("rubiks-magic:rows=4,cols=5", marks=[pytest.mark.full, pytest.mark.flagship]),
        pytest.param("quixo:side=5", marks=pytest.mark.full),
    ],
)
def test_a_job_that_cannot_fit_is_refused_with_an_estimate(game, tables, run, monkeypatch):
    tune(monkeypatch, GeneralTuning(), large_beam=1 << 17)
    monkeypatch.setattr(forecast, "free_disk", lambda folder: 20 << 30)
    result = run("solve", game)
    assert result.exit_code == 1
    for words in "illion rows", "of disk", "of memory", "--from-here":
        assert words in result.stderr
    assert not list(tables.iterdir())


def test_too_little_memory_is_refused_with_the_least_that_would_do(tables, run):
    result = run("solve", "tactox", "--memory", "20M")
    assert result.exit_code == 1
    assert "needs at least" in result.stderr


@pytest.mark.full
@pytest.mark.flagship
@pytest.mark.parametrize(
    ("game", "megabytes", "remoteness"),
    [
        ("connect-four:cols=6,rows=4", 600, 24),
        ("quixo", 500, 21),
        ("quixo", 380, 21),
        ("tactox:rows=5,cols=5", 400, 18),
    ],
)
def test_the_peak_stays_under_the_cap(game, megabytes, remoteness, tmp_path):
    command = [*SOLVE, game, "--tables", tmp_path, "--memory", f"{megabytes}M", "--json"]
    peak = 0
    with psutil.Popen(command, stdout=subprocess.PIPE) as process:
        while process.poll() is None:
            peak = max(peak, process.memory_info().rss)
            time.sleep(0.005)
        assert json.load(process.stdout)["remoteness"] == remoteness
    assert 100 << 20 < peak < megabytes << 20
