"""`solvox query`, with the inputs that other solvers got wrong."""

import json

import pytest

import solver
from games.kit.errors import UsageError


@pytest.fixture
def ask(run):
    def ask(*arguments):
        result = run("query", *arguments, "--json")
        assert result.exit_code == 0, result.stderr
        return json.loads(result.stdout)

    return ask


def best(answer):
    return [move["move"] for move in answer["moves"] if move["best"]]


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["XXX/XX./..."], "counts of marks are impossible"),
        (["XXX/OOO/..."], "No game reaches this position"),
        (["XXX/OOO/...", "--from-here"], "No game reaches this position"),
        (["X../.../.."], "8 cells given, 9 expected"),
        ([""], "0 cells given"),
        (["X" * 70_000], "limit"),
        (["--moves", "b2 b2"], "move 2, 'b2'"),
        (["--moves", "b2 b2"], "a1 b1 c1 a2 c2 a3 b3 c3"),
        (["XXX/OO./...", "--moves", "c2"], "The game is over"),
        (["--from-here", "--no-solve"], "cannot go with"),
        (["--json", "--csv"], "cannot go with"),
        (["X../.../...", "--batch", "-"], "cannot go with"),
        (["--jsno"], "--json"),
    ],
)
def test_a_wrong_call_is_refused(run, arguments, words):
    result = run("query", "tictactoe", *arguments)
    assert (result.exit_code, result.stdout) == (2, "")
    assert words in result.stderr


@pytest.mark.parametrize(
    ("game", "position", "mover", "value", "remoteness"),
    [
        ("tictactoe", ".../.../...", "X", "draw", 9),
        ("tictactoe", "XXX/OO./...", "O", "loss", 0),
        ("oddswins", "XX........OOO X", "X", "loss", 5),
        ("oddswins", "XX........OOO O", "O", "win", 4),
        pytest.param(
            *("tictactoe:rows=4,cols=4", "O.../O..X/..X./.X..", "O", "loss", 0),
            marks=pytest.mark.full,
        ),
    ],
)
def test_known_positions(ask, game, position, mover, value, remoteness):
    answer = ask(game, position)
    assert list(answer.values())[:5] == [game, position, mover, value, remoteness]
    assert list(answer) == ["game", "position", "to_move", "value", "remoteness", "moves"]
    assert bool(answer["moves"]) == bool(remoteness)


def test_a_short_diagonal_is_a_line(run):
    result = run("query", "tictactoe:rows=4,cols=4", "O.../O..X/..X./.X..", "--from-here")
    assert "X has won" in result.stdout


def test_a_move_s_value_is_for_its_player_and_counts_it(ask):
    answer = ask("tictactoe", "XX./.O./...")
    first = {"move": "c1", "position": "XXO/.O./...", "value": "draw", "remoteness": 6}
    assert answer["moves"][0] == first | {"best": True}
    others = [(m["value"], m["remoteness"], m["best"]) for m in answer["moves"][1:]]
    assert others == [("loss", 2, False)] * 5


def test_the_best_move_of_a_lost_position_is_the_longest_defence(ask, run):
    assert best(ask("tictactoe", "XO./.X./...")) == ["c3"]
    assert "O to move loses in 4 plies" in run("query", "tictactoe", "XO./.X./...").stdout


@pytest.mark.parametrize(
    "words",
    [
        ["-X-/---/--O"],
        ["-x------o"],
        ["--", "-X-|---|--0"],
        ["-x-", "---", "--o"],
        ["_x_\n...\n..o"],
    ],
)
def test_a_board_may_begin_with_a_dash_and_need_no_quotes(run, words):
    result = run("query", "tictactoe", "--json", *words)
    assert json.loads(result.stdout)["position"] == ".X./.../..O"


def test_moves_are_played_from_the_position(ask):
    assert ask("tictactoe", "X../.../...", "--moves", "B1, b2")["position"] == "XO./.X./..."
    assert ask("quox", "--moves", "c1+a1")["position"] == "X.X/.../... O"


@pytest.mark.parametrize("game", ["tictactoe", "misox", "quox", "winners-or-losers", "oddswins"])
def test_a_best_line_is_as_long_as_the_remoteness_and_ends_the_game(ask, game):
    answer = ask(game, "--line")
    end = ask(game, "--moves", " ".join(answer["line"]))
    assert len(answer["line"]) == answer["remoteness"]
    assert (end["remoteness"], end["position"]) == (0, answer["line_positions"][-1])


def test_a_line_is_drawn_board_by_board(run):
    assert run("query", "tictactoe", "XO./.X./...", "--line").stdout.count("a b c") == 5


def test_endless_play_has_a_line_that_stops(ask, run):
    answer = ask("docs/examples/pong_hau_ki.py", "--line")
    assert (answer["value"], answer["remoteness"]) == ("draw", None)
    assert answer["line_positions"][-1] in [answer["position"], *answer["line_positions"][:-1]]
    assert best(answer) == [move["move"] for move in answer["moves"] if move["value"] == "draw"]


def test_chances_are_exact_in_text_and_floats_in_json(ask, run):
    assert "win 177/256, draw 9/256, loss 35/128" in run("query", "diox").stdout
    answer = ask("diox", "--line")
    assert (answer["value"], answer["remoteness"]) == (None, None)
    assert answer["chances"] == {"win": 177 / 256, "draw": 9 / 256, "loss": 35 / 128}
    assert ask("diox", answer["line_positions"][-1])["remoteness"] == 0


def test_the_best_moves_of_each_throw_give_the_position_s_chances():
    answer = solver.query("diox", "XO./.X./...")
    chosen = {move.throw: move.chances for move in answer.moves if move.best}
    assert [move.move for move in answer.moves if move.best] == ["c3X", "c3O"]
    assert (chosen["X"].win + chosen["O"].win) / 2 == answer.chances.win


@pytest.mark.parametrize(("game", "moves"), [("tictactoe", "c3 b3"), ("diox", "a1X b2O c3O")])
def test_from_here_agrees_with_the_table_and_stores_nothing(
    ask, tmp_path, monkeypatch, game, moves
):
    expected = ask(game, "--moves", moves, "--line")
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))
    flags = "--moves", moves, "--line", "--from-here", "--tables", tmp_path / "tables"
    assert ask(game, *flags) == expected
    assert list(tmp_path.iterdir()) == []


def test_a_missing_table_is_solved_with_a_notice_unless_forbidden(run, tables):
    refused = run("query", "quox", "--no-solve")
    assert refused.exit_code == 1 and "solvox solve quox" in refused.stderr
    assert run("query", "quox", "nonsense").exit_code == 2
    assert list(tables.iterdir()) == []
    assert "Solving it now" in run("query", "quox").stderr
    assert run("query", "quox", "--no-solve").stderr == ""


def test_moves_as_csv(run):
    lines = run("query", "tictactoe", "XX./.O./...", "--csv").stdout.splitlines()
    assert lines[:2] == ["move,position,value,remoteness,best", "c1,XXO/.O./...,draw,6,true"]


@pytest.mark.parametrize(
    ("operation", "setting"),
    [
        (solver.query, {"moves": 1}),
        (solver.solve, {"threads": "2"}),
        (solver.solve, {"threads": 1.5}),
        (solver.export, {"limit": "3"}),
        (solver.check, {"playouts": None}),
    ],
)
def test_python_refuses_a_setting_of_the_wrong_type(operation, setting):
    with pytest.raises(UsageError, match=r", not (int|str|float|NoneType)\."):
        operation("oddswins", **setting)


def test_a_run_is_named_from_either_end_but_a_push_is_not(run):
    assert run("query", "tactox", "--moves", "c1-a1").stdout.startswith("   a b c d\n 1 X X X .")
    assert run("query", "quixo:side=3", "--moves", "b1-a1").exit_code == 0
    assert run("query", "quixo:side=3", "--moves", "a1-b1").exit_code == 2
