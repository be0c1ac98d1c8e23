"""Counters packed into a state by name."""

import itertools
import pickle

import numpy as np
import pytest

import solver
from games import LOSS, Fields, Game, PositionError, UsageError
from games.kit.errors import MOVES, RulesError
from solver.rules.compiling import compiled_rules
from solver.rules.plain import PlainRules
from solver.tables.identity import locate

MIXED = Fields(lead=range(-2, 3), heaps=[3, 1, range(4, 7)], nothing=0)
SETTINGS = [
    (lead, list(heaps), 0)
    for lead, *heaps in itertools.product(range(-2, 3), range(4), range(2), range(4, 7))
]


class Shifting(Game):
    """Take from a heap. A lead that grows past 2 does not fit."""

    fields = MIXED

    def start(self):
        return self.fields.pack(lead=0, heaps=[3, 1, 6], nothing=0)

    def moves(self, state):
        lead, heaps, _ = self.fields.unpack(state)
        for place, least in enumerate((0, 0, 4)):
            if heaps[place] > least:
                heaps[place] -= 1
                yield self.fields.pack(lead + (place == 0), heaps, nothing=0)
                heaps[place] += 1

    def ending(self, state):
        return LOSS if sum(self.fields.unpack(state).heaps) == 4 else None


class Nim(Game):
    def __init__(self, most=3):
        self.fields = Fields(heaps=[most, most], last=1)

    def start(self):
        return self.fields.pack([3, 2], 0)

    def moves(self, state):
        first, second = self.fields.unpack(state).heaps
        yield from (self.fields.pack([left, second], 0) for left in range(first))
        yield from (self.fields.pack([first, left], 1) for left in range(second))

    def ending(self, state):
        return None if any(self.fields.unpack(state).heaps) else LOSS


def test_every_setting_has_a_state_and_a_text_of_its_own():
    states = [MIXED.pack(*setting) for setting in SETTINGS]
    assert [tuple(MIXED.unpack(state)) for state in states] == SETTINGS
    assert [MIXED.parse(MIXED.format(state)) for state in states] == states
    assert min(states) == 0
    assert max(states) < 1 << 8


def test_numpy_numbers_do_not_wrap():
    wide = Fields(low=2**40, high=100)
    assert wide.unpack(np.int64(wide.pack(np.int8(1), np.int8(100)))) == (1, 100)


@pytest.mark.parametrize(
    "text", ["lead=-1 heaps=[2 0 5] nothing=0", "nothing 0, heaps: 2,0,5; lead: -1", "-1 2 0 5 0"]
)
def test_ways_to_write_a_position(text):
    assert MIXED.format(MIXED.parse(text)) == "lead=-1 heaps=[2 0 5] nothing=0"


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("7", "one number given, 5 expected"),
        ("1 2 0", "3 numbers given, 5 expected"),
        ("lead=1 heaps=[2 0] nothing=0", "heaps needs 3 numbers"),
        ("lead=1 heaps=[2 0 5]", "nothing needs one number"),
        ("lead=1 lead=2 heaps=[2 0 5] nothing=0", "'lead' is out of place"),
        ("1.5 2 0 5 0", "'1.5' is out of place"),
        ("1 2 0 7 0", r"7 does not fit the field heaps\[2\], which holds 4 to 6"),
    ],
)
def test_text_that_is_no_position(text, cause):
    with pytest.raises(PositionError, match=cause):
        MIXED.parse(text)


@pytest.mark.parametrize(
    ("setting", "cause"),
    [
        ((3, [0, 0, 4], 0), "3 does not fit the field lead, which holds -2 to 2"),
        ((0.5, [0, 0, 4], 0), "0.5 does not fit the field lead"),
        ((0, [-1, 0, 4], 0), r"-1 does not fit the field heaps\[0\]"),
        ((0, [0, 0, 4, 4], 0), "heaps holds 3 numbers, not 4"),
    ],
)
def test_a_number_that_does_not_fit_is_refused(setting, cause):
    with pytest.raises(ValueError, match=cause):
        MIXED.pack(*setting)


@pytest.mark.parametrize(
    ("limits", "cause"),
    [
        ({"pits": [2**64 - 1] * 4, "turn": 1}, "need 257 bits in all"),
        ({"pits": -1}, "pits has the limit -1"),
        ({"pits": [range(0, 9, 2)]}, "pits has the limit"),
        ({"pits": []}, "empty list"),
        ({"_pits": 3}, "underscore"),
        ({}, "at least one"),
    ],
)
def test_a_bad_layout_is_refused(limits, cause):
    with pytest.raises(UsageError, match=cause):
        Fields(**limits)


def test_all_256_bits_can_be_used():
    fields = Fields(len=[2**64 - 1] * 2, self=2**128 - 1)
    state = fields.pack(len=[2**64 - 1] * 2, self=2**128 - 1)
    assert state == 2**256 - 1 == fields.parse(fields.format(state))


def test_compiled_rules_agree_and_name_the_field_too():
    game, room = Shifting(), np.empty(MOVES, np.int64)
    fitting = np.array([MIXED.pack(*setting) for setting in SETTINGS if setting[0] < 2])
    expected = PlainRules(game).expand(fitting, room).children.tolist()
    compiled = compiled_rules(game)
    assert compiled.expand(fitting, room).children.tolist() == expected
    assert compiled.handed_back == 0
    for rules in compiled, PlainRules(game):
        with pytest.raises(RulesError, match=r"test_fields.py, line \d+: .* fit the field lead"):
            rules.expand(np.array([MIXED.pack(2, [1, 0, 4], 0)]), room)


@pytest.mark.slow
def test_fields_that_are_named_out_of_order_compile():
    class Reordered(Nim):
        def moves(self, state):
            heaps, last = self.fields.unpack(state)
            yield self.fields.pack(last=max(last - 1, 0), heaps=[min(heaps), sum(heaps) // 2])

    compiled, states = compiled_rules(Reordered()), np.arange(1, 16)
    expected = [next(Reordered().moves(state)) for state in range(1, 16)]
    assert compiled.expand(states, np.empty(MOVES, np.int64)).children.tolist() == expected
    assert compiled.handed_back == 0


@pytest.mark.parametrize(
    ("rule", "advice"),
    [
        (lambda state: MIXED.pack(*MIXED.unpack(state)), "one by one, without"),
        (lambda state: MIXED.pack(**MIXED.unpack(state)._asdict()), "one by one, without"),
        (lambda state: MIXED.pack(heaps=(h := [0, 0, 4]), lead=h.pop(), nothing=0), "in the order"),
    ],
)
def test_a_call_to_pack_that_cannot_compile_gets_advice(rule, advice):
    class Calls(Shifting):
        def moves(self, state):
            yield rule(state)

    with pytest.raises(RulesError, match=advice):
        compiled_rules(Calls())


def test_a_game_takes_its_notation_from_its_fields():
    answer = solver.query(Nim, "heaps=[2 2] last=0")
    assert (answer.position, answer.value) == ("heaps=[2 2] last=0 X", "loss")
    assert solver.query(Nim, "2 1 0").position == "heaps=[2 1] last=0 X"
    assert solver.query(Nim, "2 1 0 O").to_move == "O"


def test_a_game_keeps_its_own_notation():
    class Own(Nim):
        def format(self, state):
            return f"#{state}"

    assert Own().format(5) == "#5"


def test_a_copy_of_a_game_is_the_same_game():
    game = Nim(most=5)
    copy = pickle.loads(pickle.dumps(game))
    assert copy.format(game.start()) == "heaps=[3 2] last=0"
    assert locate(copy).identity == locate(game).identity
    copy.fields = Fields(heaps=[6, 6], last=1)
    assert locate(copy).identity.source != locate(game).identity.source


def test_play_can_start_at_a_position_in_that_notation():
    assert solver.solve(Nim(start="heaps=[2 2] last=1")).value == "loss"
