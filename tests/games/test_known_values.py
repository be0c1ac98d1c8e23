"""Values that are known from elsewhere."""

import csv
from fractions import Fraction
from pathlib import Path

import pytest

import solver
from solver.loading.spec import load_game

with (Path(__file__).parents[1] / "data" / "starts.tsv").open() as file:
    STARTS = list(csv.DictReader(file, delimiter="\t"))

MOST_QUICK_POSITIONS = 250_000
MOST_FLAGSHIP_POSITIONS = 100_000_000
UNCOUNTED_SIZES = {"quixo:side=4": MOST_FLAGSHIP_POSITIONS}


def cases():
    for row in STARTS:
        game = load_game(row["game"])
        if row["game"].startswith("rubiks-magic") and game.grid.cells == 16:
            continue  # the block engine's tests solve these
        size = int(row["positions"] or UNCOUNTED_SIZES.get(row["game"], 0))
        marks = [pytest.mark.full] if size > MOST_QUICK_POSITIONS else []
        if marks and size <= MOST_FLAGSHIP_POSITIONS:
            marks.append(pytest.mark.flagship)
        yield pytest.param(row, id=row["game"], marks=marks)


@pytest.mark.parametrize("row", list(cases()))
def test_the_start(row):
    summary = solver.solve(row["game"]).to_dict()
    known = {column: cell for column, cell in row.items() if cell and column != "game"}
    assert {column: str(summary[column]) for column in known} == known


def test_dioxs_chances_are_exact():
    chances = solver.solve("diox").chances
    assert chances.win == Fraction(177, 256)
    assert chances.draw == Fraction(9, 256)
    assert chances.loss == Fraction(35, 128)


def value(name):
    return solver.solve(name, table=False).value


strip_lengths = pytest.mark.parametrize(
    "lengths",
    [
        pytest.param(range(1, 41), id="to 40"),
        pytest.param(range(41, 201), id="to 200", marks=[pytest.mark.full, pytest.mark.flagship]),
        pytest.param(range(2000, 2006), id="2000", marks=[pytest.mark.full, pytest.mark.flagship]),
    ],
)


@strip_lengths
def test_oddswins_is_lost_when_cells_mod_8_is_5(lengths):
    for cells in (length for length in lengths if length % 2):
        assert value(f"oddswins:cells={cells}") == ("loss" if cells % 8 == 5 else "win"), cells


@strip_lengths
def test_the_chooser_wins_when_cells_mod_4_is_0_or_1(lengths):
    for cells in lengths:
        expected = "win" if cells % 4 in (0, 1) else "loss"
        assert value(f"winners-or-losers:cells={cells}") == expected, cells


def test_a_long_strip_keeps_remoteness_past_255():
    answer = solver.query("winners-or-losers:cells=2000", "X" * 400 + "." * 1600 + " winners O")
    assert (answer.value, answer.remoteness) == ("loss", 800)
