"""4x4 Rubik's Magic, whole, against values that are known from elsewhere."""

import csv
import shutil
import subprocess
from pathlib import Path

import duckdb
import pytest

import solver

ROOT = Path(__file__).parents[2]
STANDARD = "rubiks-magic"

pytestmark = pytest.mark.full


def known(file, game=None):
    with (ROOT / "tests" / "data" / file).open() as lines:
        rows = list(csv.DictReader(lines, delimiter="\t"))
    return [row for row in rows if game in (None, row["game"])]


GAMES = [
    row["game"]
    for row in known("starts.tsv")
    if row["game"].startswith(STANDARD) and "rows" not in row["game"]
]


def each_game(file):
    """Runs a test on the table of each game that the file has rows for."""
    games = [
        pytest.param(game, marks=[pytest.mark.flagship] if game == STANDARD else [])
        for game in GAMES
        if known(file, game)
    ]
    return pytest.mark.parametrize("game", games)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("full-size")
    yield folder
    shutil.rmtree(folder)


def as_text(game, record, columns):
    return {"game": game} | {name: str(record[name]) for name in columns if name != "game"}


@each_game("starts.tsv")
def test_the_start_and_the_counts(game, folder):
    (row,) = known("starts.tsv", game)
    assert as_text(game, solver.solve(game, tables=folder).to_dict(), row) == row
    alone = solver.solve(game, table=False)
    assert (alone.value, str(alone.remoteness)) == (row["value"], row["remoteness"])


@each_game("magic_census.tsv")
def test_the_census(game, folder):
    rows = known("magic_census.tsv", game)
    census = solver.open_table(game, tables=folder).census
    found = [as_text(game, each.to_dict(), rows[0]) for each in census]
    assert sorted(found, key=str) == sorted(rows, key=str)


@each_game("magic_positions.tsv")
def test_positions_and_their_moves(game, folder):
    for row in known("magic_positions.tsv", game):
        answer = solver.query(game, row["position"], tables=folder).to_dict()
        moves = answer["moves"]
        counts = {"moves": len(moves), "best_moves": sum(move["best"] for move in moves)}
        assert as_text(game, answer | counts, row) == row


@pytest.mark.flagship
def test_only_the_corners_win(folder):
    moves = solver.query(STANDARD, tables=folder).to_dict()["moves"]
    winning = {move["move"] for move in moves if move["value"] == "win"}
    assert winning == {corner + face for corner in ("a1", "d1", "a4", "d4") for face in "UD"}


@pytest.mark.flagship
def test_a_search_agrees_with_sampled_rows(folder):
    assert solver.verify(STANDARD, search=True, tables=folder).searched > 500


@pytest.mark.flagship
def test_duckdb_reads_the_table_as_it_is(folder):
    table = solver.open_table(STANDARD, tables=folder).folder
    parts = duckdb.read_parquet(str(table / "*.parquet"))
    assert parts.count("*").fetchall() == [(1_017_979_213,)]
    assert parts.filter("key = 0").fetchall() == [(0, "win", 16)]
    assert sum(file.stat().st_size for file in table.iterdir()) <= 125_000_000


@pytest.mark.parametrize("board", ["rows=5,cols=3", "rows=2,cols=8,line=2"])
def test_values_follow_from_the_rules_on_boards_with_no_known_values(board, folder):
    game = f"{STANDARD}:{board}"
    solver.solve(game, tables=folder)
    assert solver.verify(game, tables=folder).checked > 0  # it raises on any fault


@pytest.mark.skipif(not shutil.which("cc"), reason="no C compiler")
@pytest.mark.parametrize("flags", [["-march=native"], []], ids=["native", "portable"])
def test_the_c_baseline_agrees(flags, tmp_path):
    source, program = ROOT / "benchmarks" / "magic_baseline.c", tmp_path / "baseline"
    subprocess.run(["cc", "-O3", "-fopenmp", *flags, source, "-o", program], check=True)
    for game in GAMES if flags else [STANDARD]:
        options = solver.load_game(game).options
        arguments = [str(int(options[name])) for name in ("line", "misere", "locked-only")]
        (row,) = known("starts.tsv", game)
        printed = subprocess.check_output([program, *arguments], text=True)
        assert printed.split() == [row["value"], row["remoteness"]]
