"""Kills, full disks, forbidden folders and rivals: the earlier table survives them all."""

import errno
import itertools
import os
import random
import shutil
import signal
import subprocess
import sys
import tempfile
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from unittest.mock import Mock

import pytest

import solver
from solver.engines.general.moves import CHANGING_RULES, NO_MOVE, BrokenRuleError
from solver.engines.general.scratch import ScratchDamagedError
from solver.runtime.os_errors import TooLargeError
from solver.tables import workspace, writer
from solver.tables.folders import TablePaths
from solver.tables.writer import write_part as really_write_part
from tests.tuned import TINY_GROUPS, tuned_table

GAME = "tictactoe:rows=2,line=2"
FILE_EVENTS = {"open", "os.rename", "os.remove", "os.mkdir", "os.rmdir"}


@pytest.fixture
def rows(tables):
    """The game's rows, from a table of several parts that is left in place."""
    tuned_table(GAME, group_rows=8)
    return list(solver.open_table(GAME))


def stored():
    return list(solver.open_table(GAME, solve=False))


def names(folder):
    return sorted(path.name for path in folder.iterdir())


def stopped_at(moment, stop, work):
    """Calls `stop` just before the work's nth operation on a file. Returns how many there were."""
    events = itertools.count()

    def watch(event, _):
        if event in FILE_EVENTS and next(events) == moment:
            stop()

    def run():
        sys.addaudithook(watch)
        work()
        return next(events)

    return run


def kill():
    os.kill(os.getpid(), signal.SIGKILL)


def interrupt():
    os.kill(os.getpid(), signal.SIGINT)


def force():
    tuned_table(GAME, force=True, threads=1, group_rows=8)


@pytest.mark.parametrize(("stop", "count"), [(kill, 70), (interrupt, 10)])
@pytest.mark.full
@pytest.mark.flagship
def test_the_earlier_table_survives_a_forced_solve_that_is_stopped(
    tables, rows, in_child, stop, count
):
    clean = names(tables)
    events = in_child(stopped_at(None, stop, force))
    rng = random.Random(1)
    last_steps = range(events - count // 2, events)  # where the table changes places
    for moment in [*rng.sample(range(events), count // 2), *last_steps]:
        outcome = in_child(stopped_at(moment, stop, force))
        assert outcome is None or stop is interrupt, moment
        assert stored() == rows, moment
        assert [table.status for table in solver.list_tables()] == ["ready"]
        solver.solve(GAME)
        kept = [f".{clean[0]}.work"] if list(tables.glob(".*.work/stamp")) else []
        assert names(tables) == kept + clean, moment
        force()
        assert names(tables) == clean, moment


@pytest.mark.slow
def test_a_killed_first_solve_leaves_a_whole_table_or_none_and_then_resumes(tables, rows, in_child):
    clean = names(tables)
    solver.remove_table(GAME)
    events = in_child(stopped_at(None, kill, force))
    for moment in random.Random(2).sample(range(events), 30):
        solver.remove_table(GAME)
        assert in_child(stopped_at(moment, kill, force)) is None
        visible = [name for name in names(tables) if not name.startswith(".")]
        assert not visible or stored() == rows, moment
        assert len(tuned_table(GAME, group_rows=8)) == len(rows)
        assert (stored(), names(tables)) == (rows, clean), moment


def test_a_table_that_was_set_aside_is_read_and_then_restored(tables, rows):
    place = TablePaths(tables / names(tables)[0])
    place.folder.rename(place.earlier)
    assert stored() == rows
    solver.solve(GAME)
    assert names(tables) == [place.folder.name]


class TestResuming:
    @pytest.fixture
    def written(self, request, tables, monkeypatch):
        """The parts written since a solve of tic-tac-toe was stopped after its third."""
        failure = getattr(request, "param", KeyboardInterrupt())
        written = []

        def write_part(path, *arguments):
            if len(written) == 3 and not stops:
                stops.append(path)
                raise failure
            written.append(path)
            return really_write_part(path, *arguments)

        stops = []
        monkeypatch.setattr(writer, "write_part", write_part)
        with pytest.raises(BaseException) as caught:
            tuned_table("tictactoe", threads=1, group_rows=TINY_GROUPS)
        assert failure in (caught.value, caught.value.__cause__, caught.value.__context__)
        assert [table.status for table in solver.list_tables()] == ["unfinished"]
        self.finished = written[:3]
        written.clear()
        return written

    def resume(self):
        summary = tuned_table("tictactoe", group_rows=TINY_GROUPS).summary
        assert (summary.rows, summary.positions) == (765, 5478)

    @pytest.mark.slow
    @pytest.mark.parametrize(
        "written",
        [KeyboardInterrupt(), MemoryError(), solver.ResourceError(), solver.RulesError()],
        ids=repr,
        indirect=True,
    )
    def test_finished_parts_are_kept(self, written):
        self.resume()
        assert written and not set(self.finished) & set(written)

    @pytest.mark.slow
    @pytest.mark.parametrize("suffix", [".parquet", ".json"])
    def test_damaged_work_is_done_again(self, written, suffix):
        file = self.finished[1].with_suffix(suffix)
        data = bytearray(file.read_bytes())
        data[-4] ^= 1
        file.write_bytes(data)
        self.resume()
        assert set(self.finished) & set(written) == {self.finished[1]}

    def test_another_version_s_work_is_discarded(self, written, monkeypatch):
        monkeypatch.setattr("solver.tables.building.__version__", "0.0.1")
        self.resume()
        assert set(self.finished) <= set(written)

    def test_unfinished_work_can_be_removed(self, written, tables):
        solver.remove_table("tictactoe")
        assert names(tables) == []


class TestARefusedRename:
    @pytest.fixture
    def refuse(self, tables, run, monkeypatch):
        """Solves tic-tac-toe where no folder may take or leave the table's name."""
        rename = os.rename

        def refusing(source, target):
            if tables / "tictactoe" in (source, target):
                raise PermissionError(errno.EACCES, "The file is in use")
            rename(source, target)

        def refuse(*flags):
            with monkeypatch.context() as patch:
                patch.setattr(os, "rename", refusing)
                result = run("solve", "tictactoe", *flags)
            assert result.exit_code == 1
            assert "is solved" in result.stderr and "The file is in use" in result.stderr

        return refuse

    def test_the_next_run_publishes_the_table_without_solving(self, tables, refuse, monkeypatch):
        refuse()
        monkeypatch.setattr("solver.tables.building.build_table", None)
        refuse()
        assert solver.solve("tictactoe").positions == 5478
        assert names(tables) == ["tictactoe"]

    @pytest.mark.parametrize("is_forced", [False, True])
    def test_it_replaces_an_earlier_table(self, tables, refuse, monkeypatch, is_forced):
        solver.solve("tictactoe")
        manifest = tables / "tictactoe" / "_manifest.json"
        os.utime(manifest, (0, 0))
        refuse("--force")
        assert manifest.stat().st_mtime == 0
        monkeypatch.setattr("solver.tables.building.build_table", None)
        assert solver.solve("tictactoe", force=is_forced).positions == 5478
        assert manifest.stat().st_mtime > 0
        assert names(tables) == ["tictactoe"]

    def test_a_table_damaged_meanwhile_is_solved_again(self, tables, refuse):
        refuse()
        (part,) = tables.glob(".*/table/part-00000.parquet")
        part.write_bytes(bytes(part.stat().st_size))
        assert solver.solve("tictactoe").positions == 5478
        solver.open_table("tictactoe").reader.check_files()


class TestWhichFailuresCostTheWork:
    @staticmethod
    def is_kept_after(failure, tables):
        place = TablePaths(tables / "game")
        with pytest.raises(type(failure)), workspace.work_folder(place, "", solver.Progress()):
            (place.work / "scratch").mkdir(exist_ok=True)
            (place.work / "scratch" / "unit").touch()
            raise failure
        return place.work.exists()

    def test_a_full_disk_does_not(self, tables):
        assert self.is_kept_after(OSError(errno.ENOSPC, "No space left on device"), tables)

    def test_a_refusal_costs_only_work_that_the_same_run_began(self, tables):
        assert not self.is_kept_after(TooLargeError(), tables)
        assert self.is_kept_after(KeyboardInterrupt(), tables)
        assert self.is_kept_after(TooLargeError(), tables)

    def test_damage_does(self, tables):
        assert self.is_kept_after(KeyboardInterrupt(), tables)
        assert not self.is_kept_after(ScratchDamagedError(), tables)

    def test_rules_that_contradict_the_saved_moves_do(self, tables):
        game = solver.load_game(GAME)
        assert self.is_kept_after(BrokenRuleError(NO_MOVE, 0).explain(game), tables)
        assert not self.is_kept_after(BrokenRuleError(CHANGING_RULES, 0).explain(game), tables)


@pytest.mark.parametrize("room", [0, 300, 1500])
def test_a_disk_that_fills(tables, rows, in_child, room):
    resource = pytest.importorskip("resource")
    clean = names(tables)

    def solve():
        resource.setrlimit(resource.RLIMIT_FSIZE, (room, room))
        force()

    error = in_child(solve)
    assert isinstance(error, solver.ResourceError)
    assert "disk is full" in str(error) and "--tables" in str(error)
    assert stored() == rows
    force()
    assert (stored(), names(tables)) == (rows, clean)


def test_each_part_is_flushed_before_the_manifest_and_a_failure_is_told(tables, rows, monkeypatch):
    flushed = []

    def flush(path):
        assert not list(path.parents[1].glob("table/*"))
        flushed.append(path)

    monkeypatch.setattr(writer, "sync", flush)
    parts = tuned_table(GAME, force=True, group_rows=8).manifest.parts
    assert len(set(flushed)) == len(parts) > 1

    monkeypatch.setattr(writer, "sync", Mock(side_effect=OSError(errno.ENOSPC, "No space")))
    with pytest.raises(solver.ResourceError, match="disk is full"):
        tuned_table(GAME, force=True, group_rows=8)
    assert not any(map(Path.exists, flushed)) and stored() == rows


def test_a_disk_that_is_nearly_full_is_left_so(tables, run, monkeypatch):
    monkeypatch.setattr("solver.runtime.machine.free_disk", lambda folder: 0)
    result = run("solve", GAME)
    assert result.exit_code == 1 and "nearly full" in result.stderr
    assert names(tables) == []
    monkeypatch.setattr("tempfile.tempdir", __file__)  # which is no folder
    assert "$TMPDIR" in run("query", GAME, "--from-here").stderr


def test_running_out_of_memory(tables, run, monkeypatch):
    monkeypatch.setattr(writer, "write_part", lambda *_: bytearray(1 << 62))
    result = run("solve", GAME)
    assert result.exit_code == 1 and "--memory" in result.stderr
    assert names(tables) == []


def test_a_read_only_folder_answers_and_refuses_only_to_store(tables, rows, in_child):
    with tempfile.TemporaryDirectory() as name:  # pytest's own are closed to other users
        shutil.copytree(tables, name, dirs_exist_ok=True)

        def as_a_guest():
            os.chmod(name, 0o555)
            if os.getuid() == 0:
                os.setuid(65534)
            with pytest.raises(solver.ResourceError, match="Make the folder writable"):
                solver.solve(GAME, tables=name, force=True)
            with pytest.raises(solver.ResourceError, match="Make the folder writable"):
                solver.remove_table(GAME, tables=name)
            unstored = solver.solve(GAME, tables=name, table=False)
            return unstored.value, solver.solve(GAME, tables=name).rows

        solver.solve(GAME, table=False), solver.list_tables()  # a guest may be unable to import
        assert in_child(as_a_guest) == ("win", len(rows))


def test_a_folder_of_the_user_s_own_is_never_replaced(tables, run):
    (tables / "tictactoe").mkdir()
    (tables / "tictactoe" / "thesis.txt").write_text("mine")
    for command in ("solve", "tictactoe", "--force"), ("tables", "--remove", "tictactoe"):
        assert run(*command).exit_code != 0
    assert names(tables / "tictactoe") == ["thesis.txt"]


def test_an_exception_from_progress_reaches_the_caller_as_it_is(tables):
    class Cancel(solver.Progress):
        def update(self, stage, done, total):
            raise ZeroDivisionError

    with pytest.raises(ZeroDivisionError):
        solver.solve(GAME, progress=Cancel())
    assert solver.solve(GAME).value == "win"


def test_a_second_solver_waits_and_then_finds_the_table(tables, rows, monkeypatch):
    place, waiting = TablePaths(tables / names(tables)[0]), threading.Event()
    aside = place.folder.rename(tables.parent / "aside")
    monkeypatch.setattr("solver.tables.building.build_table", None)  # it must not solve

    class Listener(solver.Progress):
        def notice(self, message):
            assert "Another process" in message
            waiting.set()

    with ThreadPoolExecutor(1) as pool, workspace.locked(place, None):
        second = pool.submit(solver.solve, GAME, progress=Listener())
        assert waiting.wait(60)
        with (
            pytest.raises(solver.ResourceError, match="being solved"),
            workspace.locked(place, None),
        ):
            pass
        aside.rename(place.folder)
    assert second.result().rows == len(rows)
    assert names(tables) == [place.folder.name]


def test_the_lock_admits_one_at_a_time_though_each_deletes_its_file(tables):
    place, inside = TablePaths(tables / "game"), []

    def hold(_):
        with workspace.locked(place, solver.Progress()):
            inside.append(1)
            (tables / "busy").mkdir()
            (tables / "busy").rmdir()
            crowd = len(inside)
            inside.pop()
        return crowd

    with ThreadPoolExecutor(4) as pool:
        assert set(pool.map(hold, range(300))) == {1}
    assert names(tables) == []


@pytest.mark.slow
def test_a_reader_is_always_answered_while_two_processes_solve_again_and_again(tables, rows):
    script = f"import solver\nfor _ in range(5): solver.solve({GAME!r}, force=True)"
    solvers = [subprocess.Popen([sys.executable, "-c", script]) for _ in range(2)]
    game, keys = solver.load_game(GAME), [row.key for row in rows]
    try:
        while any(each.poll() is None for each in solvers):
            assert solver.open_table(game, solve=False).probe(keys).value.tolist() == [
                row.value for row in rows
            ]
    finally:
        assert [each.wait() for each in solvers] == [0, 0]
    assert len(names(tables)) == 1


def test_an_open_table_follows_a_new_one_that_is_cut_differently(tables, rows):
    table = solver.open_table(GAME)
    assert len(list(Path(solver.solve(GAME, force=True).table).iterdir())) == 2
    assert table.probe(rows[-1].key).value == rows[-1].value
