"""solvox deletes and replaces only what it wrote."""

import os
import shutil
import signal
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import solver
from solver.io.output_file import replacing
from solver.tables import writer
from solver.tables.writer import write_part as really_write_part
from tests.tuned import TINY_GROUPS, tuned_table

DATA = Path(__file__).parents[1] / "data"
GAME = "tictactoe"
COMMANDS = [("query", GAME), ("solve", GAME, "--force")]


def contents(folder):
    files = (path for path in folder.rglob("*") if path.is_file())
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in files}


def put(path, text="mine"):
    path.parent.mkdir(parents=True, exist_ok=True)
    if path.suffix == ".parquet":  # with a table's columns, as a user's own copy would have
        pq.write_table(pa.table({"key": [1], "value": ["win"], "remoteness": [1]}), path)
    else:
        path.write_text(text)


@pytest.mark.parametrize(
    "names",
    [
        ["tictactoe/part-0.parquet"],
        ["tictactoe/part-00000.parquet"],
        ["tictactoe/part-00000.parquet", "tictactoe/_manifest.json"],
        ["tictactoe"],
        [".tictactoe.work/notes.txt", ".tictactoe.work/drafts/essay.txt"],
        [".tictactoe.earlier/notes.txt"],
    ],
    ids=" ".join,
)
def test_a_place_that_is_the_users_is_refused_by_name_and_not_listed(tables, run, names):
    for name in names:
        put(tables / name, '{"format": "parquet", "files": ["part-00000.parquet"]}')
    before = contents(tables)
    for command in COMMANDS:
        result = run(*command)
        assert result.exit_code == 1
        assert f"{tables / names[0].split('/')[0]} is in the way" in result.stderr
    assert not solver.list_tables()
    assert run("tables", "--remove", GAME).exit_code == 2
    assert contents(tables) == before


@pytest.fixture(params=["today", "format1"])
def folder(request, tables, in_parts):
    if request.param == "today":
        return in_parts(GAME)
    return shutil.copytree(DATA / request.param / GAME, tables / GAME)


DAMAGE = {
    "none": lambda folder: None,
    "no manifest": lambda folder: (folder / "_manifest.json").unlink(),
    "empty manifest": lambda folder: os.truncate(folder / "_manifest.json", 0),
    "all cut short": lambda folder: [os.truncate(path, 200) for path in folder.iterdir()],
    "empty parts": lambda folder: [os.truncate(path, 0) for path in folder.glob("part-*")],
}


@pytest.mark.parametrize("damage", DAMAGE)
@pytest.mark.parametrize("is_removed", [pytest.param(False, marks=pytest.mark.slow), True])
def test_a_users_files_outlast_the_table_beside_them(folder, tables, damage, is_removed):
    DAMAGE[damage](folder)
    mine = {"notes.txt": b"mine", "plots/a.svg": b"mine", ".gitignore": b"mine"}
    for name in mine:
        put(folder / name)
    if is_removed:
        solver.remove_table(GAME)
        assert contents(folder) == mine
    else:
        assert solver.solve(GAME, force=True).positions == 5478
        assert contents(folder).items() >= mine.items()
        assert len(contents(folder)) == len(mine) + 2
    assert os.listdir(tables) == [GAME]


def test_a_users_file_with_the_name_of_a_part_stops_a_forced_solve(folder):
    put(folder / "part-00077.parquet")
    before = contents(folder)
    with pytest.raises(solver.ResourceError, match=r"part-00077\.parquet is in the way"):
        solver.solve(GAME, force=True)
    assert contents(folder) == before
    solver.remove_table(GAME)
    assert os.listdir(folder) == ["part-00077.parquet"]


def test_a_replacement_that_was_killed_hands_on_the_users_files(folder, tables):
    put(shutil.copytree(folder, tables / f".{GAME}.earlier") / "notes.txt")
    solver.solve(GAME)
    assert os.listdir(tables) == [GAME]
    assert (folder / "notes.txt").read_text() == "mine"


def test_a_table_that_a_release_was_removing_is_cleared_away(folder, tables):
    folder.rename(tables / f".{GAME}.work")
    solver.remove_table(GAME)
    assert not os.listdir(tables)


def test_a_file_with_the_name_of_a_lock_is_kept(tables):
    put(tables / f".{GAME}.lock")
    solver.solve(GAME)
    assert (tables / f".{GAME}.lock").read_text() == "mine"


def test_a_plain_solve_keeps_the_work_of_a_forced_one(tables, monkeypatch):
    solver.solve(GAME)
    written = []

    def write_part(path, *arguments):
        written.append(path)
        if len(written) == 4:
            raise KeyboardInterrupt
        return really_write_part(path, *arguments)

    monkeypatch.setattr(writer, "write_part", write_part)
    with pytest.raises(KeyboardInterrupt):
        tuned_table(GAME, force=True, threads=1, group_rows=TINY_GROUPS)
    solver.solve(GAME)
    tuned_table(GAME, force=True, threads=1, group_rows=TINY_GROUPS)
    assert [written.count(path) for path in written[:4]] == [1, 1, 1, 2]
    assert os.listdir(tables) == [GAME]


class TestOutputs:
    SOURCE = """
from pathlib import Path
from games import LOSS, Game
from amounts import TAKEN

HEAP = int((Path(__file__).parent / "heap.csv").read_text())

class Heap(Game):
    def start(self):
        return HEAP
    def moves(self, state):
        return [state - take for take in TAKEN if take <= state]
    def ending(self, state):
        return None if state else LOSS

if __name__ == "__main__":
    print("rows.csv")
"""

    @pytest.fixture
    def home(self, tmp_path, tables, monkeypatch):
        home = tmp_path / "home"
        put(home / "heap.py", self.SOURCE)
        put(home / "amounts.py", "TAKEN = 1, 2")
        put(home / "heap.csv", "7")
        monkeypatch.chdir(home)
        return home

    @pytest.mark.parametrize("name", ["heap.py", "amounts.py", "heap.csv"])
    def test_none_replaces_a_file_of_the_game(self, home, run, name):
        before = (home / name).read_bytes()
        for link in "link.csv", "link.svg":
            (home / link).symlink_to(name)
        for command, *flags in [
            ("export", "--format", "csv", "-o", name),
            ("strategy", "-o", "link.csv"),
            ("stats", "--plot", "link.svg"),
        ]:
            result = run(command, "./heap.py", *flags)
            assert result.exit_code == 2 and "Choose another place" in result.stderr
        assert (home / name).read_bytes() == before

    def test_an_earlier_output_is_replaced(self, home):
        (home / "rows.csv").touch()
        for name in "rows.csv", "rows.parquet":
            assert solver.export("./heap.py", name, limit=1) == 1
            solver.strategy("./heap.py", file=name)
            assert solver.export("./heap.py", name) == 8
        assert (home / "rows.csv").read_text().count("\n") == 9

    @pytest.mark.slow
    @pytest.mark.parametrize("name", ["plot.png", "plot.svg"])
    def test_an_earlier_plot_is_replaced(self, home, name):
        solver.stats(GAME).plot(name)
        before = (home / name).read_bytes()
        solver.stats("./heap.py").plot(name)
        assert (home / name).read_bytes() != before

    @pytest.mark.parametrize("text", ["1,2", "position,note\n7,mine", "PAR1 and no more"])
    def test_a_file_that_no_source_names_is_kept_too(self, home, text):
        put(home / "data.csv", text)
        with pytest.raises(solver.UsageError, match=r"data\.csv' exists"):
            solver.export("./heap.py", "data.csv")
        assert (home / "data.csv").read_text() == text

    def test_none_replaces_a_file_of_a_table(self, folder, tmp_path):
        before = contents(folder)
        (tmp_path / "link.png").symlink_to(folder / "part-00000.parquet")
        with pytest.raises(solver.UsageError, match="Choose another place"):
            solver.stats(GAME).plot(tmp_path / "link.png")
        assert contents(folder) == before

    def test_nor_of_the_table_that_the_same_command_solves(self, tables):
        (tables / GAME).mkdir()
        with pytest.raises(solver.UsageError, match="Choose another place"):
            solver.export(GAME, tables / GAME / "part-00000.parquet")
        assert len(list(solver.open_table(GAME))) == 765

    def test_the_next_run_removes_a_killed_runs_draft_but_not_a_live_one(self, tmp_path, in_child):
        def die():
            with replacing(tmp_path / "killed.csv"):
                os.kill(os.getpid(), signal.SIGKILL)

        put(tmp_path / ".solvox-mine.draft")
        put(tmp_path / f".solvox-{'0' * 32}.draft")  # a release left it, and took no lock
        in_child(die)
        assert len(list(tmp_path.glob("*.draft"))) == 2
        with replacing(tmp_path / "slow.csv"), replacing(tmp_path / "quick.csv"):
            pass
        assert sorted(os.listdir(tmp_path)) == [".solvox-mine.draft", "quick.csv", "slow.csv"]


def test_the_next_run_removes_the_files_of_a_killed_solve_that_stores_no_table(
    tmp_path, in_child, monkeypatch
):
    class Killer(solver.Progress):
        def update(self, stage, done, total):
            os.kill(os.getpid(), signal.SIGKILL)

    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))
    in_child(lambda: solver.solve(GAME, table=False, threads=1, progress=Killer()))
    assert os.listdir(tmp_path)
    solver.solve("tictactoe:rows=2,line=2", table=False)
    assert not os.listdir(tmp_path)
