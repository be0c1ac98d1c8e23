"""On games made up at random, the engine equals the naive solver."""

import functools
from collections import Counter
from fractions import Fraction
from typing import ClassVar

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import solver
from games import DRAW, LOSS, WIN, Game
from games.text.position import legal_moves
from solver.loading.spec import load_game
from solver.rules.compiling import AdaptiveRules
from tests.reference import naive
from tests.reference.catalogue import reference

seeded = settings(derandomize=True, database=None, deadline=None, max_examples=20)


class Scrambled(Game):
    """A hash of the seed and a node decides the node's ending and moves.

    A state is `node << 1 | side`, and the sides mirror each other. Moves lead to later nodes, or
    with loops to any node of the same tier too. All settings share one compilation.
    """

    run_time = ("seed", "nodes", "width", "loops", "tiers", "mirror")

    def __init__(self, seed=0, nodes=1, width=1, loops=False, tiers=False, mirror=False):
        self.seed, self.nodes, self.width = seed, nodes, width
        self.loops, self.tiers, self.mirror = int(loops), int(tiers), int(mirror)

    def hash(self, node, salt):
        mixed = (self.seed * 7919 + node * 104729 + salt * 1299709) % 2147483647
        return (mixed * mixed + 12345) % 2147483647 * 48271 % 2147483647 >> 7

    def start(self):
        return 0

    def ending(self, state):
        node = state >> 1
        if node < self.nodes and (node == 0 or self.hash(node, 0) % 6):
            return None
        kind = self.hash(node, 1) % 5
        return DRAW if kind == 0 else WIN if kind == 1 else LOSS

    def steps(self, state, salt):
        node = state >> 1
        first = node - node % self.width if self.loops else node + 1
        for move in range(1 + self.hash(node, salt) % 3):
            child = first + self.hash(node, salt + 1 + move) % (self.width + 3)
            yield child << 1 | (state & 1 if child else 0)
            if node == 0 and child:
                yield child << 1 | 1

    def moves(self, state):
        yield from self.steps(state, 2)

    def tier(self, state):
        return (state >> 1) // self.width * self.tiers

    def symmetries(self, state):
        yield state ^ self.mirror if state else state


class ScrambledWithDie(Scrambled):
    throws: ClassVar = {"one": 1, "two": 2}

    def moves(self, state):
        yield from self.moves_after(state, 0)
        yield from self.moves_after(state, 1)

    def moves_after(self, state, throw):
        yield from self.steps(state, 2 + 4 * throw)

    def tier(self, state):
        return state >> 1


class OnStates(naive.Rules):
    def __init__(self, game):
        self.game, self.start = game, game.start()

    def ending(self, state):
        return self.game.ending(state) and str(self.game.ending(state))

    def moves(self, state):
        return dict(enumerate(self.game.moves(state)))

    def throws(self, state):
        return [
            (Fraction(weight, 3), dict(enumerate(self.game.moves_after(state, throw))))
            for throw, weight in enumerate(self.game.throws.values())
        ]


@pytest.fixture(scope="module", params=["plain", "compiled"])
def either_rules(request):
    def decide(rules, coming):
        return rules.compiled() if request.param == "compiled" else None

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(AdaptiveRules, "_reconsider", decide)
        yield


@pytest.mark.slow
@pytest.mark.usefixtures("either_rules")
@pytest.mark.parametrize("loops", [False, True], ids=["forward", "loops"])
@seeded
@given(
    seed=st.integers(0, 10**6),
    nodes=st.integers(1, 200),
    width=st.integers(1, 40),
    tiers=st.booleans(),
    mirror=st.booleans(),
    misere=st.booleans(),
)
def test_values_and_remoteness(loops, **options):
    game = Scrambled(loops=loops, **options)
    solved = naive.solve(OnStates(game), options["misere"])
    table = solver.open_table(game)
    found = table.probe(list(solved))
    outcomes = zip(found.value, found.remoteness.tolist(), strict=True)
    assert dict(zip(solved, outcomes, strict=True)) == solved
    census = Counter()
    for row in table.census:
        census[row.value, row.remoteness] += row.positions
    assert census == Counter(solved.values())


@pytest.mark.slow
@pytest.mark.usefixtures("either_rules")
@settings(seeded, max_examples=10)
@given(seed=st.integers(0, 10**6), nodes=st.integers(1, 30), misere=st.booleans())
def test_chances(**options):
    game = ScrambledWithDie(width=4, mirror=True, **options)
    table = solver.open_table(game)
    for state, chances in naive.solve_chances(OnStates(game), options["misere"]).items():
        assert table.probe(state).chances == solver.Chances(*chances)


def test_the_random_games_have_every_kind_of_outcome():
    kinds = set()
    for seed in range(20):
        solved = naive.solve(OnStates(Scrambled(seed, nodes=100, width=20, loops=True)))
        kinds |= {(value, plies and min(plies, 3)) for value, plies in solved.values()}
    assert kinds >= {("win", 3), ("loss", 3), ("draw", 3), ("draw", None), ("win", 0)}


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("rubiks-magic", "rows=2,cols=3,line=2"),
        ("tictactoe", ""),
        ("wildox", "rows=3,cols=3"),
        ("diox", "rows=2,cols=3"),
        ("quox", ""),
        ("tactox", "rows=3,cols=3"),
        ("blox", "rows=3,cols=3"),
        ("connect-four", "cols=3,rows=3,line=3"),
        ("quixo", "side=2"),
    ],
)
@settings(seeded, max_examples=5)
@given(choices=st.lists(st.integers(0, 99), max_size=8))
def test_symmetric_positions_have_equal_values(name, options, choices):
    """The values come from a search that knows no symmetry, since a table's agree by design."""
    game = load_game(f"{name}:{options}")
    state = game.start()
    for choice in choices:
        if moves := legal_moves(game, state):
            state = moves[choice % len(moves)].state
    solved = solved_naively(name, options)
    assert {solved[game.format(image)] for image in game.symmetries(state)} == {
        solved[game.format(state)]
    }


@functools.cache
def solved_naively(name, options):
    rules = reference(name, load_game(f"{name}:{options}").options)
    return naive.solve_chances(rules) if rules.throws else naive.solve(rules)
