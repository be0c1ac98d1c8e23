import json

import pytest

import solver
from games import DRAW, LOSS, FillingGame, Game, Grid, PlacingGame, Quixo, Step, TicTacToe
from solver.values.grundy_fold import GrundyFold


class Kayles(FillingGame):
    def __init__(self, pins=9):
        self.grid = Grid(1, pins, layers=1)
        self.masks = [1 << n for n in range(pins)] + [3 << n for n in range(pins - 1)]


class Nim(Game):
    """Two heaps, and no tiers."""

    impartial = True

    def __init__(self, flaw=""):
        self.flaw = flaw

    def start(self):
        return 5 << 4 | 14

    def moves(self, state):
        for taken in range(1, (state & 15) + 1):
            yield Step(state - taken, again=self.flaw == "again")
        for taken in range(1, (state >> 4) + 1):
            yield state - (taken << 4)
        if self.flaw == "loop" and state == 1:
            yield 2

    def ending(self, state):
        return None if state else DRAW if self.flaw == "draw" else LOSS


class TieredNim(Nim):
    impartial = True

    def tier(self, state):
        return 100 - (state & 15) - (state >> 4) * (self.flaw != "flat")


def test_kayles_has_its_published_values():
    sweep = solver.sweep(Kayles, "pins=1..12", grundy=True)
    assert [each.grundy for each in sweep] == [1, 2, 3, 1, 4, 3, 2, 1, 4, 2, 6, 4]


@pytest.mark.parametrize("game", [Nim(), TieredNim(), TieredNim("flat")])
def test_nim_is_the_sum_of_its_heaps_whatever_its_tiers(game):
    answer = solver.query(game, grundy=True)
    assert answer.grundy == 5 ^ 14 and len(answer.moves) == 19
    for move in answer.moves:
        state = int(move.position.split()[0])
        assert move.grundy == state >> 4 ^ state & 15 and (move.value == "win") == (not move.grundy)
    assert solver.query(game, "0", grundy=True).grundy == 0


@pytest.mark.parametrize("game", [Nim(), TieredNim()])
@pytest.mark.parametrize("from_here", [False, True])
def test_a_batch_has_grundy_values(game, from_here):
    states = [3 << 4 | 9, 0, 5 << 4 | 14, 3 << 4 | 9]
    texts = ["nonsense", *map(str, states)]
    bad, *answers = solver.query_batch(game, texts, grundy=True, from_here=from_here)
    assert bad.error and bad.grundy is None
    assert [each.grundy for each in answers] == [state >> 4 ^ state & 15 for state in states]


def test_a_tier_with_moves_inside_it_must_fit_in_memory(monkeypatch):
    monkeypatch.setattr(GrundyFold, "outcome_bytes", 1 << 50)
    with pytest.raises(solver.ResourceError, match="must fit in memory"):
        solver.query(Nim(), grundy=True)
    assert solver.query(TieredNim(), grundy=True).grundy == 5 ^ 14


def test_a_batch_prints_them_in_a_column(run):
    words = "query", "quox:rows=1,cols=3", "--batch", "-", "--grundy"
    result = run(*words, "--memory", "9G", input="...\nX..\nXXX\n")
    assert result.stdout.splitlines() == [
        "position,value,remoteness,grundy,error",
        *("... X,win,1,3,", "X.. X,win,1,2,", "XXX X,loss,0,0,"),
    ]
    assert "cannot go with --search" in run(*words, "--search", input="...").stderr
    assert "impartial" in run("query", "tictactoe", *words[2:], input=".../.../...").stderr


def test_a_sweep_points_out_the_period(run):
    result = run("sweep", "winners-or-losers:mode=winners", "cells=1..12", "--grundy", "--json")
    assert [each["grundy"] for each in json.loads(result.stdout)] == [1, 2, 3, 0] * 3
    assert "Grundy values repeat with period 4 from cells=1 to 12: 1 2 3 0." in result.stderr
    assert "grundy" not in solver.query("winners-or-losers:mode=winners").to_dict()


@pytest.mark.parametrize(
    ("game", "reason"),
    [
        ("tictactoe", "not declared impartial"),
        ("winners-or-losers", "not declared impartial"),
        ("diox", "chance"),
        (Nim("loop"), "can loop"),
        *((kind("draw"), "in a draw") for kind in (Nim, TieredNim)),
        *((kind("again"), "extra turn") for kind in (Nim, TieredNim)),
    ],
)
def test_other_games_are_refused_with_the_reason(game, reason):
    with pytest.raises(solver.UsageError, match=reason):
        solver.query(game, grundy=True)


class OwnMarks(TicTacToe):
    impartial = True


class OwnTiles(Quixo):
    impartial = True


@pytest.mark.parametrize("game", [OwnMarks(), OwnTiles(3)])
def test_check_catches_a_false_claim_to_be_impartial(game):
    with pytest.raises(solver.RulesError, match="impartial = True"):
        solver.check(game, playouts=30)


class Heap(Game):
    """Take 1 or 2, with the turn in the state. At a heap of `odd_one`, O may take 3 too."""

    impartial = True

    def __init__(self, size=9, odd_one=0):
        self.size, self.odd_one = size, odd_one

    def start(self):
        return self.size << 1

    def mover(self, state):
        return "XO"[state & 1]

    def moves(self, state):
        takes = (1, 2, 3) if state == self.odd_one << 1 | 1 else (1, 2)
        return [(state ^ 1) - 2 * take for take in takes if take <= state >> 1]

    def ending(self, state):
        return None if state >> 1 else LOSS

    def format(self, state):
        return f"{state >> 1} {self.mover(state)}"

    def parse(self, text):
        size, mover = text.split()
        return int(size) << 1 | (mover == "O")


class Domineering(PlacingGame):
    """X plays down and O across. The board tells whose turn it is, so no position has a twin."""

    impartial = True
    grid = Grid(2, 2)

    def mover(self, state):
        return "XO"[state.bit_count() // 2 % 2]

    def moves(self, state):
        masks = (0b0101, 0b1010) if self.mover(state) == "X" else (0b0011, 0b1100)
        return [state | mask for mask in masks if not state & mask]

    def ending(self, state):
        return None if self.moves(state) else LOSS

    def parse(self, text):
        return sum(self.grid.read(text))


def test_a_true_claim_with_the_turn_in_the_state_gives_values():
    assert [each.grundy for each in solver.sweep(Heap, "size=3..5", grundy=True)] == [0, 1, 2]


@pytest.mark.slow
@pytest.mark.parametrize("game", [Heap(9, 5), Heap(9, 9), Heap(4000, 1234), Domineering()])
def test_grundy_values_never_rest_on_a_false_claim(game):
    """Play never gives O the heap of 9, but play beside another game would."""
    with pytest.raises(solver.RulesError, match="impartial = True"):
        solver.query(game, grundy=True)
