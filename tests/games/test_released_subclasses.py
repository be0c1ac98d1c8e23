"""A subclass of a built-in game is solved by its own settings and rules."""

from functools import cache

import pytest

import solver
from games import LOSS, WIN, ConnectFour, Quox, RubiksMagic, Tactox, bits
from games.kit.traits import keeps_rules_of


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


def test_a_subclass_plays_by_its_own_masks():
    class Singles(Quox):
        def __init__(self):
            super().__init__()
            self.masks = list(bits(self.grid.full))

    class Dominoes(Tactox):
        def __init__(self):
            super().__init__(1, 7)
            self.masks = [mask for mask in self.masks if mask.bit_count() == 2]

    def children(state):
        return [state | 3 << n for n in range(6) if not state & 3 << n]

    assert outcome(Singles()) == ("win", 9, 512, 256)
    summary = solver.solve(Dominoes)
    expected = by_recursion(children, lambda state: None if children(state) else WIN)
    assert (summary.value, summary.positions) == expected


def test_last_move_loses_counts_in_an_inherited_ending():
    class Declares(Quox):
        last_move_loses = True

    class Wraps(Declares):
        def ending(self, state):
            return super().ending(state)

    assert outcome(Declares(2, 3)) == outcome(Wraps(2, 3)) == outcome(Quox(2, 3, misere=True))
    assert outcome(Wraps(1, 1))[0] == "loss"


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
