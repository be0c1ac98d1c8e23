"""Games with extra turns and points, through each command."""

import csv
import functools
import itertools
import json
import re
import shutil
from pathlib import Path
from typing import ClassVar

import duckdb
import numpy as np
import pyarrow.parquet as pq
import pytest

import solver
from games import LOSS, Game, Move, Points, Step
from games.kit.errors import MOVES, RulesError, TableError
from solver.loading.spec import load_game
from solver.rules.checking.symmetry import check_classes
from solver.rules.compiling import compiled_rules
from solver.rules.plain import PlainRules
from solver.tables.manifest import checksum
from solver.web import schemas
from solver.web.library import Library
from solver.web.scenes import scenes
from tests.reference import with_steps

ROOT = Path(__file__).parents[2]
DOTS = str(ROOT / "docs" / "examples" / "dots_and_boxes.py")
SMALL = f"{DOTS}:rows=1,cols=2"
FROZEN = ROOT / "tests" / "data" / "format2"
# On 2x2 boxes, these are the sides of the top left one. O draws the last, and moves again.
FIRST_BOX = "b1 a2 c2 b3"


def boxes_naively(rows, cols):
    """The margin of every state. An edge is the pair of dots that it joins."""
    dots = [(y, x) for y in range(rows + 1) for x in range(cols + 1)]
    edges = [(a, b) for a in dots for b in dots if (b[0] - a[0], b[1] - a[1]) in ((0, 1), (1, 0))]
    squares = [
        {(y, x), (y, x + 1), (y + 1, x), (y + 1, x + 1)} for y in range(rows) for x in range(cols)
    ]

    @functools.cache
    def boxes(drawn):
        return sum(sum(square >= set(edge) for edge in drawn) == 4 for square in squares)

    @functools.cache
    def margin(drawn):
        children = [drawn | {edge} for edge in edges if edge not in drawn]
        gains = ((boxes(child) - boxes(drawn), margin(child)) for child in children)
        return max((gain + rest if gain else -rest for gain, rest in gains), default=0)

    def state(drawn):
        return sum(1 << (a[0] + b[0]) * (2 * cols + 1) + a[1] + b[1] for a, b in drawn)

    every = (itertools.combinations(edges, size) for size in range(len(edges) + 1))
    return {state(drawn): margin(frozenset(drawn)) for drawn in itertools.chain(*every)}


def test_dots_and_boxes_at_every_position():
    table, margins = solver.open_table(DOTS), boxes_naively(2, 2)
    assert table.probe(list(margins)).margin.tolist() == list(margins.values())
    assert (table.summary.value, table.summary.remoteness, table.summary.margin) == ("win", None, 2)
    assert table.summary.positions == len(margins) == 4096
    end = table.probe(max(margins))
    assert repr(end) == "Outcome(value='draw', remoteness=0, margin=0, chances=None)"


def test_an_answer_after_moves_has_the_lead_and_its_text_adds_it(run):
    printed = json.loads(run("query", DOTS, "--moves", FIRST_BOX, "--json").stdout)
    margin = boxes_naively(2, 2)[1 << 1 | 1 << 5 | 1 << 7 | 1 << 11]
    assert (printed["to_move"], printed["lead"], printed["margin"]) == ("O", 1, margin)
    assert [move["best"] for move in printed["moves"]] == [
        move["margin"] == margin for move in printed["moves"]
    ]
    text = run("query", DOTS, "--moves", FIRST_BOX, "--line").stdout
    assert (margin, printed["value"]) == (-1, "draw")
    assert "O to move draws, from 1 ahead now." in text
    assert re.search(r"draw +best", text) and "for ever" not in text
    assert solver.query(DOTS, moves=f"{FIRST_BOX} d1").lead == -1
    assert solver.query(DOTS, moves=FIRST_BOX, from_here=True).to_dict() == printed
    assert "lead" not in solver.query(DOTS).to_dict()


@pytest.mark.parametrize("options", ["", ",misere"])
def test_the_best_line_ends_with_the_margin_as_its_lead(options):
    start = solver.query(SMALL + options, line=True)
    end = solver.query(SMALL + options, moves=start.line)
    assert start.margin == with_steps.margins(load_game(SMALL + options))[0]
    assert (end.remoteness, end.lead * (1 if end.to_move == "X" else -1)) == (0, start.margin)


def test_batches_exports_and_rows_have_margins(run, tmp_path):
    game, margins = load_game(SMALL), boxes_naively(1, 2)
    batch = run("query", SMALL, "--batch", "-", input="\n".join(map(game.format, margins))).stdout
    assert [int(row["margin"]) for row in csv.DictReader(batch.splitlines())] == [*margins.values()]
    by_key = {game.canonical(state): margin for state, margin in margins.items()}
    solver.export(SMALL, tmp_path / "rows.parquet")
    exported = pq.read_table(tmp_path / "rows.parquet").to_pylist()
    for rows in exported, solver.export(SMALL).to_list():
        assert {row["key"]: row["margin"] for row in rows} == by_key
    assert {row.key: row.margin for row in solver.open_table(SMALL)} == by_key


@pytest.mark.slow
def test_reports_and_their_plots(tmp_path):
    sweep = solver.sweep(f"{DOTS}:rows=1", cols=range(1, 4))
    assert [each.margin for each in sweep] == [boxes_naively(1, cols)[0] for cols in (1, 2, 3)]
    comparison, stats = solver.compare(DOTS, f"{DOTS}:misere"), solver.stats(DOTS)
    assert max(each.margin for each in comparison.openings[:12]) == stats.margin == 2
    assert "win by 2" in str(comparison) and "win by 2" in str(stats) and "loss by 1" in str(sweep)
    for report in sweep, comparison, stats:
        assert report.plot().axes
    assert "margin (points)" in [axes.get_ylabel() for axes in sweep.plot().axes]


def test_play_counts_the_points_already_gained(run):
    shown = run(
        "play", f"{DOTS}:rows=1,cols=1", input="\n".join(["b1", "a2", "c2", "b3"] * 3)
    ).stdout
    assert "O leads by 1." in shown and "O has won by 1. You lose." in shown


def test_scenes_and_the_api_count_the_lead():
    solver.solve(DOTS)
    variant = Library([DOTS]).variant(DOTS)

    def scene_after(moves):
        scene = {"position": "", "lead": 0}
        for move in moves:
            scene = scenes(variant, scene["position"], move, None, scene["lead"])["scene"]
        return scene

    scene = scene_after(FIRST_BOX.split())
    assert (scene["lead"], scene["to_move"], scene["outcome"]["brief"]) == (1, "O", "0")
    assert all((move["mistake"] is None) == move["best"] for move in scene["moves"])
    assert scene_after(solver.query(DOTS, line=True).line)["verdict"] == "X has won by 2"
    schemas.Answer.model_validate(solver.query(DOTS, moves=FIRST_BOX).to_dict())


def test_a_solve_may_start_elsewhere():
    margin = boxes_naively(2, 2)[1 << 1 | 1 << 5 | 1 << 7]
    assert solver.solve(f"{DOTS}:start=+-+.+/|.|../+.+.+/...../+.+.+").margin == margin


# Table format 2


def test_a_frozen_table_opens_and_reads_as_documented(tmp_path):
    shutil.copytree(FROZEN, tmp_path, dirs_exist_ok=True)
    table = solver.open_table(str(tmp_path / "coins.py"), tables=tmp_path, solve=False)
    margins = with_steps.margins(table.game)
    assert {row.key: row.margin for row in table} == margins
    stored = duckdb.sql(f"SELECT key, margin FROM '{table.folder}/*.parquet'")
    assert dict(stored.fetchall()) == margins
    manifest = json.loads((table.folder / "_manifest.json").read_text())
    assert (manifest["format"], manifest["valuation"]) == (2, "margin")
    assert manifest["summary"]["margin"] == margins[6]


def rewrite_manifest(folder, change):
    manifest = json.loads((folder / "_manifest.json").read_text())
    change(manifest)
    (folder / "_manifest.json").write_text(json.dumps(manifest | {"checksum": checksum(manifest)}))


@pytest.mark.parametrize(
    ("change", "complaint"),
    [
        (lambda manifest: manifest["summary"].update(margin=7), "start as .* by 7|start as draw"),
        (lambda manifest: manifest["summary"].update(margin="7"), "other rules"),
        (lambda manifest: manifest.update(valuation="other"), "other rules"),
        (lambda manifest: manifest.pop("valuation"), "lacks a field"),
        (lambda manifest: manifest.update(format=4), "newer"),
    ],
)
def test_a_wrong_manifest_is_found(tables, change, complaint):
    rewrite_manifest(Path(solver.solve(SMALL).table), change)
    with pytest.raises(TableError, match=complaint):
        solver.verify(SMALL)


class Countdown(Game):
    """Take one or two. Taking two earns another turn."""

    def start(self):
        return 6

    def moves(self, state):
        yield state - 1
        if state > 1:
            yield Step(state - 2, again=True)

    def ending(self, state):
        return None if state else LOSS


class ForPoints(Countdown):
    scored = True

    def moves(self, state):
        yield Step(state - 1, points=state)

    def ending(self, state):
        return None if state else Points(2)


def test_extra_turns_alone_stay_in_format_1():
    manifest = json.loads(Path(solver.solve(Countdown).table, "_manifest.json").read_text())
    assert manifest["format"] == 1 and "valuation" not in manifest


@pytest.mark.slow
def test_verify_finds_a_wrong_margin(tables):
    class Generous(ForPoints):
        def ending(self, state):
            return None if state else Points(3)

    ours, theirs = (Path(solver.solve(game).table) for game in (ForPoints, Generous))
    parts = json.loads((theirs / "_manifest.json").read_text())["parts"]
    shutil.copy(theirs / parts[0]["file"], ours)
    rewrite_manifest(ours, lambda manifest: manifest.update(parts=parts))
    with pytest.raises(TableError, match="holds win by 3, but its ending is win by 2"):
        solver.verify(ForPoints)


# Ways to write them, and to be wrong


def test_a_named_move_may_carry_a_step_and_the_mover_follows_it():
    class Named(Countdown):
        def named_moves(self, state):
            return map(Move, ["one", "two"], self.moves(state))

    assert [solver.query(Named, moves=m).to_move for m in ("one", "two", "two one")] == [*"OXO"]


class Unscored(Countdown):
    def moves(self, state):
        yield Step(state - 1, points=state == 2)


class UnscoredEnding(Countdown):
    def ending(self, state):
        return None if state else Points(0)


class ScoredWithValue(Countdown):
    scored = True


class TooManyPoints(ForPoints):
    def moves(self, state):
        yield Step(state - 1, points=-(1 << 62) * 2)


class HalfPoints(ForPoints):
    def moves(self, state):
        yield Step(state - 1, points=0.5)


class TooWideAMargin(ForPoints):
    def moves(self, state):
        yield Step(state - 1, points=10**9, again=True)


class ScoredWithChance(ForPoints):
    throws: ClassVar = {"heads": 1, "tails": 1}


class Repeating(ForPoints):
    def moves(self, state):
        yield from (state - 1, 6)


class WrongMover(Countdown):
    def moves(self, state):
        yield Step(state - 1, again=True)

    def mover(self, state):
        return "XO"[state % 2]


class NamesDropTheStep(Countdown):
    def named_moves(self, state):
        return [Move(str(taken), state - taken) for taken in (1, 2) if taken <= state]


class Mirrored(ForPoints):
    """States 1 and 2 are images of each other."""

    def moves(self, state):
        yield from (1, 2) if state == 6 else [self.last_move(state)]

    def symmetries(self, state):
        yield 3 - state if state in (1, 2) else state


class SymmetryChangesPoints(Mirrored):
    def last_move(self, state):
        return Step(0, points=state)


class SymmetryChangesTurn(Mirrored):
    def last_move(self, state):
        return Step(0, again=state == 1)


@pytest.mark.parametrize(
    ("game", "cause"),
    [
        (Unscored, "points=1. Only a scored game has points"),
        (UnscoredEnding, "Only a scored game has points"),
        (ScoredWithValue, r"In a scored game, return Points\(n\)"),
        (TooManyPoints, "limit is 1,000,000,000 points"),
        (HalfPoints, "must be a whole number, not 0.5"),
        (TooWideAMargin, "margin passes 1,000,000,000"),
        (ScoredWithChance, "scored game cannot have chance"),
        (Repeating, "can repeat a position"),
        (WrongMover, "O moves next, but the move is a Step with again=True"),
        (NamesDropTheStep, "the same `again` and `points`"),
        (SymmetryChangesPoints, "symmetry is false.*points=.*unlike its counterpart"),
        (SymmetryChangesTurn, "symmetry is false.*again=.*unlike its counterpart"),
    ],
)
def test_a_fault_is_refused_by_its_cause(game, cause):
    with pytest.raises(RulesError, match=cause):
        solver.solve(game)


@pytest.mark.slow
@pytest.mark.parametrize("game", [Unscored, UnscoredEnding, ScoredWithValue, TooManyPoints])
@pytest.mark.slow
def test_compiled_rules_refuse_what_plain_ones_do(game):
    with pytest.raises(RulesError, match=r"(?i)points"):
        compiled_rules(game()).expand(np.arange(7), np.empty(MOVES, np.int64))


@pytest.mark.parametrize("game", [SymmetryChangesPoints, SymmetryChangesTurn])
def test_the_check_of_every_class_compares_turns_and_points(game):

    with pytest.raises(RulesError, match="unlike its counterpart"):
        check_classes(game(), PlainRules(game()), np.array([1]))


def test_two_moves_to_one_state_solve_but_cannot_share_move_name():
    class Twins(ForPoints):
        def moves(self, state):
            yield from (Step(state - 1, points=1), Step(state - 1, again=True))

        def move_name(self, state, child):
            return "down"

    assert solver.solve(Twins).margin == with_steps.margins(Twins())[6]
    with pytest.raises(RulesError, match="Two moves lead to one state but differ"):
        solver.check(Twins, playouts=1)


OVER = Points(-1)


class Reworked(ForPoints):
    """Steps that are constants, are read back, are mixed with states, and overflow on the way."""

    last = Step(0, points=5)

    def moves(self, state):
        for step in super().moves(state):
            yield Step(step.state, again=step.points % 2 or step.again, points=-step.points)
        yield from [state - 1, Step(state // 2, points=(state << 56) * 3 >> 56), self.last]

    def ending(self, state):
        return OVER if state == 0 else Points(n=state) if state == 9 else None


@pytest.mark.slow
def test_compiled_steps_mean_what_plain_ones_do():
    compiled, states = compiled_rules(Reworked()), np.arange(50)
    ours, theirs = (
        rules.expand(states, np.empty(MOVES, np.int64))
        for rules in (compiled, PlainRules(Reworked()))
    )
    assert 0 < compiled.handed_back < len(states)
    for name in "endings", "ends", "children", "again", "points", "ending_points":
        assert np.array_equal(getattr(ours, name), getattr(theirs, name)), name


def test_puzzles_are_exported_from_a_scored_game():
    class Greedy(Game):
        """Taking two gains a point, and taking one loses three."""

        scored = True

        def start(self):
            return 3

        def moves(self, state):
            yield Step(state - 1, points=-3)
            if state > 1:
                yield Step(state - 2, points=1)

        def ending(self, state):
            return None if state else Points(0)

    # Margins: 1 is -3; 2 is +1, or 0 by taking one; 3 is +4, or -4 by taking one.
    puzzles = solver.export(Greedy, unique_best=True)
    assert [(row.key, row.margin) for row in puzzles] == [(2, 1), (3, 4)]
