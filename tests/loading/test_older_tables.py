"""Tables that earlier releases wrote of users' games are adopted, but only if they are right."""

import errno
import shutil
from pathlib import Path

import pyarrow.parquet as pq
import pytest

import solver
from solver.tables import adopting, workspace
from tests.loading.listening import Listener

DATA = Path(__file__).parents[1] / "data"
OLDER = DATA / "older_tables"
IN_BOTH = ["pins.py", "pins.py:pins=5,misere", "ring.py", "dice.py", "narrow.py"]
SINCE_4DA64B3 = ["pins.py:start=27", "../format2/coins.py"]


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@pytest.fixture
def older(tables):
    return lambda release: shutil.copytree(OLDER / release, tables, dirs_exist_ok=True)


@pytest.mark.parametrize(
    ("release", "name"),
    [("ffd1df5", name) for name in IN_BOTH]
    + [("4da64b3", name) for name in IN_BOTH + SINCE_4DA64B3]
    + [pytest.param("4da64b3", "../format2/duel.py", marks=pytest.mark.slow)],
)
def test_a_table_is_checked_once_and_adopted(older, release, name):
    game, folder = f"{OLDER}/{name}", older(release)
    before, first, second = len(solver.list_tables()), Listener(), Listener()
    table = solver.open_table(game, solve=False, progress=first)
    assert "Checking every row" in first.notices[0]
    (original,) = (old for old in (OLDER / release).iterdir() if not (folder / old.name).exists())
    assert table.folder.parent == folder and len(solver.list_tables()) == before
    assert solver.open_table(game, solve=False, progress=second).folder == table.folder
    assert second.notices == []
    written = pq.read_table(original / "part-00000.parquet").to_pydict()
    assert [row.key for row in table] == written["key"]
    assert [row.remoteness for row in table] == written["remoteness"]


def test_solve_adopts_and_keeps_the_users_own_files(older, monkeypatch):
    (old,) = older("ffd1df5").glob("ring_*")
    (old / "notes.txt").write_text("mine")
    monkeypatch.setattr("solver.tables.building.build_table", None)
    summary = solver.solve(OLDER / "ring.py")
    assert (summary.value, summary.remoteness) == ("win", 9)
    assert Path(summary.table, "notes.txt").read_text() == "mine"


@pytest.mark.slow
def test_a_wrong_table_is_left_where_it_is(older):
    (old,) = older("ffd1df5").glob("overflow_*")
    game, before, listener = OLDER / "overflow.py", contents(old), Listener()
    assert b'"summary": {"value": "loss"' in before[old / "_manifest.json"]
    with pytest.raises(solver.TableError, match="has no table"):
        solver.query(game, solve=False, progress=listener)
    assert "--force" not in listener.notices[-1]
    assert "is left where it is" in listener.notices[-1] and "11627" in listener.notices[-1]
    answer = solver.query(game)
    assert (answer.value, answer.remoteness) == ("win", 2)
    assert contents(old) == before


def test_a_raised_version_leaves_the_older_table_alone(older, tmp_path):
    older("4da64b3")
    (tmp_path / "ring.py").write_text((OLDER / "ring.py").read_text() + "\n    version = 2\n")
    with pytest.raises(solver.TableError, match="has no table"):
        solver.open_table(tmp_path / "ring.py", solve=False)


def test_a_table_that_is_not_whole_is_not_adopted(older):
    (part,) = older("ffd1df5").glob("ring_*/*.parquet")
    part.write_bytes(part.read_bytes()[:-1])
    listener = Listener()
    assert solver.solve(OLDER / "ring.py", progress=listener).table != str(part.parent)
    assert "damaged" in listener.notices[1] and part.exists()


def test_a_folder_that_cannot_be_written_is_read_in_place(older, monkeypatch):
    def refuse(*_):
        raise OSError(errno.EROFS, "Read-only file system")

    folder = older("ffd1df5")
    before = contents(folder)
    monkeypatch.setattr(workspace, "try_lock", refuse)  # permissions would not bind root
    assert solver.query(OLDER / "ring.py", solve=False).remoteness == 9
    assert solver.solve(OLDER / "ring.py").table == str(folder / "ring_7bf2dba5c0ccbf04")
    assert contents(folder) == before


def test_a_move_that_was_stopped_halfway_is_finished(older, monkeypatch):
    def stop(*_):
        raise KeyboardInterrupt

    (old,) = older("ffd1df5").glob("ring_*")
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(adopting.os, "rename", stop)
        solver.open_table(OLDER / "ring.py", solve=False)
    assert solver.query(OLDER / "ring.py", solve=False).remoteness == 9
    assert not old.exists()


def test_an_older_table_is_listed_as_such_until_it_is_adopted(older):
    (old,) = older("4da64b3").glob("ring_*")
    assert {table.status for table in solver.list_tables()} == {"older"}
    with pytest.raises(solver.UsageError, match=old.name):
        solver.remove_table(OLDER / "ring.py")
    folder = solver.solve(OLDER / "ring.py").table
    assert [table.table for table in solver.list_tables() if table.status == "ready"] == [folder]


@pytest.mark.parametrize("line", ["hash(state)", "SEEN.add(state)"])
def test_rules_that_are_no_longer_stored_still_open_their_older_table(older, tmp_path, line):
    (old,) = older("4da64b3").glob("ring_*")
    method = f"def moves(self, state):\n        {line}\n"
    source = (OLDER / "ring.py").read_text().replace("def moves(self, state):\n", method)
    (tmp_path / "ring.py").write_text(f"SEEN = set()\n{source}")
    table = solver.open_table(tmp_path / "ring.py", solve=False)
    assert (table.folder, table.summary.remoteness) == (old, 9)
