"""Compiled rules give Python's answer, or Python's error, at every edge."""

import itertools
import warnings

import numpy as np
import pytest
from subtle_rules import ARITHMETIC, SET_ORDER, STRUCTURE, WIDE_ARITHMETIC

import solver
from games import Game
from games.kit.errors import MOVES
from solver.rules.compile.compiled import CompiledRules
from solver.rules.plain import PlainRules

SMALL = list(range(-1, 9))
EDGES = [*SMALL, 63, 64, 600, 2**31, 2**53 + 1, 2**62, 2**63 - 1, -(2**62), -(2**63)]
WIDE_EDGES = [*EDGES, 2**63, 2**64 - 1, 2**64, 2**127, 2**128 - 1, -(2**64), -(2**127) - 1]


def game_of(rules, values, tmp_path):
    """A state chooses a rule and two values. All are in one game, as compiling takes a while."""
    calls = "".join(
        f"        if rule == {n}:\n            result = RULES[{n}](a, b)\n"
        for n in range(len(rules))
    )
    path = tmp_path / "all_rules.py"
    path.write_text(
        "class Everything(Game):\n"
        "    def start(self):\n        return 0\n"
        "    def ending(self, state):\n        return None\n"
        "    def moves(self, state):\n"
        "        rule, result = state >> 16, 0\n"
        "        a, b = VALUES[state >> 8 & 255], VALUES[state & 255]\n"
        f"{calls}"
        "        yield result & 0xFFFFFFFF\n"
        "        yield result >> 32 & 0xFFFFFFFFFF\n"
    )
    names = {"Game": Game, "RULES": rules, "VALUES": values, "__name__": "all_rules"}
    exec(compile(path.read_text(), path, "exec"), names)
    return names["Everything"]()


def outcome(rules, state, room):
    try:
        with warnings.catch_warnings(action="ignore"):  # NumPy's, as it wraps
            return rules.expand(np.array([state]), room).children.tolist()
    except solver.RulesError as error:
        return str(error).partition("RecursionError")[1] or str(error)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("rules", "values", "is_wide", "never_compiled"),
    [
        # They pass 2**64, invert a NumPy bool, and use a generator twice.
        pytest.param(ARITHMETIC, EDGES, False, 3, id="arithmetic"),
        pytest.param(STRUCTURE, SMALL, False, 0, id="structure"),
        # Only `flood` may have an empty set.
        pytest.param(SET_ORDER, SMALL, False, 2, id="set order"),
        pytest.param(
            ARITHMETIC + WIDE_ARITHMETIC,
            WIDE_EDGES,
            True,
            2,
            id="wide arithmetic",
            marks=pytest.mark.full,
        ),
        pytest.param(STRUCTURE, SMALL, True, 0, id="wide structure", marks=pytest.mark.full),
        pytest.param(SET_ORDER, SMALL, True, 2, id="wide set order", marks=pytest.mark.full),
    ],
)
def test_each_rule_means_what_it_does_in_python(rules, values, is_wide, never_compiled, tmp_path):
    game, room = game_of(rules, values, tmp_path), np.empty(MOVES, np.int64)
    plain, compiled = PlainRules(game), CompiledRules(game, bits=64 * is_wide)
    assert compiled.program.is_wide == is_wide
    always_plain = 0
    for number, rule in enumerate(rules):
        answered = 0
        for a, b in itertools.product(range(len(values)), repeat=2):
            state, before = number << 16 | a << 8 | b, compiled.handed_back
            expected = outcome(plain, state, room)
            where = f"line {rule.__code__.co_firstlineno} on {values[a]}, {values[b]}"
            assert outcome(compiled, state, room) == expected, where
            answered += compiled.handed_back == before
            if rules is STRUCTURE and isinstance(expected, list):
                assert compiled.handed_back == before, where
        always_plain += not answered
    assert always_plain == never_compiled


def test_uint64_is_not_mixed_with_signed_ints_by_way_of_a_narrower_type():
    class Mixed(Game):
        def __init__(self):
            self.wide, self.narrow, self.signed = (np.ones(2, kind) for kind in ("u8", "u4", "i2"))

        def start(self):
            return 0

        def ending(self, state):
            return None

        def moves(self, state):
            yield int(self.wide[state] + self.narrow[state] - self.signed[state] << 3)

    with pytest.raises(solver.RulesError, match="uint64"):
        CompiledRules(Mixed()).prepared()


def test_an_exhausted_iterator_inside_a_generator_is_blamed_on_its_line():
    class Exhausted(Game):
        def ending(self, state):
            return None

        def moves(self, state):
            yield next(cell for cell in range(8) if state >> cell & 1)

    with pytest.raises(solver.RulesError, match=r"(?s)StopIteration.*yield next"):
        PlainRules(Exhausted()).expand(np.array([0]), np.empty(MOVES, np.int64))
