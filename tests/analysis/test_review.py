import json
from pathlib import Path

import pytest

import solver

EXAMPLES = Path(__file__).parents[2] / "docs" / "examples"


def test_each_mistake_is_named_with_the_best_moves(run):
    printed = json.loads(run("review", "tictactoe", "b2 b1 b3", "a1", "--json").stdout)
    assert [list(move.values())[:5] for move in printed["moves"]] == [
        ["b2", "X", "draw", "draw", False],
        ["b1", "O", "draw", "loss", True],
        ["b3", "X", "win", "draw", True],
        ["a1", "O", "draw", "draw", False],
    ]
    assert printed["moves"][1]["best"] == ["a1", "c1", "a3", "c3"]
    text = run("review", "tictactoe", "b2 b1 a1 c1 c3").stdout
    assert "O lost the game with b1 at ply 2. The game is over" in text


def test_a_scored_game_compares_margins_and_follows_extra_turns():
    review = solver.review(f"{EXAMPLES}/dots_and_boxes.py:rows=1,cols=2", "b1 a2 b3 c2 d1")
    assert [move.player for move in review.moves] == list("XOXOO")
    first = review.moves[0]  # only the middle edge splits the two boxes evenly
    assert (first.before, first.after, first.mistake, first.best) == (0, -2, True, ["c2"])
    assert review.to_arrow().column("move").to_pylist() == ["b1", "a2", "b3", "c2", "d1"]


def test_chance_is_judged_within_the_throw():
    moves = solver.query("diox").moves
    for move in moves:
        (judged,) = solver.review("diox", [move.move]).moves
        leads = [float(m.chances.win - m.chances.loss) for m in moves if m.throw == move.throw]
        assert judged.before == max(leads)
        assert judged.after == float(move.chances.win - move.chances.loss)
        assert judged.mistake == (judged.after < judged.before)


@pytest.mark.parametrize(("record", "why"), [("b2 b2", "Cannot play move 2"), ("", "no moves")])
def test_a_bad_record_is_refused_before_any_solve(tables, record, why):
    with pytest.raises(solver.UsageError, match=why):
        solver.review("tictactoe", record)
    assert not list(tables.iterdir())
