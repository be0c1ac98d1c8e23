"""A user's own game, in a file or in the running process."""

import dataclasses
import importlib
import json
import subprocess
import sys
import sysconfig
import textwrap
from pathlib import Path

import numpy as np
import pytest

import solver
from games import LOSS, Game
from games.kit.errors import MOVES, RulesError
from solver.loading.spec import load_game
from solver.rules.compiling import compiled_rules

TAKE_AWAY = """
    from games import LOSS, Game
    {setup}

    class TakeAway(Game):
        def __init__(self, stones=12):
            self.stones = stones

        def start(self):
            return self.stones

        def moves(self, state):
            for taken in range(1, min(state, most()) + 1):
                yield state - taken

        def ending(self, state):
            return LOSS if state == 0 else None
"""


def write(path, setup):
    path.parent.mkdir(exist_ok=True)
    path.write_text(textwrap.dedent(TAKE_AWAY).format(setup=setup))
    return str(path)


def outcome(game, tables):
    summary = solver.solve(game, tables=tables)
    return summary.value, summary.remoteness


def compiled_children(game, state):
    rules = compiled_rules(load_game(game))
    return rules.expand(np.array([state]), np.empty(MOVES, np.int64)).children.tolist()


def test_options_follow_the_files_name(tmp_path, tables):
    game = write(tmp_path / "take away.py", "def most(): return 3")
    assert outcome(game, tables) == ("loss", 6)
    assert outcome(f"{game}:stones=13", tables) == ("win", 7)
    assert outcome(f"{game}:STONES=13,misere", tables) == ("loss", 7)


@pytest.mark.parametrize("in_helper", [False, True])
@pytest.mark.slow
def test_edited_rules_are_compiled_and_solved_afresh(tmp_path, tables, in_helper):
    for most, expected in (3, ("loss", 6)), (4, ("win", 5)), (3, ("loss", 6)):
        rule = f"def most(): return {most}"
        (tmp_path / "house_rules.py").write_text(rule if in_helper else "")
        game = write(tmp_path / "take.py", "from house_rules import most" if in_helper else rule)
        assert outcome(game, tables) == expected
        assert compiled_children(game, 12) == [11, 10, 9, 8][:most]


def test_two_folders_may_hold_files_of_the_same_names(tmp_path, tables):
    for folder, most, expected in ("a", 3, ("loss", 6)), ("b", 4, ("win", 5)):
        game = write(tmp_path / folder / "take.py", "from house_rules import most")
        (tmp_path / folder / "house_rules.py").write_text(f"def most(): return {most}")
        assert outcome(game, tables) == expected


@pytest.mark.parametrize("is_imported", [False, True])
def test_a_helper_beside_the_game_beats_one_beside_the_script(
    tmp_path, tables, monkeypatch, is_imported
):
    for folder, most in ("v1", 3), ("v2", 4):
        game = write(tmp_path / folder / "take.py", "from take_rules import most")
        (tmp_path / folder / "take_rules.py").write_text(f"def most(): return {most}")
    monkeypatch.syspath_prepend(tmp_path / "v1")
    theirs = importlib.import_module("take_rules") if is_imported else None
    assert outcome(game, tables) == ("win", 5)
    assert sys.modules.pop("take_rules", None) is theirs


def test_a_file_beside_the_game_hides_no_library(tmp_path, tables):
    (tmp_path / "colorsys.py").write_text("raise ImportError")
    game = write(tmp_path / "take.py", "import colorsys\ndef most(): return 3")
    assert outcome(game, tables) == ("loss", 6)


@dataclasses.dataclass(frozen=True)
class Frozen(Game):
    pile: int = 10

    def start(self):
        return self.pile

    def moves(self, state):
        return range(max(state - 3, 0), state)

    def ending(self, state):
        return None if state else LOSS


def test_a_game_may_be_a_frozen_dataclass(tables):
    assert outcome(Frozen, tables) == ("win", 5)
    assert outcome(Frozen(pile=12), tables) == ("loss", 6)
    assert outcome(Frozen(start="4"), tables) == ("loss", 2)
    assert len(solver.list_tables()) == 3


@pytest.mark.parametrize("name", ["games.py", "solver.py"])
@pytest.mark.slow
def test_the_file_may_share_a_name_with_anything(tmp_path, tables, name):
    write(tmp_path / name, "import solver\ndef most(): return 3")
    command = [Path(sysconfig.get_path("scripts"), "solvox"), "solve", f"./{name}", "--json"]
    done = subprocess.run([*command, "--tables", tables], cwd=tmp_path, capture_output=True)
    assert done.returncode == 0, done.stderr
    assert json.loads(done.stdout)["remoteness"] == 6


@pytest.mark.parametrize("order", [1, -1])
def test_two_variants_in_one_process(tables, order):
    variants = [("blox", "loss"), ("blox:misere", "win"), ("blox:rows=3,cols=3", "loss")]
    for name, value in variants[::order]:
        assert solver.solve(name, tables=tables).value == value


@pytest.mark.parametrize(
    ("source", "words"),
    [
        ("x = 1", "must define one subclass of games.Game"),
        ("x = 1\ndef broken(:", "line 2"),
        ("import no_such_helper", "line 1: ModuleNotFoundError"),
        ("raise SystemExit", "line 1: SystemExit"),
        ("from games import Game\nclass A(Game): pass\nclass B(Game): pass", "It defines: A, B"),
    ],
)
def test_a_file_that_is_no_game(tmp_path, source, words):
    (tmp_path / "mine.py").write_text(source)
    with pytest.raises(RulesError, match=words):
        solver.solve(tmp_path / "mine.py")


class Wide(Game):
    """Take 1 to 3 of 12 stones. The start has every one of its bits set."""

    def __init__(self, bits=63):
        self.top = (1 << bits) - 1

    def start(self):
        return self.top

    def moves(self, state):
        for taken in range(1, min(3, 12 - (self.top - state)) + 1):
            yield state - taken

    def ending(self, state):
        return LOSS if self.top - state == 12 else None


def test_all_63_bits_may_be_used(tables):
    assert outcome(Wide(63), tables) == ("loss", 6)
    answer = solver.query(Wide(63), str(2**63 - 2), tables=tables)
    assert (answer.value, answer.remoteness) == ("win", 5)
    assert compiled_children(Wide(63), 2**63 - 1) == [2**63 - 2, 2**63 - 3, 2**63 - 4]


def test_257_bits_are_refused(tables):
    with pytest.raises(RulesError, match="257 bits, and the limit is 256"):
        solver.solve(Wide(257), tables=tables)


class SpacedHeaps(Game):
    """Nim, written `2 0`. Nothing here names the mover, though 0 can be typed for O."""

    def start(self):
        return 22

    def moves(self, state):
        tens, units = divmod(state, 10)
        return [10 * n + units for n in range(tens)] + [10 * tens + n for n in range(units)]

    def ending(self, state):
        return None if state else LOSS

    def format(self, state):
        return " ".join(f"{state:02}")

    def parse(self, text):
        return int("".join(text.split()[:2]))


class SpacedMarks(SpacedHeaps):
    def format(self, state):
        return super().format(state).translate(str.maketrans("012", ".OX"))

    def parse(self, text):
        return super().parse(text.translate(str.maketrans(".OX", "012")))


@pytest.mark.parametrize(
    ("game", "typed", "to_move", "printed"),
    [
        (SpacedHeaps, "2 0", "X", "2 0 X"),
        (SpacedHeaps, "2 0 O", "O", "2 0 O"),
        (SpacedMarks, "X O", "X", "X O X"),
        (SpacedMarks, "X O O", "O", "X O O"),
        (SpacedMarks, "O X X", "X", "O X X"),
    ],
)
def test_a_last_cell_or_heap_is_not_taken_for_the_mover(game, typed, to_move, printed):
    answer = solver.query(game, typed)
    assert (answer.value, answer.to_move, answer.position) == ("win", to_move, printed)
