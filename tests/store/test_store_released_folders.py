"""Users' games find the tables that the first release wrote for them.

If a move or a renaming in `games` fails these, declare it in identity/released_names.py.
"""

import sys
import tomllib
from pathlib import Path

import pytest
from solver.pipeline.identity.fingerprint import folder_name, identify

import solver

RELEASED = tomllib.loads(
    (Path(__file__).parents[1] / "data" / "released_folders.toml").read_text("utf-8")
)
PURE = [name for name, game in RELEASED.items() if not game.get("reads")]


@pytest.fixture(scope="module")
def load(tmp_path_factory):
    folder = tmp_path_factory.mktemp("released-games")
    for name, game in RELEASED.items():
        (folder / f"{name}.py").write_text(game["source"], "utf-8")
    return lambda name, **options: solver.load_game(folder / f"{name}.py", **options)


def folder_of(game):
    return folder_name(game, identify(game))


@pytest.mark.parametrize("name", PURE)
def test_a_pure_game_keeps_its_folder(load, name):
    assert folder_of(load(name)) == RELEASED[name]["folder"]
    assert folder_of(load(name, misere=True)) == RELEASED[name]["misere_folder"]


@pytest.mark.parametrize("name", sorted(RELEASED.keys() - PURE))
def test_a_game_that_reads_leaves_its_old_table_alone(load, name):
    assert folder_of(load(name)) != RELEASED[name]["folder"]


def test_folders_do_not_depend_on_where_the_library_lives(load, monkeypatch):
    games = {name: load(name) for name in PURE}
    for name, module in list(sys.modules.items()):
        if name.startswith("games."):
            moved = name.replace(".", ".elsewhere.", 1)
            for member in list(vars(module).values()):
                if callable(member) and getattr(member, "__module__", None) == name:
                    monkeypatch.setattr(member, "__module__", moved)
            monkeypatch.setattr(module, "__name__", moved)
            monkeypatch.setitem(sys.modules, moved, module)
    for name, method in ("own_tictactoe", "ending"), ("own_quox", "tier"):
        monkeypatch.setattr(getattr(type(games[name]), method), "__qualname__", f"Base.{method}")
    for name, game in games.items():
        assert folder_of(game) == RELEASED[name]["folder"]
