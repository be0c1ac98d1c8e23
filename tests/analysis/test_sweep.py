import csv
import json

import pytest

import solver
from solver.analysis.sweep import find_period
from tests.analysis.own_games import Countdown


def test_oddswins_skips_even_strips_and_has_period_8(run):
    result = run("sweep", "oddswins", "cells=1..21")
    assert "period 8 from cells=1 to 21: a loss when cells mod 8 is 5, otherwise" in result.stdout
    assert result.stderr.count("Skipped") == 1 and "cells must be odd" in result.stderr


def test_json_and_csv_have_a_summary_for_each_allowed_setting(run):
    printed = json.loads(run("sweep", "oddswins", "cells=7,4..5", "--json").stdout)
    assert printed == [solver.solve(f"oddswins:cells={n}").to_dict() for n in (7, 5)]
    rows = csv.DictReader(
        run("sweep", "oddswins", "cells=5,7", "--csv", "--misere").stdout.splitlines()
    )
    assert [(row["cells"], row["misere"]) for row in rows] == [("5", "true"), ("7", "true")]


def test_two_options_make_a_grid_with_gaps_where_the_game_refuses():
    sweep = solver.sweep("misox", rows=[1, 3], cols="2..3")
    assert repr(sweep).splitlines()[1:] == [
        "rows  cols=2  cols=3",
        "   1       -      D3",
        "   3      D6      D9",
    ]
    assert list(sweep.skipped) == ["rows=1,cols=2"]
    assert sweep.to_pandas()["option_rows"].tolist() == [1, 3, 3]


def test_each_line_of_a_grid_has_its_own_period():
    sweep = solver.sweep(Countdown, "pile=1..12", "most=2,3,5")
    assert [(each.length, each.where) for each in sweep.periods] == [
        (3, {"most": 2}),
        (4, {"most": 3}),
    ]
    assert "most must be small" in sweep.skipped["pile=1,most=5"]


def test_switches_and_words_can_be_swept():
    assert [each.game for each in solver.sweep("misox", "misere=true/false")] == [
        "tictactoe",
        "tictactoe:misere",
    ]
    modes = solver.sweep("winners-or-losers", mode=["winners", "losers"])
    assert [each.value for each in modes] == ["loss", "win"]


def test_the_game_may_be_refused_until_the_swept_option_is_set(run):
    assert run("sweep", "tictactoe:line=4,rows=1", "cols=3..5").exit_code == 0


@pytest.mark.parametrize(
    ("series", "expected"),
    [
        ("WLWLWL", (2, 1)),
        ("WLWL", None),
        ("WWLWWLW", (3, 1)),
        ("DDWLWLWLWL", (2, 3)),
        ("WLWLWLWLD", None),
        ("WWLWW", None),
        ("WWWWWW", None),
        ("LDDDDDDD", None),
        ("W", None),
    ],
)
def test_a_period_needs_evidence(series, expected):
    period = find_period("n", dict(enumerate(series, 1)), {})
    assert (period and (period.length, period.start)) == expected


def test_scattered_settings_show_no_period():
    assert find_period("n", dict(zip([1, 2, 5, 9, 10, 20], "WLWLWL", strict=True)), {}) is None


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ("oddswins", "Name an option"),
        ("oddswins cells", "OPTION=A..B"),
        ("oddswins cells=", "no settings"),
        ("oddswins cell=1..3", "Did you mean 'cells'"),
        ("oddswins cells=9..1", "Write 1..9"),
        ("oddswins cells=1..x", "whole number"),
        ("oddswins cells=1..999999999999999999999", "at most 10,000"),
        ("quox rows=1..999 cols=1..999", "at most 10,000"),
        ("quox rows=1..2,cols=1..2", "Put a space"),
        ("oddswins cells=1 cells=3", "swept twice"),
        ("oddswins cells=2,4", "refuses every setting"),
        ("winners-or-losers mode=choose..losers", "takes no range"),
        ("oddswins cells=1..3 --plot nowhere/a.png", "folder does not exist"),
    ],
)
def test_a_wrong_call_is_refused_before_any_solve(run, tables, words, cause):
    result = run("sweep", *words.split())
    assert (result.exit_code, list(tables.iterdir())) == (2, [])
    assert cause in result.stderr
