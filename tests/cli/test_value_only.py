"""`--value-only`: the value with no remoteness, and nothing stored."""

import csv
import json
from pathlib import Path

import pytest
from click.testing import CliRunner

import solver
from games.kit.errors import UsageError
from solver.cli import solvox

with (Path(__file__).parents[1] / "data" / "filling_boards.tsv").open() as stream:
    BOARDS = {row["game"]: row for row in csv.DictReader(stream, delimiter="\t")}
del BOARDS["tactox:rows=6,cols=6"]  # minutes, and 9 GB: the benchmarks check it
COUNTS = "positions", "wins", "losses", "draws"


@pytest.fixture
def run(tmp_path):
    def run(*words):
        flags = "--value-only", "--tables", str(tmp_path / "tables")
        ran = CliRunner().invoke(solvox, [*words, *flags], catch_exceptions=False)
        assert not (tmp_path / "tables").exists()
        return ran.stdout

    return run


@pytest.mark.slow
@pytest.mark.parametrize(("game", "engine"), [("quox", "general"), ("tactox:misere", "filling")])
def test_a_filling_game_gives_its_counts_by_either_engine(tmp_path, game, engine):
    quick, whole = solver.solve(game, value_only=True), solver.solve(game, tables=tmp_path)
    assert quick._value_engine == engine
    unknown = dict.fromkeys(["remoteness", "rows", "table"])
    assert quick.to_dict() == whole.to_dict() | unknown | {"seconds": quick.seconds}


def test_what_was_not_found_is_null(run):
    summary = json.loads(run("solve", "tictactoe", "--json"))
    assert summary["value"] == "draw"
    assert {summary[name] for name in (*COUNTS, "remoteness", "rows", "table")} == {None}


@pytest.mark.parametrize(
    ("game", "verdict"),
    [
        ("tictactoe", "best play is a draw."),
        ("oddswins:cells=5", "the first player loses."),
        ("oddswins:cells=7", "the first player wins."),
        ("diox", "win 177/256, draw 9/256, loss 35/128."),
    ],
)
def test_the_text_claims_no_remoteness(run, game, verdict):
    assert run("solve", game).splitlines()[0].endswith(verdict)


def test_a_sweep_claims_no_remoteness(run):
    lines = run("sweep", "oddswins", "cells=5,7").splitlines()
    assert [line.split() for line in lines[-2:]] == [["5", "loss"], ["7", "win"]]
    grid = run("sweep", "quox", "rows=1..2", "cols=1..2")
    assert "plies" not in grid
    assert [line.split() for line in grid.splitlines()[-2:]] == [["1", "W", "W"], ["2", "W", "L"]]


def test_a_sweeps_plot_has_no_curve_of_remoteness():
    (axes,) = solver.sweep("oddswins", "cells=5,7", value_only=True).plot().axes
    assert [text.get_text() for text in axes.texts] == ["L", "W"]


def test_a_sweep_cannot_find_values_without_solving():
    with pytest.raises(UsageError, match="cannot go with --no-solve"):
        solver.sweep("quox", "rows=1..2", value_only=True, solve=False)


@pytest.mark.full
@pytest.mark.flagship
@pytest.mark.parametrize("game", BOARDS)
def test_large_boards(run, game):
    summary = json.loads(run("solve", game, "--json"))
    assert {name: str(summary[name]) for name in BOARDS[game]} == BOARDS[game]
