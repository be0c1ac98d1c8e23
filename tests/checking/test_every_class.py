"""A symmetry that fails at one position, which playouts miss, is found by a solve and by verify."""

import random
import re
from typing import ClassVar

import numpy as np
import pytest

import solver
from games import LOSS, WIN, Game, Grid, bits
from games.diox import Diox
from games.kit.errors import RulesError, TableError
from games.tictactoe import TicTacToe
from solver.model.rows import Piece, Rows
from solver.rules.checking import quick_check, solved
from solver.rules.checking.classes import ClassChecker
from solver.runtime.progress import Progress
from solver.runtime.workers import Workers

PINS = 12
ODD, ITS_KEY = 0b110100101001, 0b100101001011  # mirror images


class Skittles(Game):
    """Knock down one pin."""

    def __init__(self):
        self.row = Grid(1, PINS, layers=1)

    def start(self):
        return self.row.full

    def moves(self, state):
        for pin in bits(state):
            yield state - pin

    def ending(self, state):
        return None if state else LOSS

    def tier(self, state):
        return 2 * (PINS - state.bit_count())

    def symmetries(self, state):
        yield self.row.turn(state, 1)


class OddEnding(Skittles):
    def ending(self, state):
        return WIN if state == ODD else Skittles.ending(self, state)


class OddTier(Skittles):
    def tier(self, state):
        return Skittles.tier(self, state) + (state == ODD)


class OddMove(Skittles):
    def moves(self, state):
        yield from Skittles.moves(self, state)
        if state == ODD:
            yield 0


class OddSize(Skittles):
    def class_size(self, state):
        return 1 if state in (ITS_KEY, self.row.turn(state, 1)) else 2


class LostClass(Skittles):
    """A whole class gets another's key, so neither of its members is an image of any row."""

    def canonical(self, state):
        return 63 if state in (ODD, ITS_KEY) else min(state, self.row.turn(state, 1))


class OneWay(Skittles):
    def symmetries(self, state):
        if state != ITS_KEY:
            yield self.row.turn(state, 1)


class HalfReached(Skittles):
    """The values are right, but a position that no game reaches would be counted."""

    def moves(self, state):
        for child in Skittles.moves(self, state):
            if state != self.row.full or child & 1:
                yield child


FAULTS = {
    OddEnding: r"ending\(\) gives",
    OddTier: r"tier\(\) gives",
    OddMove: r"a move that moves\(\) yields",
    OddSize: r"class_size\(\) returned 1",
    LostClass: r"canonical\(\) returned 63",
    OneWay: "symmetries are incomplete",
}


class Notices(Progress):
    def __init__(self):
        self.said = []

    def notice(self, message):
        self.said.append(message)


@pytest.fixture
def no_playouts(monkeypatch):
    """As if the check before a solve had missed the position."""
    monkeypatch.setattr("solver.pipeline.running.quick_check", lambda game: None)


def solve_unchecked(game):
    """Stores a table whose symmetries no one has checked."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("solver.engines.finding.has_unproved_symmetry", lambda game: False)
        solver.solve(game)


def keys_of(game):
    return np.unique([game.canonical(state) for state in range(1 << PINS)])


def shows_the_class(error):
    return {int(n) for n in re.findall(r"position: state (\d+)", str(error))} & {ODD, ITS_KEY}


@pytest.mark.parametrize("kind", FAULTS)
def test_a_solve_refuses_and_verify_blames_the_rules(tables, no_playouts, kind):
    with pytest.raises(RulesError, match=FAULTS[kind]) as refusal:
        solver.solve(kind)
    assert shows_the_class(refusal.value) and not list(tables.iterdir())
    solve_unchecked(kind)
    with pytest.raises(TableError, match=FAULTS[kind]) as verdict:
        solver.verify(kind, all=True)
    assert isinstance(verdict.value, RulesError) and shows_the_class(verdict.value)
    assert "are at fault" in str(verdict.value) and "--force" not in str(verdict.value)


def test_solves_that_store_nothing_refuse_too(tables):
    assert quick_check(OddEnding()) is None
    with pytest.raises(RulesError, match=f"state {ODD}"):
        solver.solve(OddEnding, table=False)
    with pytest.raises(RulesError, match=f"state {ODD}"):
        solver.query(OddEnding, str(ODD | 2), from_here=True)


def test_every_image_must_be_reached():
    with pytest.raises(RulesError, match=r"one that moves\(\) does not yield"):
        ClassChecker(HalfReached(), compiled=False).check(keys_of(Skittles()))


def test_compiled_rules_find_the_same():
    game = LostClass()
    with pytest.raises(RulesError, match=FAULTS[LostClass]):
        ClassChecker(game, compiled=True).check(keys_of(game))


def test_a_move_that_is_yielded_twice_is_no_fault(tables):
    class Repeats(Skittles):
        def moves(self, state):
            yield from Skittles.moves(self, state)
            yield state & state - 1

    assert solver.solve(Repeats).positions == 1 << PINS


def test_a_class_with_more_moves_than_a_batch_holds():
    class Wide(Game):
        def moves(self, state):
            return range(4, 50_004 + (state == 3))

        def ending(self, state):
            return LOSS if state >= 4 else None

        def symmetries(self, state):
            return range(4) if state < 4 else []

    with pytest.raises(RulesError, match="after the move: state 50004"):
        ClassChecker(Wide(), compiled=False).check(np.array([0]))


def test_a_symmetry_may_swap_throws_but_not_regroup_them():
    class Regrouped(Game):
        """Each move is as likely from 1 as from 2, but they are offered in other pairs."""

        throws: ClassVar = {"heads": 1, "tails": 1}

        def moves_after(self, state, throw):
            return {1: [(3, 4), (5, 6)], 2: [(3, 5), (4, 6)]}[state][throw]

        def ending(self, state):
            return None if state < 3 else LOSS if state < 5 else WIN

        def symmetries(self, state):
            return (1, 2) if state < 3 else ()

    ClassChecker(Diox(), compiled=False).check(np.array([0, 1, 2, 16]))
    with pytest.raises(RulesError, match="shares the moves among the throws"):
        ClassChecker(Regrouped(), compiled=False).check(np.array([1]))


class Graph(Game):
    """Random moves among 12 states, in which 2n and 2n + 1 are meant to be twins."""

    def build(self, dice):
        self.leads_to = []
        for _ in range(6):
            children = dice.sample(range(12), dice.randrange(3))
            self.leads_to += [children, [child ^ 1 for child in children]]
        self.twin = [state ^ 1 for state in range(12)]
        if dice.random() < 0.5:
            self.leads_to[dice.randrange(12)] = dice.sample(range(12), dice.randrange(3))
        else:
            self.twin[dice.randrange(12)] = dice.randrange(12)
        return self

    def moves(self, state):
        return self.leads_to[state]

    def ending(self, state):
        return None if self.leads_to[state] else LOSS

    def symmetries(self, state):
        yield self.twin[state]

    def reached(self, states, reduce):
        found = set(states)
        for _ in range(12):
            found |= {reduce(child) for state in found for child in self.moves(state)}
        return found

    def winner_within(self, plies, state, reduce):
        if not self.moves(state):
            return -1
        children = map(reduce, self.moves(state)) if plies else []
        return max((-self.winner_within(plies - 1, each, reduce) for each in children), default=0)


def test_a_pass_means_that_the_reduced_game_is_the_whole_one():
    passes = 0
    for seed in range(300):
        game = Graph().build(random.Random(seed))
        keys = game.reached([game.canonical(0)], game.canonical)
        try:
            ClassChecker(game, compiled=False).check(np.array(sorted(keys)))
        except RulesError as error:
            assert "plain Python" not in str(error)  # the batch and its explanation agree
            continue
        passes += 1
        root = game.canonical(0)
        whole = game.reached([root, game.twin[root]], int)
        assert whole == keys | {game.twin[key] for key in keys}
        for state in whole:
            for plies in range(7):
                reduced = game.winner_within(plies, game.canonical(state), game.canonical)
                assert reduced == game.winner_within(plies, state, int)
    assert 50 < passes < 250


@pytest.mark.parametrize(("spare", "said"), [(0, []), (-1, ["sampled, at 130 of 2,080 rows"])])
def test_too_many_rows_are_sampled_with_a_notice(spare, said):
    game, notices = Skittles(), Notices()
    keys = keys_of(game)
    wave = [Piece(0, len(keys), lambda: iter([Rows(0, keys, keys, keys)]))]
    with Workers(1) as workers:
        limits = {"most_rows": len(keys) + spare, "sample_rows": 130}
        assert [*solved.checked_waves(game, [wave], workers, notices, **limits)] == [wave]
    assert re.findall("sampled, at .* rows", "".join(notices.said)) == said


def test_a_built_in_game_pays_nothing_but_its_subclass_is_checked(tables):
    class Stages(Progress):
        def update(self, stage, done, total):
            seen.add(stage)

    for game, is_checked in (TicTacToe, False), (type("Mine", (TicTacToe,), {}), True):
        seen = set()
        solver.solve(game, progress=Stages())
        assert ("Checking symmetries" in seen) == is_checked
        assert ("Every symmetry holds" in repr(solver.verify(game))) == is_checked
    assert "Every symmetry holds" in repr(solver.verify(TicTacToe, all=True))
