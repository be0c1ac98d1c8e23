import io
import re

import pytest

import solver


def play(run, *words, typed=()):
    result = run("play", *words, input="".join(f"{line}\n" for line in typed))
    assert result.exit_code == 0
    return result.stdout


def replies(text):
    return re.findall(r"The table plays (\S+)\.", text)


def test_a_game_against_the_table_is_played_to_its_end(run):
    text = play(run, "tictactoe", "XX./OO./...", typed=["c1"])
    assert text.endswith(" 1 X X X\n 2 O O .\n 3 . . .\n\nX has won. You win!\n")


def test_the_table_takes_the_other_side_and_wins_if_it_can(run):
    text = play(run, "tictactoe", "XX./OO./...", "--side", "o")
    assert replies(text) == ["c1"]
    assert text.endswith("X has won. You lose.\n")


@pytest.mark.parametrize("seed", range(5))
def test_the_table_errs_at_the_rate_given(run, seed):
    words = "tictactoe", "XX./.O./...", "--seed", seed, "--mistakes"
    assert replies(play(run, *words, 0)) == ["c1"]
    assert replies(play(run, *words, 1))[0] in ("a2", "c2", "a3", "b3", "c3")


def test_a_hint_puts_the_best_move_first(run):
    text = play(run, "tictactoe", "XO./.X./...", "--side", "O", typed=["hint"])
    assert re.search(r"O to move loses in 4 plies\.\nc3 +loss in 4 +best\n", text)


def test_undo_takes_back_the_reply_too(run):
    text = play(run, "tictactoe", typed=["undo", "a1", "undo", "moves"])
    assert text.count("There is no move of yours to take back.") == 1
    assert "> a1 b1 c1 a2 b2 c2 a3 b3 c3\n" in text


def test_typos_are_forgiven(run):
    text = play(run, "tictactoe", "--side", "both", typed=["", "b22", "hnit", " B 2.", "b2", "q"])
    assert "'b22' is not a move here. Did you mean 'b2'?" in text
    assert "X to move draws in 9 plies" in text
    assert " 2 . X .\n" in text
    assert "'b2' is not a move here" in text


@pytest.mark.parametrize("game", ["quox", "tactox:rows=3,cols=3"])
def test_cells_may_be_set_apart_by_a_space(run, game):
    assert " 1 X X .\n" in play(run, game, "--side", "both", typed=["a1 b1"])


def test_columns_are_numbered_as_their_moves_are(run):
    text = play(run, "connect-four:cols=4,rows=3,line=3", "--side", "both", typed=["2"])
    assert "  1  2  3  4\n  .  .  .  .\n  .  .  .  .\n  .  X  .  .\n" in text


@pytest.mark.parametrize("seed", range(4))
def test_the_throw_decides_the_mark_and_undo_keeps_it(run, seed):
    text = play(run, "diox", "--seed", seed, typed=["b2", "undo", "moves"])
    throws = re.findall(r"The throw gives (.)", text)
    assert f" 2 . {throws[0]} .\n" in text
    assert throws[-1] == throws[0]
    assert set(re.findall(r"[abc][123]([XO])", text.rsplit("gives", 1)[1])) == {throws[0]}


def test_it_ends_cleanly_with_its_input(monkeypatch, capsys):
    monkeypatch.setattr("sys.stdin", io.StringIO("2\n"))
    solver.play("oddswins", seed=1)
    assert capsys.readouterr().out.endswith("> \n")


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["--side", "Z"], "The side is X, O or both"),
        (["--mistakes", "20"], "from 0 to 1"),
        (["--mistakes", "nan"], "from 0 to 1"),
        (["XXX/OOO/..."], "No game reaches"),
    ],
)
def test_a_wrong_call_is_refused(run, words, message):
    result = run("play", "tictactoe", *words)
    assert result.exit_code == 2
    assert message in result.stderr


def test_a_single_row_has_its_cells_named(run):
    assert "   a b c\n 1 . . .\n" in play(run, "tactox:rows=1,cols=3")


def test_no_solve_refuses_a_missing_table(run, tables):
    result = run("play", "quox", "--no-solve")
    assert (result.exit_code, list(tables.glob("*"))) == (1, [])
    assert "solvox solve quox" in result.stderr


def test_an_interruption_at_the_prompt_is_reported_as_one(run, monkeypatch):
    def interrupted(prompt):
        raise KeyboardInterrupt

    monkeypatch.setattr("builtins.input", interrupted)
    assert run("play", "quox").exit_code == 130
