"""A table is reused only while every file and variable that its rules read is unchanged."""

import ast
import json
import os
import shutil
import sqlite3
from pathlib import Path

import numpy as np
import pytest

import solver
from games.loading.user_file import file_of

# Take 1 or 2 from a pile. Playouts stop long before the trap, so only a solve meets it.
PILE = """
import functools, json, os, pathlib, sqlite3, subprocess, sys
import numpy as np
from games import LOSS, Game
HERE = pathlib.Path(__file__).resolve().parent
{top}
class Pile(Game):
    def __init__(self):
        {init}
    def start(self):
        return 300
    def moves(self, state):
        yield state - 1
        if state > 1:
            yield state - 2
    def ending(self, state):
        return LOSS if state == 0 or (state < 9 and state == {trap}) else None
"""
FROM_TEXT = "int((HERE / 'trap.txt').read_text())"
MARKED = "(HERE / 'marks' / '4').exists()"
CACHED = f"@functools.cache\ndef trap(): return {FROM_TEXT}"
WAYS = {
    "in a rule": {"trap": FROM_TEXT},
    "cached": {"top": CACHED, "trap": "trap()"},
    "cached at import": {"top": CACHED + "\ntrap()", "trap": "trap()"},
    "cached in __init__": {"top": CACHED, "init": "trap()", "trap": "trap()"},
    "at import": {"top": f"TRAP = {FROM_TEXT}", "trap": "TRAP"},
    "in __init__": {"init": f"self.trap = {FROM_TEXT}", "trap": "self.trap"},
    "choosing a function": {
        "top": f"trap = (lambda: 4) if {FROM_TEXT} == 4 else (lambda: 3)",
        "trap": "trap()",
    },
    "absent at import": {"top": f"TRAP = 4 if {MARKED} else 3", "trap": "TRAP"},
    "absent, choosing a function": {
        "top": f"if {MARKED}:\n    def trap(): return 4\nelse:\n    def trap(): return 3",
        "trap": "trap()",
    },
    "json": {"trap": "json.loads(pathlib.Path(HERE, 'trap.txt').read_bytes())"},
    "numpy": {"top": "FILE = str(HERE / 'trap.npy')", "trap": "int(np.load(FILE))"},
    "helper": {"top": "import traps", "trap": "traps.trap()"},
    "absent file": {"trap": f"(4 if {MARKED} else 3)"},
    "listing": {"trap": "(4 if os.listdir(HERE / 'marks') else 3)"},
    "getenv": {"trap": "int(os.getenv('PILE_TRAP', 3))"},
    "environ": {"top": "from os import environ", "trap": "int(environ.get('PILE_TRAP', 3))"},
    "getenv at import": {"top": "TRAP = int(os.getenv('PILE_TRAP', 3))", "trap": "TRAP"},
    "sqlite": {
        "top": "def trap():\n    db = sqlite3.connect(HERE / 'trap.db')\n"
        "    (found,) = db.execute('pragma user_version').fetchone()\n"
        "    db.close()\n    return found",
        "trap": "trap()",
    },
}
HELPER = """
def trap():
    with open(__file__.replace("traps.py", "trap.txt")) as file:
        return int(file.read())
"""


class Listener(solver.Progress):
    def __init__(self):
        self.notices = []

    def notice(self, message):
        self.notices.append(message)


@pytest.fixture
def set_trap(tmp_path, tables, monkeypatch):
    def set_trap(trap):
        (tmp_path / "trap.txt").write_text(str(trap))
        np.save(tmp_path / "trap.npy", trap)
        database = sqlite3.connect(tmp_path / "trap.db")
        database.execute(f"pragma user_version = {trap}")
        database.close()
        shutil.rmtree(tmp_path / "marks", ignore_errors=True)
        (tmp_path / "marks").mkdir()
        monkeypatch.delenv("PILE_TRAP", raising=False)
        if trap == 4:
            (tmp_path / "marks" / "4").touch()
            monkeypatch.setenv("PILE_TRAP", "4")

    set_trap(3)
    return set_trap


def write(folder, top="", init="pass", trap="3"):
    (folder / "traps.py").write_text(HELPER)
    (folder / "pile.py").write_text(PILE.format(top=top, init=init, trap=trap))
    return folder / "pile.py"


# From the trap up, every third pile is lost: 300 is one of them only with the trap at 3.
@pytest.mark.parametrize("way", WAYS)
def test_a_table_is_reused_until_what_was_read_changes(tmp_path, set_trap, monkeypatch, way):
    game = write(tmp_path, **WAYS[way])
    assert solver.solve(game).value == "loss"
    monkeypatch.setenv("UNRELATED", "1")
    (tmp_path / "notes.txt").touch()
    assert solver.query(game, solve=False).value == "loss"
    set_trap(4)
    with pytest.raises(solver.TableError, match="solvox solve"):
        solver.open_table(game, solve=False)
    assert solver.solve(game).value == "win"
    assert solver.query(game, solve=False).value == "win"


@pytest.mark.parametrize("way", ["cached", "in a rule", "getenv"])
def test_a_game_that_stays_loaded_sees_the_change(tmp_path, set_trap, way):
    game, listener = solver.load_game(write(tmp_path, **WAYS[way])), Listener()
    assert solver.solve(game).value == "loss"
    set_trap(4)
    assert solver.solve(game, progress=listener).value == "win"
    assert "which has changed" in listener.notices[0]


def test_a_loaded_file_knows_when_its_data_has_changed(tmp_path, set_trap):
    file = file_of(type(solver.load_game(write(tmp_path, **WAYS["at import"]))))
    assert file.is_current()
    set_trap(4)
    assert not file.is_current()


def test_a_copy_of_the_game_reads_its_own_folder(tmp_path, set_trap):
    game = write(tmp_path, top="import traps", trap="traps.trap()")
    assert solver.solve(game).value == "loss"
    (copy := tmp_path / "copy").mkdir()
    (copy / "trap.txt").write_text("4")
    assert solver.solve(write(copy, top="import traps", trap="traps.trap()")).value == "win"


def test_a_variable_that_only_the_compiler_reads_is_recorded(tmp_path, set_trap, monkeypatch):
    from solver.pipeline.solving import locate
    from solver.rules.compile.scope import Scope

    monkeypatch.setenv("PILE_TRAP", "3")
    game = solver.load_game(write(tmp_path, trap="len(os.environ['PILE_TRAP'])"))
    place = locate(game, None)[1]
    place.work.mkdir()
    scope = Scope(type(game).ending, [], {"self": game}, str, game)
    with place.recording():
        assert scope.known(ast.parse("os.environ['PILE_TRAP']", mode="eval").body) == "3"
    assert list(json.loads((place.work / "_reads.json").read_text())) == ["variable PILE_TRAP"]


@pytest.mark.parametrize(
    "way",
    [
        {"top": "FILE = open(HERE / 'trap.txt'); FILE.close()", "trap": "3 * FILE.closed"},
        {"top": "import pyarrow", "trap": "pyarrow.scalar(3).as_py()"},
        {"top": "from os import stat", "trap": "3 * stat(__file__).st_nlink"},
    ],
)
def test_what_cannot_be_watched_is_never_reused(tmp_path, set_trap, way):
    game = write(tmp_path, **way)
    assert solver.query(game).value == "loss"
    with pytest.raises(solver.TableError, match="cannot watch"):
        solver.open_table(game, solve=False)


@pytest.mark.parametrize("record", [None, "[", "[]"])
def test_a_table_with_no_sound_record_is_solved_again(tmp_path, set_trap, record):
    game = write(tmp_path, **WAYS["cached"])
    file = Path(solver.solve(game).table, "_reads.json")
    file.unlink() if record is None else file.write_text(record)
    with pytest.raises(solver.TableError, match="no record"):
        solver.open_table(game, solve=False)
    assert solver.solve(game).value == "loss" and "trap.txt" in file.read_text()


@pytest.mark.parametrize(("trap", "value", "is_resumed"), [(3, "loss", True), (4, "win", False)])
def test_work_is_not_resumed_across_a_change(tmp_path, set_trap, trap, value, is_resumed):
    def refuse(source, target, rename=os.rename):
        if Path(source).name == "table":
            raise PermissionError
        rename(source, target)

    game = write(tmp_path, **WAYS["cached"])
    with pytest.MonkeyPatch.context() as patch, pytest.raises(solver.ResourceError):
        patch.setattr(os, "rename", refuse)
        solver.solve(game)
    (kept,) = tmp_path.glob("tables/.*.work/table")
    (kept / "_witness").touch()
    set_trap(trap)
    summary = solver.solve(game)
    assert (summary.value, Path(summary.table, "_witness").exists()) == (value, is_resumed)
    assert "trap.txt" in Path(summary.table, "_reads.json").read_text()


def test_watching_leaves_python_as_it_was(tmp_path, set_trap):
    before = os.stat, os.path.exists, type(os.environ).__getitem__
    solver.solve(write(tmp_path, **WAYS["getenv"]))
    assert (os.stat, os.path.exists, type(os.environ).__getitem__) == before
