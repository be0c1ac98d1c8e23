import re
import sys

import pytest
from matplotlib.colors import to_hex

import solver
from tests.analysis.own_games import Countdown, Rings

RESULTS = {
    "loops": lambda: solver.stats(Rings),
    "chance": lambda: solver.stats("diox"),
    "mixed boards": lambda: solver.compare("diox", "quox", "oddswins", Countdown),
    "chance curve": lambda: solver.sweep("diox:rows=1", "cols=3..5"),
    "grid": lambda: solver.sweep("misox", "rows=1,3", "cols=2..3", "misere=false,true"),
}


@pytest.mark.slow
@pytest.mark.parametrize("name", RESULTS)
def test_every_axis_is_labelled(name):
    figure = RESULTS[name]().plot()
    assert figure._repr_png_().startswith(b"\x89PNG")
    assert figure.legends
    assert all(axes.get_xlabel() and axes.get_ylabel() for axes in figure.axes)


def test_a_notebooks_board_has_the_colours_of_the_plots():
    key = solver.compare("tictactoe", "misox").plot().legends[0]
    board = solver.query("tictactoe", "XO./.../...")._repr_html_()
    board += solver.query("misox")._repr_html_()
    colours = {to_hex(patch.get_facecolor()) for patch in key.get_patches()}
    assert set(re.findall(r"background:(#\w{6})", board)) == colours


def test_openings_are_drawn_on_their_cells():
    board = solver.compare("tictactoe", "misox").plot().axes[1]
    labels = {text.get_position(): text.get_text() for text in board.texts}
    assert labels == {(x, y): "D9*" if x == y == 1 else "L9" for x in range(3) for y in range(3)}


@pytest.mark.parametrize(
    ("words", "file", "mark"),
    [
        ("stats quox", "a.PNG", b"\x89PNG"),
        ("compare quox quox:misere --json", "a.svg", b"<svg"),
        ("sweep oddswins cells=1..9 --csv", "a.svg", b"<svg"),
    ],
)
def test_the_flag_saves_a_picture_and_leaves_the_output_alone(run, tmp_path, words, file, mark):
    result = run(*words.split(), "--plot", tmp_path / file)
    assert mark in (tmp_path / file).read_bytes()[:400]
    assert result.stdout == run(*words.split()).stdout


def test_without_matplotlib_it_names_the_extra_before_any_solve(run, tables, monkeypatch):
    monkeypatch.setitem(sys.modules, "matplotlib", None)
    result = run("stats", "quox", "--plot", tables.parent / "a.png")
    assert (result.exit_code, list(tables.iterdir())) == (1, [])
    assert ".[plot]" in result.stderr
