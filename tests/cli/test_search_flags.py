"""--search, --seconds, and Connect Four records."""

import csv
import io
import json
import signal

import pytest

import solver
from docs.examples.kalah import Kalah
from games import WIN
from games.kit.errors import PositionError, TableError, UsageError
from solver.analysis.verify import check_by_search
from solver.runtime.progress import QUIET
from tests.analysis.forging import forge

SMALL = "connect-four:cols=4,rows=4"


def test_a_draw_is_not_called_endless(run, tables):
    done = run("query", "tictactoe", "--moves", "b2", "--search", "--line")
    assert "O to move draws." in done.stdout
    assert "8. " in done.stdout
    assert "endless" not in done.stdout
    assert "for ever" not in done.stdout
    answer = json.loads(run("query", "tictactoe", "--moves", "b2", "--search", "--json").stdout)
    assert answer.keys() == {"game", "position", "to_move", "value", "remoteness", "moves"}
    outcomes = [(move["value"], move["remoteness"], move["best"]) for move in answer["moves"]]
    assert outcomes == [("draw", None, True)] * 4 + [("loss", 6, False)] * 4
    assert not list(tables.iterdir())


def test_a_batch_goes_on_past_bad_rows(run):
    rows = ["XO./.X./...", "nonsense", "XXX/OO./O..", "XXX/OO./...", "XO./.X./..."]
    searched, stored = (
        run("query", "tictactoe", "--batch", "-", *flags, input="\n".join(rows))
        for flags in (["--search", "--threads", 2], [])
    )
    assert (searched.exit_code, searched.stdout) == (1, stored.stdout)


def test_the_value_alone(run):
    words = "query", "tictactoe", "XO./.X./...", "--search", "--value-only"
    assert run(*words).stdout.endswith("O to move loses.\n")
    answer = json.loads(run(*words, "--json").stdout)
    assert (answer["value"], answer["remoteness"], answer["moves"]) == ("loss", None, [])
    (row,) = csv.DictReader(io.StringIO(run(*words, "--csv").stdout))
    assert (row["to_move"], row["value"], row["remoteness"]) == ("O", "loss", "")
    rows = ["XO./.X./...", "XXX/OO./...", "XX./OO./..."]
    batch = solver.query_batch("tictactoe", rows, search=True, value_only=True)
    found = [(each.value, each.remoteness) for each in batch]
    assert found == [("loss", None), ("loss", 0), ("win", None)]


@pytest.mark.slow
def test_the_value_alone_is_an_exact_margin_and_counts_the_lead():
    game = Kalah(pits=2, seeds=2)
    for move in solver.query(game).moves:
        stored = solver.query(game, moves=move.move)
        found = solver.query(game, moves=move.move, search=True, value_only=True)
        assert found.to_dict() == stored.to_dict() | {"moves": []}


def test_a_position_that_play_plainly_never_reaches():
    with pytest.raises(PositionError, match="No game reaches"):
        solver.query("blox", "XX../..../..../O.O.", search=True)


@pytest.mark.parametrize(
    "command",
    [
        "query connect-four --search",
        "solve connect-four --value-only",
        "sweep connect-four:cols=7 rows=1,6 --value-only",
        "solve diox:rows=4,cols=5 --value-only",
    ],
)
@pytest.mark.slow
def test_seconds(run, command):
    done = run(*command.split(), "--seconds", 0.2)
    assert (done.exit_code, done.stdout) == (1, "")
    assert "Gave up after 0.2 seconds (--seconds). It had proved" in done.stderr


@pytest.mark.slow
def test_a_batch_that_runs_out_of_time_keeps_its_answers(run):
    flags = "--search", "--seconds", 0.2
    done = run("query", "connect-four", "--batch", "-", *flags, input="1212121\n4\n")
    over, hard = csv.DictReader(io.StringIO(done.stdout))
    assert (done.exit_code, over["value"], over["error"], hard["value"]) == (1, "loss", "", "")
    assert hard["error"].startswith("Gave up after")


@pytest.mark.parametrize(
    ("command", "complaint"),
    [
        ("query tictactoe --seconds 1", "Add --search"),
        ("query tictactoe --batch - --threads 1", "Add --search"),
        ("query tictactoe --value-only", "Add --search"),
        ("query tictactoe --batch - --value-only", "Add --search"),
        ("query tictactoe --search --value-only --line", "cannot go with"),
        ("query tictactoe --search --from-here", "cannot go with"),
        ("query tictactoe --search --seconds 0", "above 0"),
        ("query tictactoe --search --seconds nan", "above 0"),
        ("solve tictactoe --seconds 1", "--value-only"),
        ("sweep oddswins cells=1..3 --seconds 1", "--value-only"),
        ("verify diox:rows=2,cols=3 --search", "game of chance"),
    ],
)
def test_wrong_calls(run, command, complaint):
    done = run(*command.split(), input="")
    assert done.exit_code == 2
    assert complaint in done.stderr


@pytest.mark.slow
def test_ctrl_c():
    class Pressing(solver.Progress):
        def update(self, stage, done, total):
            if done > 1000:
                signal.raise_signal(signal.SIGINT)

    with pytest.raises(KeyboardInterrupt):
        solver.query("connect-four", search=True, progress=Pressing())


@pytest.mark.parametrize("text", ["2233", "2233 0", "2233 -3", "2233\t+2", "2233 5"])
def test_a_record_is_a_position_or_moves(run, text):
    expected = run("query", SMALL, "--moves", "2 2 3 3").stdout
    assert "draws in 12" in expected
    done = run("query", SMALL, text)
    assert (done.stdout, done.stderr) == (expected, "")
    done = run("query", SMALL, "--moves", text)
    assert (done.stdout, done.stderr) == (expected, "")


@pytest.mark.parametrize(
    ("text", "complaint"),
    [
        ("11111", "move 5: column 1 is full"),
        ("125", "column 5 is not on the board"),
        ("12121212", "over before move 8"),
        ("2 2", "run together as in 4453"),
        ("22 33", "run together as in 4453"),
    ],
)
def test_bad_records(text, complaint):
    with pytest.raises(PositionError, match=complaint):
        solver.query(SMALL, text)


def test_other_games_read_no_run_of_moves():
    with pytest.raises(UsageError, match="Cannot play move 1"):
        solver.query("oddswins:cells=7", moves="12")


def test_verify(run):
    assert json.loads(run("verify", "tictactoe", "--search", "--json").stdout)["searched"] == 765
    assert "searched" not in json.loads(run("verify", "tictactoe", "--json").stdout)


def test_a_search_finds_a_wrong_row(tables):
    def lengthen(rows):
        next(row for row in rows.values() if row == [WIN, 3])[1] = 5

    forge("tictactoe", lengthen)
    with pytest.raises(TableError, match="as win in 5, but a search finds win in 3"):
        check_by_search(solver.open_table("tictactoe").reader, 0, QUIET)
