"""A game written for solvox 1.0 is the same game, whichever of today's names it uses."""

import importlib
from functools import cache

import pytest

import solver
from games import LOSS, WIN, ConnectFour, Grid, Quox, RubiksMagic, Tactox, bits
from games.kit.traits import keeps_rules_of

NEW_NAMES = [
    *("masks", "last_move_loses", "impartial", "scored", "priority", "rule_only_options"),
    *("fields", "blocked", "_parameters", "_flip_rules", "_flip_reach", "_stuck_value", "_unset"),
]


def outcome(game):
    summary = solver.solve(game)
    return summary.value, summary.remoteness, summary.positions, summary.wins


def by_recursion(children, ending):
    """The start's value and the number of positions, from rules that are restated here."""

    @cache
    def wins(state):
        if (over := ending(state)) is not None:
            return over == WIN
        return False in [wins(child) for child in children(state)]

    return "win" if wins(0) else "loss", wins.cache_info().currsize


@pytest.mark.parametrize("base", [Quox, Tactox, RubiksMagic])
@pytest.mark.parametrize("own", [(1, 2), lambda self: 7], ids=["data", "method"])
def test_new_names_may_be_a_games_own(base, own):
    def set_fields(self):
        base.__init__(self, 1, 4)
        vars(self).update(dict.fromkeys(NEW_NAMES, own))

    in_class = type("InClass", (base,), dict.fromkeys(NEW_NAMES, own))
    in_init = type("InInit", (base,), {"__init__": set_fields})
    assert outcome(in_class(1, 4)) == outcome(in_init()) == outcome(base(1, 4))


def test_masks_cannot_be_edited_in_vain():
    class Shorter(Tactox):
        def __init__(self):
            super().__init__(2, 3)
            self.masks = [mask for mask in self.masks if mask.bit_count() < 3]

    assert Tactox(1, 2).masks == (1, 3, 2)
    with pytest.raises(AttributeError, match="Tactox's `runs`"):
        Shorter()


def test_last_move_loses_counts_unless_the_subclass_has_its_own_ending():
    class Declares(Quox):
        last_move_loses = True

    class Applies(Declares):
        def ending(self, state):
            usual = super().ending(state)
            return usual.opposite if usual and self.last_move_loses else usual

    assert outcome(Declares(2, 3)) == outcome(Applies(2, 3)) == outcome(Quox(2, 3, misere=True))


def test_with_moves_of_its_own_play_goes_on_until_the_board_is_full():
    class SinglesLast(Tactox):
        def __init__(self):
            super().__init__(1, 7)
            self.runs = [3 << n for n in range(6)]

        def moves(self, state):
            return list(super().moves(state)) or [state | cell for cell in bits(127 ^ state)]

    def children(state):
        dominoes = [state | 3 << n for n in range(6) if not state & 3 << n]
        return dominoes or [state | 1 << n for n in range(7) if not state >> n & 1]

    summary = solver.solve(SinglesLast)
    expected = by_recursion(children, lambda state: WIN if state == 127 else None)
    assert (summary.value, summary.positions) == expected


def test_a_subclass_with_its_own_moves_needs_only_a_grid():
    class Singles(Quox):
        def __init__(self):
            self.grid = Grid(1, 5, layers=1)

        def moves(self, state):
            yield from (state | cell for cell in bits(31 ^ state))

    assert outcome(Singles()) == ("win", 5, 32, 16)
    assert Singles().ending(31) == LOSS


def test_a_subclass_of_connect_four_may_have_helpers_of_any_name():
    class Helped(ConnectFour):
        def _after(self, state, column):
            raise AssertionError

        _completing = _after

    game = Helped(4, 4)
    assert game.format(game.parse("22")) == "..../..../.O../.X.."
    assert solver.solve(game, value_only=True).value == "draw"


@pytest.mark.parametrize("base", [Quox, Tactox, RubiksMagic])
def test_a_game_that_is_added_to_the_package_is_solved_by_its_own_rules(base):
    class Added(base):
        __module__ = "games.added"

        def ending(self, state):
            return LOSS if state else None

    assert not keeps_rules_of(Added(), base)
    summary = solver.solve(Added(3, 4), table=False)
    assert (summary.value, summary.remoteness) == ("win", 1)


def test_its_imports_still_work():
    position, game = importlib.import_module("games.position"), Quox(1, 2)
    first = position.read_position(game, ".. O")
    moves = position.legal_moves(game, first.state)
    assert position.list_moves(moves) == "a1 b1 a1+b1"
    last = position.play_moves(game, first, [position.find_move(game, moves, "B1+A1").name])
    assert importlib.import_module("games.game").result(game, last.state) == LOSS
