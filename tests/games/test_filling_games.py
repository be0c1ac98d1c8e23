"""`FillingGame`: its rules, its errors, which engine takes it, and what stays impartial."""

import re
from functools import cache
from pathlib import Path

import pytest

import solver
from games import LOSS, WIN, FillingGame, Game, Grid, Quox, Tactox, WinnersOrLosers, bits
from games.kit.errors import RulesError
from games.kit.traits import is_impartial, keeps_rules_of
from solver.engines.choose import engine_for
from solver.engines.filling.engine import FillingEngine
from solver.engines.general.engine import GeneralEngine
from solver.loading.catalogue import has_unproved_symmetry
from solver.runtime.progress import Progress
from tests.engines.test_filling import table

CRAM = Path(__file__).parents[2] / "docs" / "examples" / "cram.py"


class Hooks(FillingGame):
    """Single cells, and a shape that only the diagonal reflection keeps."""

    last_move_loses = True

    def __init__(self):
        self.grid = Grid(4, 4)
        self.masks = {*bits(self.grid.full), *(0b1_0011 << 5 * n for n in range(3))}


class RowsOnly(Quox):
    def __init__(self):
        super().__init__(4, 4)
        self.straights = self.straights[:4]


class ShortRuns(Tactox):
    def __init__(self):
        super().__init__(4, 4)
        self.runs = [run for run in self.runs if run.bit_count() < 3]


class EndsEarly(Tactox):
    def __init__(self):
        super().__init__(3, 3)
        self.lines = self.grid.lines(3)

    def ending(self, state):
        return LOSS if self.lines.within(state) else None


@pytest.mark.parametrize("game", [f"{CRAM}:cols=5", f"{CRAM}:cols=5,misere", Hooks, RowsOnly])
@pytest.mark.slow
def test_the_two_engines_agree_row_for_row(job, game):
    game = solver.load_game(game)
    engine = engine_for(game, job(1))
    assert isinstance(engine, FillingEngine)
    assert table(engine) == table(GeneralEngine(game, job(1)))


@pytest.mark.parametrize(
    ("rows", "cols"), [(1, 1), (3, 3), (4, 4), pytest.param(4, 5, marks=pytest.mark.slow)]
)
def test_cram_agrees_with_recursion(tmp_path, rows, cols):
    cells = frozenset((row, col) for row in range(rows) for col in range(cols))
    dominoes = [{(r, c), other} for r, c in cells for other in [(r + 1, c), (r, c + 1)]]

    @cache
    def wins(empty):
        return False in [wins(empty - domino) for domino in dominoes if domino <= empty]

    value = "win" if wins(cells) else "loss"
    for value_only in False, True:
        summary = solver.solve(
            f"{CRAM}:rows={rows},cols={cols}", tables=tmp_path, value_only=value_only
        )
        assert (summary.value, summary.positions) == (value, wins.cache_info().currsize)


def test_a_lack_of_memory_for_the_filling_engine_is_told(job):
    class Notices(Progress, list):
        notice = list.append

    short = job(1, 4 << 30, notices := Notices())
    for quiet in Tactox(), Quox(), Tactox(7, 7):  # fits, too small to gain, and out of reach
        engine_for(quiet, short)
    assert not notices
    assert isinstance(engine_for(Tactox(6, 6), short), GeneralEngine)
    assert re.search(r"about 7\d\S*G of memory, or \S+G with --value-only", notices[0])


def test_the_defaults_name_moves_and_keep_only_true_symmetries():
    game = Hooks()
    assert game.move_name(0, 0b1_0011) == "a1+b1+a2"
    assert game.parse(game.format(0b1_0011)) == 0b1_0011
    assert sorted(game.symmetries(0b10)) == [0b10, 0b1_0000]
    assert (game.ending(0), game.ending(game.grid.full)) == (None, WIN)


def test_a_subclass_of_a_built_in_game_gets_its_own_moves():
    assert len(list(RowsOnly().moves(0))) == 4 * 15
    assert len(list(ShortRuns().moves(0))) == 16 + 24
    assert list(EndsEarly().moves(0)) == list(Tactox(3, 3).moves(0))


def test_a_subclass_that_changes_the_rules_goes_to_the_general_engine(job):
    class NoCorner(Tactox):
        def moves(self, state):
            yield from (child for child in super().moves(state) if state or not child & 1)

    patched = Tactox()
    patched.ending = lambda state: None
    assert isinstance(engine_for(Tactox(), job(1)), FillingEngine)
    for game in NoCorner(), EndsEarly(), patched:
        assert not keeps_rules_of(game, FillingGame)
        assert isinstance(engine_for(game, job(1)), GeneralEngine)


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({"masks": [1]}, r"must set self\.grid"),
        ({"grid": (2, 2), "masks": [1]}, r"must set self\.grid"),
        ({"grid": Grid(2, 2)}, r"must set self\.masks"),
        ({"grid": Grid(2, 2), "masks": 3}, r"must set self\.masks"),
        ({"grid": Grid(2, 2), "masks": [1], "last_move_loses": 1}, "to True or False, not"),
        *(
            ({"grid": Grid(2, 2), "masks": [1, mask]}, "is not a set of cells of the 2x2 grid")
            for mask in (0, -1, 16, 1.0, "a1", (0, 1))
        ),
    ],
)
def test_a_missing_or_bad_setting_is_named(tmp_path, fields, message):
    class Faulty(FillingGame):
        def __init__(self):
            vars(self).update(fields)

    with pytest.raises(RulesError, match=message):
        solver.solve(Faulty, tables=tmp_path)


def test_a_change_of_rules_forfeits_impartial():
    class Declared(Game):
        impartial = True

    class Retitled(Declared):
        title = "Other"

    class Changed(Declared):
        def ending(self, state):
            return LOSS

    class Redeclared(Changed):
        impartial = True

    yes = Quox(), Tactox(), Hooks(), WinnersOrLosers(mode="losers"), Retitled(), Redeclared()
    assert all(map(is_impartial, yes))
    assert not any(map(is_impartial, [WinnersOrLosers(), EndsEarly(), Changed(), Game()]))


def test_the_turns_of_a_users_own_grid_are_not_taken_on_trust(job):
    class Twisted(Grid):
        def turn(self, state, turn):
            return state if state.bit_count() < 3 else super().turn(state, turn)

    game = Tactox(4, 4)
    assert not has_unproved_symmetry(game)
    game.grid = Twisted(4, 4, layers=1)
    assert has_unproved_symmetry(game)
    assert isinstance(engine_for(game, job(1)), GeneralEngine)


@pytest.mark.parametrize(("kind", "source"), [(Quox, "straights"), (Tactox, "runs")])
def test_an_edit_after_first_use_changes_the_moves(kind, source):
    game = kind(1, 2)
    assert len(solver.query(game).moves) == 3
    setattr(game, source, (1, 2))
    assert len(solver.query(game).moves) == 2
