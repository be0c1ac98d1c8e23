import csv
import json

import duckdb
import pytest

import solver
from tests.analysis.own_games import Countdown, Rings


def test_json_is_a_summary_plus_the_census(run):
    printed = json.loads(run("stats", "tictactoe", "--json").stdout)
    assert printed.items() >= solver.solve("tictactoe").to_dict().items()
    assert printed["census"][0] == {"tier": 0, "value": "draw", "remoteness": 9, "positions": 1}
    assert sum(row["positions"] for row in printed["census"]) == 5478
    size = sum(f.stat().st_size for f in solver.open_table("tictactoe").folder.glob("*.parquet"))
    assert (printed["bytes"], printed["bits_per_position"]) == (size, 8 * size / 5478)


def test_csv_and_pandas_are_the_census(run):
    census = solver.stats("quox").census
    rows = list(csv.DictReader(run("stats", "quox", "--csv").stdout.splitlines()))
    assert rows == [{name: str(cell) for name, cell in row.to_dict().items()} for row in census]
    assert solver.stats("quox").to_pandas()["positions"].sum() == 512


@pytest.mark.parametrize(
    "game", ["tictactoe", "quox", "oddswins:cells=41", "diox", Countdown, Rings]
)
def test_the_longest_wins_are_the_longest_and_read_back(game):
    wins = solver.stats(game).longest_wins
    plies = [
        row.remoteness for row in solver.open_table(game) if row.value == "win" and row.remoteness
    ]
    assert [win.remoteness for win in wins] == sorted(plies, reverse=True)[:5]
    for win in wins:
        answer = solver.query(game, win.position)
        assert (answer.value, answer.remoteness) == ("win", win.remoteness)


def test_text_shows_what_has_no_value_or_remoteness_and_cuts_long_lists():
    assert "chance" in repr(solver.stats("diox"))
    assert "none     2    2" in repr(solver.stats(Rings))
    assert "Positions by tier (--csv has every row)" in repr(solver.stats("oddswins:cells=41"))


def test_a_users_text_stays_text_in_a_notebook():
    class Tagged(Countdown):
        def format(self, state):
            return f"<b>{state}"

        def parse(self, text):
            return int(text[3:])

    html = solver.stats(Tagged)._repr_html_()
    assert "&lt;b&gt;" in html and "<b>" not in html


def test_sql_counts_the_rows_of_each_value():
    parts = f"{solver.solve('tictactoe').table}/*.parquet"
    counts = duckdb.execute("select value, count(*) from read_parquet(?) group by 1", [parts])
    assert dict(counts.fetchall()) == {"win": 390, "loss": 224, "draw": 151}


@pytest.mark.parametrize("name", ["stats", "verify", "export", "compare"])
def test_the_callers_progress_can_stop_the_work(name):
    class Cancelled(Exception):
        pass

    class Impatient(solver.Progress):
        def update(self, stage, done, total):
            raise Cancelled

    solver.solve("tictactoe")
    with pytest.raises(Cancelled):
        getattr(solver, name)(*["tictactoe"] * (1 + (name == "compare")), progress=Impatient())
