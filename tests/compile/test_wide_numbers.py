"""Numbers of 64 bits and more stay in compiled code, and in as few words as their ranges allow."""

import itertools
import operator
import pickle
import random

import numpy as np
import pytest

from games import LOSS, Fields, Game, Step, bits
from games.kit.errors import MOVES, RulesError
from solver.keys import TooWideError, as_ints, as_keys, key_type
from solver.rules.compile import compiled
from solver.rules.compile.compiled import CompiledRules
from solver.rules.compile.ranges import bits_to_hold, range_of_result
from solver.rules.plain import PlainRules

FULL = 2**64 - 1
BINARY = ["add", "sub", "mul", "floordiv", "mod", "lshift", "rshift", "and_", "or_", "xor"]


@pytest.mark.parametrize("name", [*BINARY, "neg", "pos", "invert", "abs"])
def test_a_range_holds_every_result(name):
    ranges = list(itertools.combinations_with_replacement([-9, -8, -1, 0, 1, 3, 8], 2))
    for operands in itertools.product(ranges, repeat=2 if name in BINARY else 1):
        least, most = range_of_result(name, 64, *operands)
        for numbers in itertools.product(*(range(low, high + 1) for low, high in operands)):
            try:
                result = getattr(operator, name)(*numbers)
            except (ZeroDivisionError, ValueError):
                continue
            assert least <= result <= most, (operands, numbers)


def test_each_half_of_a_wide_state_is_one_word():
    state = 0, 2**128 - 1
    assert range_of_result("and_", 192, state, (FULL, FULL)) == (0, FULL)
    assert range_of_result("rshift", 192, state, (64, 64)) == (0, FULL)
    assert (bits_to_hold(0, FULL), bits_to_hold(-1, FULL)) == (64, 128)


class Base(Game):
    def start(self):
        return 1

    def moves(self, state):
        yield state

    def ending(self, state):
        return None if state else LOSS


class Boards(Base):
    """It has two whole boards, and tables and a `Step` that are as wide."""

    scored = True

    def __init__(self):
        self.fields = Fields(mine=FULL, theirs=FULL)
        self.steps = [1 << 63 | 1 << cell for cell in range(65)]
        self.masks = np.array([[FULL, 2**63], [5, FULL - 9]], np.uint64)

    def moves(self, state):
        mine, theirs = self.fields.unpack(state)
        for cell in bits(~(mine | theirs) & FULL):
            turned = theirs & self.steps[cell.bit_length() - 1]
            turned &= int(self.masks[mine & 1][theirs & 1])
            yield Step(self.fields.pack(theirs ^ turned, mine | turned | cell), points=1)

    def ending(self, state):
        return None


def children(rules, states, width):
    kind = key_type(width)
    return as_ints(rules.expand(as_keys(states, kind), np.empty(MOVES, kind)).children)


@pytest.mark.slow
def test_whole_boards_stay_compiled():
    game, dice = Boards(), random.Random(0)
    rules, states = CompiledRules(game), [dice.getrandbits(128) for _ in range(50)]
    assert children(rules, states, 128) == children(PlainRules(game), states, 128)
    assert rules.handed_back == 0


class Doubles(Base):
    def moves(self, state):
        yield state << 1


@pytest.mark.slow
def test_a_pickled_narrow_program_goes_on_to_wide_keys_and_knows_their_limits():
    rules = pickle.loads(pickle.dumps(CompiledRules(Doubles())))
    assert children(rules, [2**62, 2**127 - 1], 128) == [2**63, 2**128 - 2]
    assert rules.handed_back == 0
    with pytest.raises(TooWideError) as too_wide:
        children(CompiledRules(Doubles()), [2**127], 128)
    assert too_wide.value.bits == 129


def test_a_state_past_the_limit_is_refused_with_its_width():
    with pytest.raises(RulesError, match="a state of 257 bits"):
        children(PlainRules(Doubles()), [2**255], 256)


@pytest.mark.slow
def test_a_narrow_program_that_overflows_often_gives_way_to_a_wide_one(monkeypatch):
    class Squares(Base):
        def tier(self, state):
            return state * state % 1009

    monkeypatch.setattr(compiled, "_MANY_OVERFLOWS", 20)
    game, states = Squares(), np.arange(2**40, 2**40 + 500)
    rules = CompiledRules(game)
    assert rules.tiers(states).tolist() == [game.tier(state) for state in states.tolist()]
    assert 20 < rules.handed_back < 40
