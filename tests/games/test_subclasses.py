"""A subclass of a built-in game is solved by its own rules, and keeps only what still fits them."""

from functools import cache

import pytest

import solver
from games import LOSS, WIN, Quox, RubiksMagic, Tactox, bits
from games.kit.errors import RulesError
from games.kit.traits import keeps_rules_of
from tests.reference import magic, naive

OWN_GRID = """
from games import Grid, RubiksMagic


class Wider(Grid):
    def beside(self, mask):
        return {}


class Mine(RubiksMagic):
    def __init__(self):
        super().__init__(2, 3, line=2)
        self.grid = Wider(2, 3)
"""


def outcome(summary):
    return summary.value, summary.remoteness, summary.positions, summary.wins, summary.losses


@pytest.mark.slow
def test_other_symmetries_do_not_inherit_the_shortcuts():
    class TurnsOnly(RubiksMagic):
        def symmetries(self, state):
            crosses, noughts, down = self.tiles.unpack(state)
            for turn in range(self.grid.turns):
                yield self.tiles.turned(crosses, noughts, down, turn)

    usual, own = (solver.solve(kind(2, 3, line=2)) for kind in (RubiksMagic, TurnsOnly))
    assert outcome(own) == outcome(usual)
    assert own.rows > 3 * usual.rows
    solver.check(TurnsOnly(2, 3, line=2), playouts=2)


@pytest.mark.slow
def test_other_tiers_keep_the_counts():
    class FewerTiers(RubiksMagic):
        def tier(self, state):
            return super().tier(state) + 2

    own, usual = (solver.solve(kind(2, 3)) for kind in (FewerTiers, RubiksMagic))
    assert outcome(own) == outcome(usual)


def test_a_subclass_may_build_on_a_shortcut():
    class Own(RubiksMagic):
        def symmetries(self, state):
            yield state

        def class_size(self, state):
            return super().class_size(state) // 8

    game = Own()
    assert game.class_size(game.parse("X.../..../..../....")) == 1


@pytest.mark.slow
def test_a_grid_with_diagonal_neighbours_plays_as_diagonal_flips(tmp_path):
    (tmp_path / "mine.py").write_text(OWN_GRID.format("self.around(mask)"))
    built_in = solver.solve("rubiks-magic:rows=2,cols=3,line=2,diagonal-flips")
    assert outcome(solver.solve(tmp_path / "mine.py")) == outcome(built_in)
    solved = naive.solve(magic.RubiksMagic(2, 3, 2, False, diagonal_flips=True))
    found = solver.open_table(tmp_path / "mine.py").probe(list(solved))
    assert list(zip(found.value, found.remoteness.tolist(), strict=True)) == list(solved.values())


def test_an_inherited_method_that_fails_is_named_with_the_users_file(tmp_path):
    (tmp_path / "mine.py").write_text(OWN_GRID.format("self.full if mask else 0"))
    with pytest.raises(RulesError, match=r"Mine, in .*mine\.py, inherits RubiksMagic\.move_name"):
        solver.solve(tmp_path / "mine.py")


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

    assert outcome(solver.solve(Singles())) == ("win", 9, 512, 256, 256)
    summary = solver.solve(Dominoes)
    expected = by_recursion(children, lambda state: None if children(state) else WIN)
    assert (summary.value, summary.positions) == expected


def test_last_move_loses_counts_in_an_inherited_ending():
    class Declares(Quox):
        last_move_loses = True

    class Wraps(Declares):
        def ending(self, state):
            return super().ending(state)

    assert (
        outcome(solver.solve(Declares(2, 3)))
        == outcome(solver.solve(Wraps(2, 3)))
        == outcome(solver.solve(Quox(2, 3, misere=True)))
    )
    assert outcome(solver.solve(Wraps(1, 1)))[0] == "loss"


@pytest.mark.parametrize("base", [Quox, Tactox, RubiksMagic])
def test_a_game_that_is_added_to_the_package_is_solved_by_its_own_rules(base):
    class Added(base):
        __module__ = "games.added"

        def ending(self, state):
            return LOSS if state else None

    assert not keeps_rules_of(Added(), base)
    summary = solver.solve(Added(3, 4), table=False)
    assert (summary.value, summary.remoteness) == ("win", 1)
