"""Games of chance that loop, or are too long for exact chances, against naive solvers."""

import json
import math
import random
from dataclasses import replace
from fractions import Fraction
from typing import ClassVar

import pytest

import solver
from games import DRAW, LOSS, WIN, Fields, Game, Step
from games.kit.errors import ResourceError
from solver.tables.manifest import write_manifest
from tests.analysis.forging import forge
from tests.reference import with_loops, with_steps
from tests.values.test_random_steps import WithTurnsAndDie


class Listed(Game):
    """Each state has an ending, or a list of moves for each throw."""

    throws: ClassVar = {"one": 1, "two": 1}
    nodes: ClassVar = []

    def start(self):
        return 0

    def ending(self, state):
        return None if isinstance(self.nodes[state], list) else self.nodes[state]

    def moves_after(self, state, throw):
        return self.nodes[state][throw]


def listed(*nodes, weights=(1, 1)):
    throws = dict(zip("abc", weights, strict=False))
    return type("Listed", (Listed,), {"nodes": list(nodes), "throws": throws})()


def again(state):
    return Step(state, again=True)


def tangle(seed):
    """Few moves and few endings, so that players can often keep play in a loop."""
    rng = random.Random(seed)
    size, weights = rng.randint(5, 16), rng.choice([(1, 1), (1, 3), (2, 3, 2), (1000, 701)])

    def moves(state):
        near = (rng.randint(max(0, state - 3), min(state + 4, size + 3)) for _ in range(9))
        return [Step(next(near), again=rng.random() < 0.4) for _ in range(rng.choice([1, 1, 2, 3]))]

    def node(state):
        if rng.random() < 0.4:  # the throw makes no difference
            return [moves(state)] * len(weights)
        return [moves(state) for _ in weights]

    endings = rng.choices([WIN, LOSS, LOSS, DRAW], k=4)
    return listed(*map(node, range(size)), *endings, weights=weights)


def assert_solved(game, leads, has_unproved_ties=False):
    table, draws = solver.open_table(game), with_loops.draws(game, leads)
    found = table.probe(list(leads))
    for state, value, (win, draw, loss) in zip(leads, found.value, found.chances, strict=True):
        assert table.probe(state).chances.win_less_loss == pytest.approx(leads[state], abs=1e-9)
        if not (has_unproved_ties and math.isnan(draw)):
            assert win - loss == pytest.approx(leads[state], abs=1e-9)
            assert draw == pytest.approx(draws[state], abs=1e-9)
        certain = {"win": leads[state], "loss": -leads[state], "draw": draws[state]}
        assert value == next((k for k, chance in certain.items() if chance > 1 - 1e-13), None)
    assert solver.verify(game).seed is None


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(40))
def test_random_tangles(seed):
    game = tangle(seed)
    # In one, a loop ties with its way out at exactly 0, which bounds cannot show.
    assert_solved(game, with_loops.by_strategy_iteration(game), has_unproved_ties=seed == 10)
    assert solver.query(game, line=True).chances == solver.solve(game).chances


class Ur(Game):
    """The Royal Game of Ur on a short track. Squares 1 to 4 are shared, and 3 is a rosette."""

    throws: ClassVar = {"0": 1, "1": 2, "2": 1}
    fields = Fields(mine=[6, 6], theirs=[6, 6])  # 0 waits to enter, and 6 is home

    def start(self):
        return 0

    def ending(self, state):
        return LOSS if self.fields.unpack(state).theirs == [6, 6] else None

    def moves_after(self, state, throw):
        mine, theirs = self.fields.unpack(state)
        moves = []
        for piece in range(2 if throw else 0):
            to = mine[piece] + throw
            if to == 6 or (to < 6 and to not in mine and not (to == 3 and to in theirs)):
                own = sorted([to, mine[1 - piece]])
                other = sorted(0 if square == to <= 4 else square for square in theirs)
                sides = (own, other) if to == 3 else (other, own)
                moves.append(Step(self.fields.pack(*sides), again=to == 3))
        return moves or [self.fields.pack(theirs, mine)]


@pytest.mark.slow
@pytest.mark.parametrize("misere", [False, True])
def test_a_small_royal_game_of_ur(misere):
    game = Ur(misere=misere)
    assert_solved(game, with_loops.by_value_iteration(game))


def test_waiting_is_worth_no_more_than_the_way_out():
    """The way out wins at once half the time, and else mostly loses, but only later."""
    wait_or_go = [[again(0), again(1)]] * 2
    game = listed(wait_or_go, [[3], [again(2)]], [[3], [4]], LOSS, WIN, weights=(1, 3))
    answer = solver.query(game)
    assert (answer.value, answer.chances.draw, answer.exact) == ("draw", 1, False)
    game = listed(wait_or_go, [[3], [again(2)]], [[3], [4]], LOSS, WIN)
    answer = solver.query(game)
    assert answer.chances.win == pytest.approx(0.75, abs=1e-9)
    assert [move.best for move in answer.moves] == [True] * 4
    assert answer.moves[0].position == "1 X"  # the two tie, but only this one gets anywhere


def test_a_value_is_proved_and_not_rounded_to():
    until_heads = listed([[1], [again(0)]], LOSS)
    assert (solver.solve(until_heads).value, solver.solve(until_heads).chances.win) == ("win", 1)
    # Only 70 tails running lose.
    nearly = listed(*([[71], [again(n + 1)]] for n in range(70)), WIN, LOSS)
    nearly.nodes[70] = [[again(71)]] * 2
    summary = solver.solve(nearly)
    assert (summary.value, summary.exact) == (None, False)
    assert summary.chances.win == pytest.approx(1, abs=1e-9)


def flip_or_run(heads):
    """Flip a coin for the game, or take a draw that so many heads running turn into a win."""
    run = [[[again(6 + n if n + 1 < heads else 2)], [again(4)]] for n in range(heads)]
    return listed([[again(1), again(5)]] * 2, [[again(2)], [again(3)]], WIN, LOSS, DRAW, *run)


def test_chances_that_hang_on_a_near_tie_are_not_given():
    assert solver.solve(flip_or_run(55)).chances.draw == 1 - Fraction(1, 2**55)
    game = flip_or_run(70)
    solved, answer = solver.solve(game), solver.query(game)
    assert solved.chances == answer.chances
    assert json.loads(json.dumps(solved.to_dict(), allow_nan=False))["chances"] == {
        **dict.fromkeys(["win", "draw", "loss"]),
        "win_less_loss": pytest.approx(0, abs=1e-9),
    }
    assert "P(win) - P(loss) = 0.000000000. The separate chances are unknown" in str(answer)
    assert sorted(round(move.chances.draw, 9) for move in answer.moves) == [0, 0, 1, 1]
    assert solver.verify(game).seed is None


def test_an_older_table_does_not_show_chances_that_were_never_proved(tables):
    game = flip_or_run(70)
    forge(game, lambda rows: rows[0, 0].__setitem__(slice(2, 5), [0.5, 0.0, 0.5]))
    table = solver.open_table(game).reader
    summary = table.manifest.summary | {"win_chance": 0.5, "draw_chance": 0.0, "loss_chance": 0.5}
    identity = table.manifest.identity._replace(source="old")
    write_manifest(table.folder, replace(table.manifest, identity=identity, summary=summary))
    table.folder.rename(table.folder.with_name(table.folder.name[:-16] + "0" * 16))
    opened = solver.open_table(game, solve=False)
    assert opened.summary.chances.win is opened.probe(0).chances.win is None
    assert opened.probe(1).chances.win == 0.5


class Race(Game):
    throws: ClassVar = {"short": 1, "long": 2}

    def __init__(self, length=20):
        self.length = length

    def start(self):
        return 0

    def ending(self, state):
        return None if state < self.length else DRAW if state > self.length else LOSS

    def moves_after(self, state, throw):
        yield state + 1
        if throw:
            yield again(state + 2) if state % 7 == 0 else state + 2

    def tier(self, state):
        return state


@pytest.mark.parametrize(("length", "exact"), [(30, True), (150, False)])
def test_a_long_game_gives_up_exact_chances(length, exact):
    game = Race(length)
    table = solver.open_table(game)
    assert table.summary.exact is exact
    assert table.reader.manifest.valuation == (None if exact else "bounded-chances")
    for state, chances in with_steps.chances(game).items():
        found = table.probe(state).chances
        assert found.win - found.loss == pytest.approx(
            chances[0] - chances[2], abs=1e-9 * (not exact)
        )
    assert solver.verify(game).seed is None


@pytest.mark.parametrize("rows_a_tier", [6, 1000])
@pytest.mark.parametrize("seed", range(3))
def test_moves_inside_a_tier_stay_exact_without_a_cycle(seed, rows_a_tier):
    class Coarse(WithTurnsAndDie):
        def tier(self, state):
            return state // rows_a_tier

    game = Coarse(seed, nodes=30, width=4, mirror=seed == 1)
    table = solver.open_table(game)
    assert table.summary.exact
    assert isinstance(table.summary.chances.win, Fraction)
    for state, chances in with_steps.chances(game).items():
        assert table.probe(state).chances == solver.Chances(*chances)
    assert solver.verify(game).seed is None


@pytest.mark.slow
def test_a_loop_of_many_rows():
    class Ring(Listed):
        throws: ClassVar = {"stop": 3, "on": 1}

        def ending(self, state):
            return None if state < 5000 else (WIN, DRAW, LOSS)[state - 5000]

        def moves_after(self, state, throw):
            return [(state - 1) % 5000, state // 2] if throw else [5000 + state * state % 7 % 3]

    assert_solved(Ring(), with_loops.by_value_iteration(Ring()))


@pytest.mark.slow
def test_a_bound_that_cannot_be_established_is_refused():
    slow = listed([[1], [2], [0]], WIN, LOSS, weights=(1, 2, 10**10))
    with pytest.raises(ResourceError, match="could not be established to within 1e-09"):
        solver.solve(slow)
    with pytest.raises(ResourceError, match="weights of the throws add up to"):
        solver.solve(listed([[1], [0]], WIN, weights=(1, 2**40)))
