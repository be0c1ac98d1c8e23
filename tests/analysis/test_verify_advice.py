"""Verify names the rule that a table disagrees with, and its advice works."""

import pytest

import solver
from games import LOSS, WIN
from solver.analysis.verify import verify_table
from tests.analysis.forging import forge, forge_as
from tests.analysis.own_games import Countdown, Pins


class EndsEarly(Countdown):
    def ending(self, state):
        return LOSS if state in (0, 7) else None


class SkipsAMove(Countdown):
    def moves(self, state):
        yield state - 1
        if state not in (1, 8):
            yield state - 2


class Tiered(Countdown):
    def tier(self, state):
        return int(state < 5)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("game", "made_by", "words"),
    [
        (Countdown, EndsEarly, r"with ending\(\)\. The row of '7 X'"),
        (EndsEarly, Countdown, r"with ending\(\)\. The row of '7 X'"),
        (Countdown, SkipsAMove, r"with moves\(\)\. The row of '8 X'"),
        (Countdown, Tiered, r"with tier\(\)\. A row is missing: '4 X'"),
    ],
)
def test_a_table_of_other_rules_is_cured_by_a_new_solve(tables, game, made_by, words):
    forge_as(game, made_by)
    with pytest.raises(solver.TableError, match=words) as caught:
        solver.verify(game, all=True)
    assert "made by other rules" in str(caught.value) and "--force" in str(caught.value)
    solver.solve(game, force=True)
    assert solver.verify(game, all=True).checked == 31


def test_a_row_under_another_image_is_laid_to_the_symmetries(tables):
    forge(Pins, lambda rows: rows.update({(0, 6): rows.pop((0, 3))}))
    with pytest.raises(solver.TableError, match=r"with symmetries\(\)\. A row is missing"):
        solver.verify(Pins)


def test_rules_that_fail_only_at_a_stray_row_are_not_blamed(tables):
    class Bounded(Countdown):
        def ending(self, state):
            return ([LOSS] + [None] * 30)[state]

    forge(Bounded, lambda rows: rows.update({(0, 99): [WIN, 0]}))
    with pytest.raises(solver.TableError, match=r"no game reaches it.*--force"):
        solver.verify(Bounded)


@pytest.mark.parametrize(
    ("moves", "words"), [(lambda: [], "has no move"), (lambda: [1 // 0], "ZeroDivisionError")]
)
def test_rules_that_fail_in_play_must_be_corrected(tables, moves, words):
    solver.solve(Countdown)
    table = solver.open_table(Countdown)
    usual = table.game.moves
    table.game.moves = lambda state: moves() if state == 7 else usual(state)
    with pytest.raises(solver.RulesError, match=words) as caught:
        verify_table(table.reader)
    assert "are at fault" in str(caught.value) and "--force" not in str(caught.value)
