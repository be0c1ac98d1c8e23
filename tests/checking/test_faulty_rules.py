"""Each kind of mistake in a game is caught before a solve, with a position that proves it."""

import collections
import itertools
import random
import re
import textwrap
from typing import ClassVar

import numpy as np
import pytest

import solver
from games import DRAW, LOSS, WIN, Game, Move
from games.diox import Diox
from games.kit.errors import RulesError
from games.tictactoe import TicTacToe
from solver.loading.catalogue import CATALOGUE
from solver.loading.spec import load_game
from solver.rules.checking.checks import quick_check


class Race(Game):
    """Add 1 or 2. Whoever reaches 10 wins."""

    def start(self):
        return 0

    def moves(self, state):
        return [state + 1, state + 2]

    def ending(self, state):
        return LOSS if state >= 10 else None


def variant(base, **members):
    return type("Faulty", (base,), members)()


def complaint(game):
    """A solve and a query must stop too, not trip over the fault in some other way."""
    for ask in solver.solve, solver.query, quick_check:
        with pytest.raises(RulesError) as caught:
            ask(game)
    return str(caught.value)


def shown(message, label="position"):
    return int(re.search(rf"\n  {label}: .*?state (\d+)", message)[1])


def at_seven(answer):
    return lambda self, state: answer() if state == 7 else Race.moves(self, state)


@pytest.mark.parametrize("name", [*CATALOGUE, "oddswins:cells=9999", "quixo:side=2"])
def test_sound_rules_pass_the_longer_check_that_users_get(name):
    game = load_game(name)
    users = type("Mine", (type(game),), {})(**game.options)
    assert quick_check(users) is None


@pytest.mark.parametrize(
    ("moves", "words"),
    [
        (lambda: [], "unfinished but has no move"),
        (lambda: None, "moves() returned None"),
        (lambda: 8, "moves() returned 8"),
        (lambda: itertools.count(8), "more than 65,536"),
        (lambda: [1 << 256], "257 bits, and the limit is 256"),
        (lambda: [1 << 20_000], "20001 bits"),
        (lambda: [-1], "negative"),
        (lambda: [8.0], "of type float"),
        (lambda: [(8, 0)], "of type tuple"),
        (lambda: [True], "of type bool"),
        (lambda: [np.int64(8)], "Wrap it in int()"),
        (lambda: [1 // 0], "ZeroDivisionError"),
        (lambda: [random.Random().randrange(10, 1 << 60)], "two different answers"),
    ],
)
def test_bad_moves(moves, words):
    message = complaint(variant(Race, moves=at_seven(moves)))
    assert words in message
    assert shown(message) == 7


@pytest.mark.parametrize(
    ("members", "words"),
    [
        ({"start": lambda self: [0, 0]}, "start() returned [0, 0], of type list"),
        ({"start": lambda self: 1 << 256}, "limit is 256"),
        ({"start": lambda self: random.Random().randrange(1 << 60)}, "same state every time"),
        ({"start": Game.start}, "needs the method start(self)"),
        ({"moves": Game.moves}, "needs the method moves(self, state)"),
        ({"ending": Game.ending}, "needs the method ending(self, state)"),
        ({"moves": lambda self: []}, "moves() failed: TypeError"),
        ({"ending": lambda self, s: s >= 10}, "ending() returned False"),
        ({"ending": lambda self, s: "loss" if s >= 10 else None}, "ending() returned 'loss'"),
        ({"ending": lambda self, s: 1 if s >= 10 else None}, "ending() returned 1"),
        ({"tier": lambda self, s: -1}, "tier() returned -1"),
        ({"tier": lambda self, s: s << 40}, "from 0 to 2,147,483,647"),
        ({"tier": lambda self, s: s / 2}, "tier() returned 0.0"),
        ({"mover": lambda self, s: 1}, "mover() returned 1"),
        ({"mover": lambda self, s: "XO"[s % 2]}, "moves twice running"),
        ({"format": lambda self, s: f"{s} {'XO'[s > 0]}"}, "format(), whose final lone X or O"),
        ({"format": lambda self, s: s}, "format() returned 0"),
        ({"move_name": lambda self, s, c: f"add {c - s}"}, "'add 1' would not read back"),
        ({"move_name": lambda self, s, c: c - s}, "name 1 would not read back"),
        ({"named_moves": lambda self, s: [Move("a", s + 1), Move("a", s + 2)]}, "named 'a'"),
        ({"named_moves": lambda self, s: [Move("a", s + 1)]}, "must list the same moves"),
        ({"named_moves": lambda self, s: [("a", s + 1)]}, "must yield a games.Move"),
        ({"moves": Game.moves, "moves_after": lambda self, s, t: [s + 1]}, "but no throws"),
        ({"throws": {"a": 1}}, "needs the method moves_after"),
        ({"throws": {"a": 0.5, "b": 0.5}}, "whole weight"),
        ({"throws": {"a": 1, "b": 0}}, "whole weight"),
        ({"throws": ["a", "b"]}, "must be a dict"),
        (
            {"throws": {"a": 1, "b": 1}, "moves_after": lambda self, s, t: [s + 1][t:]},
            "no move for the throw 'b'",
        ),
    ],
)
def test_bad_methods(members, words):
    assert words in complaint(variant(Race, **members))


def test_an_exception_is_shown_at_the_users_line():
    class Faulty(Race):
        def ending(self, state):
            return {0: None}[state]

    message = complaint(Faulty())
    assert f"{__file__}, line {Faulty.ending.__code__.co_firstlineno + 1}: KeyError" in message
    assert "return {0: None}[state]" in message


def test_a_move_that_goes_back_a_tier():
    game = variant(Race, tier=lambda self, state: 2 if state == 6 else state)
    message = complaint(game)
    assert "goes back a tier" in message
    assert shown(message, "after the move") == 6
    assert 6 in game.moves(shown(message))


def test_notation_that_loses_part_of_the_state():
    message = complaint(
        variant(Race, format=lambda self, s: str(s % 8), parse=lambda self, t: int(t))
    )
    assert "does not read back" in message
    assert shown(message) - shown(message, "read as") == 8


def test_notation_that_parse_refuses():
    game = variant(Race, format=lambda self, s: f"n{s}", parse=lambda self, text: int(text))
    assert "does not read back: given 'n0 X'" in complaint(game)


def false_symmetry(game):
    """The brief check before a solve leaves symmetries to the solve itself."""
    for ask in solver.check, solver.query, solver.solve:
        with pytest.raises(RulesError) as caught:
            ask(game)
    return str(caught.value)


def test_a_symmetry_that_changes_the_ending():
    class NoTopRow(TicTacToe):
        def ending(self, state):
            return WIN if state & 7 == 7 else super().ending(state)

    game = NoTopRow()
    message = false_symmetry(game)
    assert "A symmetry is false: ending()" in message
    assert game.ending(shown(message)) != game.ending(shown(message, "image"))


def test_a_symmetry_that_does_not_keep_the_moves():
    class Gravity(TicTacToe):
        def moves(self, state):
            floating = self.empty(state) >> 3
            return [c for c in super().moves(state) if not floating & ~self.empty(c)]

    assert "A symmetry is false" in false_symmetry(Gravity())


def test_moves_that_leave_out_symmetric_ones_would_miscount():
    class Pruned(TicTacToe):
        def moves(self, state):
            return super().moves(state) if state else [1, 2, 16]

    assert "one that moves() does not yield" in false_symmetry(Pruned())


@pytest.mark.slow
@pytest.mark.parametrize(
    ("members", "words"),
    [
        ({"tier": lambda self, s: 2 * s.bit_count() + (s & 1)}, "A symmetry is false: tier()"),
        ({"symmetries": lambda self, s: [self.grid.turn(s, 5)]}, "symmetries are incomplete"),
        ({"canonical": lambda self, s: max(self.symmetries(s))}, "the least image"),
        ({"class_size": lambda self, s: 8}, "class_size() returned 8"),
        (
            {"symmetries": Game.symmetries, "canonical": lambda self, s: min(self.grid.images(s))},
            "Yield every image from symmetries()",
        ),
    ],
)
def test_bad_symmetries(members, words):
    assert words in false_symmetry(variant(TicTacToe, **members))


def test_swapping_the_marks_is_no_symmetry_with_a_loaded_die():
    class Loaded(Diox):
        throws: ClassVar = {"X": 2, "O": 1}

    assert "is not as likely" in false_symmetry(Loaded())


def test_work_is_bounded_in_a_game_without_end():
    calls = itertools.count()

    class Endless(Race):
        def ending(self, state):
            return DRAW if next(calls) > 100_000 else None

    quick_check(Endless())
    assert next(calls) < 100_000


def test_endless_symmetries_are_cut_off():
    with pytest.raises(RulesError, match=r"symmetries\(\) yields more than 65,536"):
        quick_check(variant(Race, symmetries=lambda self, state: itertools.repeat(state)))


def test_a_game_that_never_ends_is_told_what_moves_must_yield(run, tmp_path):
    source = (
        "from games import LOSS, Game\n"
        "class Heap(Game):\n"
        "    def start(self): return 9\n"
        "    def ending(self, state): return None if state else LOSS\n"
        "    def moves(self, state): return [{} for take in (1, 2) if take <= state]\n"
    )
    (tmp_path / "takes.py").write_text(source.format("take"))
    said = run("solve", tmp_path / "takes.py").stdout
    assert "No game ever ends" in said and "moves() yields the state after" in said
    (tmp_path / "may_end.py").write_text(source.format("state - take + 1 if state > 1 else 0"))
    assert "No game ever ends" not in run("solve", tmp_path / "may_end.py").stdout


def run_advice(message):
    """Runs the lines that a refusal shows, and returns the fields as they come back."""
    scope = {"self": (game := Race())}
    exec(textwrap.dedent(message.partition("\n\n")[2]), scope)
    return game.fields, tuple(game.fields.unpack(scope["state"]))


@pytest.mark.parametrize(
    ("state", "fields"),
    [
        ((3, -2), (3, -2)),
        ([0, 1, 2, 0, 0, 0, 0, 0, 9], ([0, 1, 2, 0, 0, 0, 0, 0, 9],)),
        ((2**64 - 1, 2**63, True), (2**64 - 1, 2**63, 1)),
        ((((1, 2), (3, 4)), "X"), ([1, 2, 3, 4], 0)),
        (["X", None, "O", None, None, None, None], ([1, 2, 0, 2, 2, 2, 2],)),
        ("X.O/...", ([3, 0, 2, 1, 0, 0, 0],)),
        (collections.namedtuple("Pits", "pits turn")([4, 4], 0), ([4, 4], 0)),
    ],
    ids=str,
)
def test_the_advice_for_a_state_that_is_no_int_runs(state, fields):
    assert run_advice(complaint(variant(Race, start=lambda self: state)))[1] == fields


def test_the_advice_makes_room_for_what_play_reaches():
    class Sowing(Game):
        def start(self):
            return (-1, -1, -1), 0

        def moves(self, state):
            pits, sown = state
            for pit in range(3):
                yield (*pits[:pit], sown, *pits[pit + 1 :]), sown + 1

        def ending(self, state):
            return LOSS if state[1] == 12 else None

    fields, _ = run_advice(complaint(Sowing()))
    assert tuple(fields.unpack(fields.pack([11, -1, 3], 12))) == ([11, -1, 3], 12)


@pytest.mark.parametrize(("state", "words"), [([7] * 90, "270 bits"), (([], 1), "empty list")])
def test_no_advice_is_given_that_would_not_run(state, words):
    message = complaint(variant(Race, start=lambda self: state))
    assert words in message and "self.fields" not in message
