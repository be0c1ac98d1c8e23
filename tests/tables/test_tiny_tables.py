"""The tables that are kept in git are small, right and usable."""

import json
import shutil
import subprocess
from dataclasses import replace
from pathlib import Path

import pytest

import solver
from tests.tiny_tables import TINY

ROOT = Path(__file__).parents[2]
KEPT = ROOT / "tables"

each_game = pytest.mark.parametrize("game", TINY)


def kept(game):
    return solver.open_table(game, tables=KEPT, solve=False)


def timeless(summary):
    return replace(summary, table=None, seconds=0).to_dict()


@each_game
def test_it_equals_a_fresh_solve(game):
    stored, fresh = kept(game), solver.open_table(game)
    assert stored.folder != fresh.folder
    assert list(stored) == list(fresh)
    assert stored.census == fresh.census
    assert timeless(stored.summary) == timeless(fresh.summary)


@each_game
def test_it_is_under_100_kb(game):
    assert sum(file.stat().st_size for file in kept(game).folder.iterdir()) < 100_000


@each_game
def test_it_names_no_path(game):
    assert not {"/", "\\"} & set((kept(game).folder / "_manifest.json").read_text())


@each_game
def test_a_clone_answers_without_solving(game, run, tmp_path, monkeypatch):
    expected, folder = solver.query(game).to_dict(), kept(game).folder
    shutil.copytree(folder, tmp_path / "tables" / folder.name)
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("SOLVOX_TABLES")
    done = run("query", game, "--no-solve", "--json")
    assert done.exit_code == 0, done.stderr
    assert json.loads(done.stdout) == expected


@pytest.mark.skipif(not (ROOT / ".git").exists(), reason="This is not a clone.")
def test_git_holds_these_tables_and_no_others():
    listed = subprocess.check_output(["git", "ls-files"], cwd=KEPT, text=True).splitlines()
    files = {file for game in TINY for file in kept(game).folder.iterdir()}
    assert {KEPT / name for name in listed} == {KEPT / "README.md", *files}
