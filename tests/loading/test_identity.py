"""A table is found by equal rules, and never by other ones."""

import functools
import linecache
import os
import re
import subprocess
import sys
import textwrap
from pathlib import Path

import pytest

import solver
from games.oddswins import Oddswins
from games.tictactoe import TicTacToe
from solver.tables.identity import locate

# Each edit changes a rule only at 900 counters, which no playout of the fingerprint visits.
NOTEBOOK = """
import argparse, collections, contextlib, dataclasses, enum, functools, types
import numpy as np
from games import LOSS, WIN, Game

GLOBAL = 901
TABLE = np.full(5000, 902)
WORDS = {"a", "b", "c", "903"}
SETTINGS = types.SimpleNamespace(limit=904)
Pair = collections.namedtuple("Pair", "low high")
PAIR = Pair(0, 905)
QUEUE = collections.deque([919])
COUNTS = collections.Counter(a=920)
CHOOSE = np.vectorize(lambda state: state == 921)

class Side(enum.Enum):
    LEFT = 922
    RIGHT = 0
    def holds(self, state):
        return state in (self.value, 923)

class Sizes(dict):
    def __call__(self, state):
        return state in (self["most"], 924)
SIZES = Sizes(most=925)

@dataclasses.dataclass(frozen=True)
class Key:
    low: int
    high: int
KEYS = {Key(0, 926), Key(1, 0)}

@dataclasses.dataclass(slots=True)
class Rule:
    limit: int = 906
    def applies(self, state):
        return state in (self.limit, 907)

def helper(state, default=908):
    return state in (GLOBAL, default, 909, TABLE[4000 - 2000], SETTINGS.limit, PAIR.high)

@functools.cache
def cached(state):
    return state == 910 or str(state) in WORDS

@np.errstate(over="ignore")
def quiet(state):
    return state == 927

@functools.singledispatch
def dispatched(state):
    with managed() as limit:
        return state in (limit, 928, ARGUMENTS.limit)

@contextlib.contextmanager
def managed():
    yield 929

ARGUMENTS = argparse.Namespace(limit=930)

def make(limit):
    return lambda state: state == limit
closed = make(911)

class Base(Game):
    LIMIT = 912
    @staticmethod
    def static(state):
        return state == 913
    @property
    def limit(self):
        return 914
    @functools.cached_property
    def lazy(self):
        return 915

class Pile(Base):
    def __init__(self):
        self.rule, self.data = Rule(), {"deep": [916]}
        self.partial = functools.partial(max, 917)
    def start(self):
        return 0
    def moves(self, state):
        yield state + 1
    def ending(self, state):
        if state < 500:
            return None
        mine = self.LIMIT, self.limit, self.lazy, self.data["deep"][0], self.partial(0), 918
        tests = helper, cached, closed, quiet, dispatched, self.static, self.rule.applies
        tests += CHOOSE, SIZES, *(side.holds for side in Side), lambda n: Key(0, n) in KEYS
        mine += QUEUE[0], COUNTS["a"]
        return WIN if state in mine or any(test(state) for test in tests) else LOSS
    def format(self, state):
        return f"pile {state}"
"""

GAME_FILE = """
from games import LOSS, Game
from helper import MOST

class Pile(Game):
    def start(self):
        return 4
    def moves(self, state):
        for taken in range(1, min(MOST, state) + 1):
            yield state - taken
    def ending(self, state):
        return None if state else LOSS
"""


def from_cell(source, has_source=True):
    """A notebook keeps each cell's text. A plain prompt does not."""
    namespace, file = {"__name__": "notebook"}, f"<cell {hash(source)} {has_source}>"
    if has_source:
        linecache.cache[file] = len(source), None, source.splitlines(True), file
    exec(compile(source, file, "exec"), namespace)
    return namespace["Pile"]()


def folder_of(game):
    return locate(solver.load_game(game)).paths.folder.name


def identify(game):
    return locate(game).identity


@functools.cache
def unedited(has_source):
    game = from_cell(NOTEBOOK, has_source)
    place = locate(game)
    assert place.obstacle(game) is None
    return place


@pytest.mark.parametrize("has_source", [True, False])
@pytest.mark.parametrize("constant", range(901, 931))
def test_any_edit_that_a_class_can_reach_moves_its_table(constant, has_source):
    before = unedited(has_source)
    after = locate(from_cell(NOTEBOOK.replace(str(constant), "999"), has_source))
    assert before.identity.fingerprint == after.identity.fingerprint
    assert before.paths.folder.name != after.paths.folder.name


def test_comments_notation_unused_names_and_use_do_not_move_it():
    source = "# A comment\nlimit = 1\n" + NOTEBOOK.replace("pile {", "heap {")
    source = source.replace("def cached(state):", 'def cached(state: int):\n    """Quick."""')
    edited = from_cell(source)
    assert edited.ending(999) is not None
    assert folder_of(edited) == folder_of(from_cell(NOTEBOOK))


def test_a_class_that_is_made_with_no_module_is_still_the_users():
    folders = set()
    for source in NOTEBOOK, NOTEBOOK.replace("918", "999"):
        exec(source, namespace := {})
        folders.add(folder_of(namespace["Pile"]))
    assert len(folders) == 2


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("    low: int\n    high: int", "    high: int\n    low: int"),
        ("    high: int", "    high: int = dataclasses.field(compare=False)"),
        ("(frozen=True)", "(frozen=True, kw_only=True)"),
    ],
)
def test_what_a_dataclass_is_made_from_counts(old, new):
    source = NOTEBOOK.replace("KEYS = {Key(0, 926), Key(1, 0)}", "KEYS = ()")
    source = source.replace("Key(0, n)", "Key(low=0, high=n)")
    assert folder_of(from_cell(source)) != folder_of(from_cell(source.replace(old, new)))


@pytest.mark.slow
def test_helpers_under_njit_see_an_edited_global():
    source = "import numba\ninner = numba.njit(lambda: GLOBAL)\nouter = numba.njit(lambda: inner())"
    game = from_cell(source + NOTEBOOK.replace("918", "outer()"))
    scope = game.ending.__globals__
    assert scope["outer"]() == 901
    scope["GLOBAL"] = 999
    locate(game)
    assert scope["outer"]() == 999


@pytest.mark.parametrize("use", ['getattr(self, "limit".upper())', 'int("{0.LIMIT}".format(self))'])
def test_a_member_that_is_asked_for_by_a_computed_name_counts(use):
    source = NOTEBOOK.replace("self.LIMIT", use)
    assert folder_of(from_cell(source)) != folder_of(from_cell(source.replace("912", "999")))


def test_a_file_that_is_edited_after_its_import_is_not_taken_for_the_running_code(tmp_path):
    file, namespace = tmp_path / "pile.py", {"__name__": "pile"}
    file.write_text(edited := NOTEBOOK.replace("918", "999"))
    exec(compile(NOTEBOOK, str(file), "exec"), namespace)
    assert identify(namespace["Pile"]()).source != identify(from_cell(edited)).source


def test_every_process_finds_the_same_folder():
    script = NOTEBOOK + textwrap.dedent("""
        from solver.tables.identity import locate
        print(locate(Pile()).identity)
        assert "numba" not in __import__("sys").modules
    """)
    printed = {
        subprocess.check_output(
            [sys.executable, "-c", script], env=os.environ | {"PYTHONHASHSEED": seed}
        )
        for seed in "12"
    }
    assert len(printed) == 1


@pytest.mark.parametrize(
    "use",
    [
        "import rule_book\ndef limit(): return rule_book.limit()",
        "from rule_book import limit",
        "def limit():\n    import rule_book\n    return rule_book.limit()",
        "import rule_book\nHELD = [rule_book]\ndef limit(): return HELD[0].limit()",
    ],
)
def test_an_edit_to_an_imported_module_moves_it(tmp_path, monkeypatch, use):
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    folders = set()
    for limit in 1, 2:
        (tmp_path / "rule_book.py").write_text(f"LIMIT = {limit}\ndef limit(): return LIMIT")
        folders.add(folder_of(from_cell(use + NOTEBOOK.replace("918", "limit()"))))
        sys.modules.pop("rule_book", None)
    assert len(folders) == 2


def test_an_edited_helper_of_a_game_file_is_solved_afresh(tmp_path, tables):
    (tmp_path / "pile.py").write_text(GAME_FILE)
    values = []
    for most in 3, 2, 3:
        (tmp_path / "helper.py").write_text(f"MOST = {most}")
        values.append(solver.query(tmp_path / "pile.py").value)
    assert values == ["loss", "win", "loss"]
    assert len(solver.list_tables()) == 2


def test_a_subclass_never_shares_a_built_in_s_table(tables):
    class tictactoe(TicTacToe):
        pass

    assert re.fullmatch("tictactoe_[0-9a-f]{16}", folder_of(tictactoe))


def test_a_patched_built_in_class_does_not_share_the_standard_table(monkeypatch):
    moves = TicTacToe.moves
    with monkeypatch.context() as patch:
        patch.setattr(TicTacToe, "moves", lambda game, state: [*moves(game, state)][::-1])
        patched = identify(TicTacToe())
    assert patched.fingerprint == identify(TicTacToe()).fingerprint  # order plays no part
    assert patched.source and folder_of(TicTacToe()) == "tictactoe"


@pytest.mark.parametrize(
    ("names", "folder"),
    [
        (["misox", "TicTacToe:MISERE,rows=3", TicTacToe(misere=True)], "tictactoe_misere"),
        (["misox:misere", "noughts-and-crosses"], "tictactoe"),
        (["rubiks-magic:misere,two-in-a-row"], "rubiks-magic_line-2_misere"),
        (["oddswins:cells=15", Oddswins(15)], "oddswins_cells-15"),
    ],
)
def test_equal_games_share_a_folder(names, folder):
    assert set(map(folder_of, names)) == {folder}


def test_any_option_gives_a_safe_folder_of_its_own():
    source = NOTEBOOK.replace("__init__(self)", "__init__(self, word='a')")
    kind = type(from_cell(source))
    folders = {folder_of(kind(word=word)) for word in ("../x", "..\\x", "a=b", "a:b", "é" * 500)}
    assert len(folders) == 5
    assert all(re.fullmatch("[a-z][a-z0-9_-]{1,100}", folder) for folder in folders)


@pytest.mark.parametrize("order", [1, -1])
def test_two_variants_in_one_process(tables, order):
    games = {"winners-or-losers:mode=winners": "loss", "winners-or-losers:mode=losers": "win"}
    for name, value in list(games.items())[::order]:
        assert solver.solve(name).value == value
    assert len({Path(table.table) for table in solver.list_tables()}) == 2
