import csv
import functools
import json
from pathlib import Path
from typing import ClassVar

import pytest

import solver
from games import LOSS, WIN, Game, Move, Step
from games.kit.scoring import ending_of
from games.text.position import legal_moves
from solver.analysis.metrics import measure
from solver.analysis.query import ask
from solver.runtime.job import Resources
from solver.runtime.machine import memory_in_use
from tests.tuned import tuned_table

ROOT = Path(__file__).parents[2]
EXPECTED = list(
    csv.DictReader((ROOT / "tests/data/metrics.tsv").read_text().splitlines(), delimiter="\t")
)
BOXES = f"{ROOT}/docs/examples/dots_and_boxes.py:rows=1,cols=2"


class Doubles(Game):
    """It has no tiers, yields one move twice, and gives an extra turn for taking two."""

    def start(self):
        return 9

    def moves(self, state):
        yield state - 1
        yield state - 1
        if state > 1:
            yield Step(state - 2, again=True)

    def ending(self, state):
        return None if state else LOSS


class TwoNames(Doubles):
    def named_moves(self, state):
        return [Move(f"m{n}", child) for n, child in enumerate(self.moves(state))]


class Trap(Game):
    """From 0: to 1, which leads back or on to the end at 2; or, if `trap`, round 3 for ever."""

    def __init__(self, trap=False):
        self.trap = trap

    def start(self):
        return 0

    def moves(self, state):
        yield from {0: [1, 3] if self.trap else [1], 1: [0, 2], 3: [3]}[state]

    def ending(self, state):
        return WIN if state == 2 else None


class Ladder(Game):
    """Climb a rung, or fall to the bottom. Whoever reaches the top wins."""

    def __init__(self, rungs=2):
        self.rungs = rungs

    def start(self):
        return 0

    def moves(self, state):
        yield 0
        yield state + 1

    def ending(self, state):
        return LOSS if state == self.rungs else None


class Duel(Game):
    """On a six, the player may shoot and win, or pass. Any other throw passes."""

    throws: ClassVar = {"six": 1, "other": 5}

    def start(self):
        return 0

    def moves_after(self, state, throw):
        yield 0
        if throw == 0:
            yield 1

    def ending(self, state):
        return LOSS if state else None


def by_recursion(game):
    table = solver.open_table(game)

    @functools.cache
    def visit(state, sign, lead):
        """Games; then wins, losses, plies, moves offered, moves risked and moves kept."""
        if (end := ending_of(game, state)) is not None:
            margin = lead + sign * (end.n if game.scored else end - 2)
            return 1, [margin > 0, margin < 0, 0, 0, 0, 0]
        games, sums, answer = 0, [0.0] * 6, ask(table.reader, table.position(state))
        values = {move.move: move.value for move in answer.moves}
        for move in (moves := legal_moves(game, state)):
            offered = sum(other.throw == move.throw for other in moves)
            odds = game.throws[move.throw] / sum(game.throws.values()) if game.throws else 1
            count, below = visit(
                move.state, sign if move.again else -sign, lead + sign * move.points
            )
            risked = answer.value in ("win", "draw")
            own = 0, 0, 1, offered, risked, risked and values[move.name] == answer.value
            sums = [s + odds / offered * (a + b) for s, a, b in zip(sums, own, below, strict=True)]
            games += count
        return games, sums

    games, (win, loss, plies, offered, risked, kept) = visit(game.start(), 1, 0)
    return games, [win, loss, plies, offered / plies, kept / risked]


def numbers(each):
    return [each.random.win, each.random.loss, each.mean_length, each.mean_moves, each.forgiveness]


@pytest.mark.parametrize(
    "row",
    [
        pytest.param(row, marks=pytest.mark.slow) if "cols=4" in row["game"] else row
        for row in EXPECTED
    ],
    ids=lambda row: row["game"],
)
def test_known_counts_odds_and_grundy_values(row):
    (found,) = solver.metrics(row["game"])
    assert (found.games, found.exact, found.error) == (int(row["games"]), True, 0)
    assert found.random.win == pytest.approx(float(row["random_win"]), abs=1e-11)
    assert found.random.loss == pytest.approx(float(row["random_loss"]), abs=1e-11)
    if row["grundy"]:
        assert solver.query(row["game"], grundy=True).grundy == int(row["grundy"])


@pytest.mark.slow
@pytest.mark.parametrize(
    "name",
    [
        "tictactoe:rows=2,cols=3,line=2,misere",
        pytest.param("winners-or-losers:cells=80", marks=pytest.mark.slow),
        Doubles,
        TwoNames,
        BOXES,
        pytest.param(f"{BOXES},misere", marks=pytest.mark.slow),
        pytest.param(f"{ROOT}/docs/examples/dice_kayles.py:pins=5", marks=pytest.mark.slow),
    ],
)
def test_every_move_and_playouts_agree_with_recursion(name):
    game = solver.load_game(name)
    games, expected = by_recursion(game)
    (exact,) = solver.metrics(game)
    assert exact.games == games and numbers(exact) == pytest.approx(expected, abs=1e-9)
    table = tuned_table(game, moves_followed=0, moves_in_playouts=100_000)
    sampled = measure(table, 1, Resources())
    assert (sampled.exact, sampled.games) == (False, None) and 0 < sampled.error < 0.04
    for index in 0, 1, 4:
        assert numbers(sampled)[index] == pytest.approx(expected[index], abs=1.7 * sampled.error)
    assert numbers(sampled)[2:4] == pytest.approx(expected[2:4], rel=0.03)
    assert sampled == measure(table, 1, Resources())


def test_loops_make_games_endless_and_a_trap_is_a_draw():
    free, trapped = solver.metrics(Trap, Trap(trap=True))
    assert free.exact and free.games is None and free.random.win == pytest.approx(1)
    assert free.mean_length == pytest.approx(4)  # two plies for each toss of a coin
    assert trapped.random.draw == pytest.approx(2 / 3) and trapped.mean_length is None


@pytest.mark.slow
def test_a_game_of_chance_that_loops():
    (exact,) = solver.metrics(Duel)
    # A ply ends the game with the chance 1/12, so the first player wins 1 / (2 - 1/12).
    expected = [12 / 23, 11 / 23, 12, 7 / 6]
    assert (exact.exact, exact.games) == (True, None)
    assert numbers(exact)[:4] == pytest.approx(expected)


class Notices(solver.Progress):
    def __init__(self):
        self.text = ""

    def notice(self, message):
        self.text += message


@pytest.mark.slow
def test_a_loop_that_is_too_hard_to_leave_is_given_up():
    table = tuned_table(Ladder(rungs=40), moves_followed=100_000, moves_in_playouts=0)
    found = measure(table, 0, Resources(progress=(notices := Notices())))
    assert "its loops" in notices.text
    assert (found.exact, found.mean_length, found.error) == (False, None, 1)


def test_too_little_memory_gives_playouts_and_then_a_refusal():
    solver.solve("tictactoe")
    cap, notices = memory_in_use() + (90 << 20), Notices()
    (found,) = solver.metrics("tictactoe", memory=cap, progress=notices)
    assert "by playouts" in notices.text and "--memory" in notices.text
    assert not found.exact and abs(found.random.win - 737 / 1260) < found.error < 0.005
    with pytest.raises(solver.ResourceError, match="Raise --memory"):
        solver.metrics("tictactoe", memory="10M")


@pytest.mark.parametrize("name", [game.name for game in solver.games()])
def test_a_built_in_game_yields_each_named_move_once(name):
    game = solver.load_game(name)
    state = game.start()
    for ply in range(40):
        if not (moves := [move.state for move in legal_moves(game, state)]):
            break
        assert sorted(moves) == sorted(game.moves(state))
        state = moves[ply * 7 % len(moves)]


def test_games_stand_side_by_side(run, tmp_path):
    names = "tictactoe", "winners-or-losers:cells=150"
    result = run("metrics", *names, "--json", "--plot", tmp_path / "a.svg")
    first, second = json.loads(result.stdout)
    assert first["random"]["win"] == pytest.approx(737 / 1260) and second["games"] > 1 << 64
    assert (tmp_path / "a.svg").stat().st_size and "255,168" in run("metrics", *names).stdout
    assert solver.metrics(*names).to_dict() == [first, second]
    frame = solver.metrics(*names)[1].to_pandas()
    assert (frame.games[0], frame.random_win[0]) == (second["games"], second["random"]["win"])
    assert solver.metrics(*names).to_arrow()["games"].to_pylist() == [
        "255168",
        str(second["games"]),
    ]
