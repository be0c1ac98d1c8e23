"""Library functions that newcomers reach for either compile or are named in the refusal."""

import itertools
import math

import numpy as np
import pytest

import solver
from games import LOSS, Game
from games.kit.errors import MOVES
from solver.rules.compiling import compiled_rules

ROOTS = [0, 1, 2, 94906265, 94906267, 2**31, 3037000499]


class Borrowing(Game):
    def start(self):
        return 1

    def ending(self, state):
        return None if state else LOSS

    def moves(self, state):
        yield math.isqrt(state)
        yield from reversed(range(state % 3))
        for tens, units in itertools.product(reversed([1, state % 5]), range(2)):
            yield 10 * tens + units


@pytest.mark.slow
def test_stand_ins_give_what_the_originals_do():
    game = Borrowing()
    states = [n for root in ROOTS for n in range(root**2 - 1, root**2 + 2) if n > 0] + [2**63 - 1]
    found = compiled_rules(game).expand(np.array(states), np.empty(MOVES, np.int64))
    assert found.children.tolist() == [child for state in states for child in game.moves(state)]


class Combining(Borrowing):
    def moves(self, state):
        for first, second in itertools.combinations(range(state), 2):
            yield first + second


class Chaining(Borrowing):
    def moves(self, state):
        yield from itertools.chain(range(state), range(2))


@pytest.mark.parametrize(("kind", "name"), [(Combining, "combinations"), (Chaining, "chain")])
def test_a_function_that_is_not_listed_is_named(kind, name):
    with pytest.raises(solver.RulesError, match=f"cannot make this call to {name}"):
        compiled_rules(kind())
