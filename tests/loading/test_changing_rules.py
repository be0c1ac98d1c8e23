"""No answer comes from a table of other rules, whatever the rules read, share or change."""

import gc
import re
import sqlite3

import numpy as np
import pytest

import solver
from games import LOSS, ConnectFour, Game, Quox
from tests.loading.listening import Listener

# Take 1 or 2 from a pile. Playouts stop long before the trap, so only a solve meets it.
PILE = """
import functools, itertools, linecache, os, pathlib, random, sqlite3, time
import numpy as np
from games import LOSS, Game
HERE = pathlib.Path(__file__).resolve().parent
{top}
class Pile(Game):
    def __init__(self):
        {init}
    def start(self):
        return 240
    def moves(self, state):
        yield state - 1
        if state > 1:
            yield state - 2
    def ending(self, state):
        return LOSS if state == 0 or (state < 9 and state == {trap}) else None
"""
FROM_TEXT = "int((HERE / 'trap.txt').read_text())"
SETTINGS = f"""
class Settings:
    def __init__(self):
        self.file, self.trap = HERE / 'trap.txt', {FROM_TEXT}
"""
FIRST_OF_A_SET = "WAYS = set('ns')\ndef trap():\n    for way in WAYS:\n        return {}"
HASHABLE = """
class Trap:
    pile = 3
    def __hash__(self): return hash(self.pile)
    def __repr__(self): return f"trap {id(self)}"
"""
READ_BEFOREHAND = {
    "at import": {"top": f"TRAP = {FROM_TEXT}", "trap": "TRAP"},
    "in __init__": {"init": f"self.trap = {FROM_TEXT}", "trap": "self.trap"},
    "in a helper's __init__": {"top": SETTINGS + "S = Settings()", "trap": "S.trap"},
    "variable": {"top": "TRAP = int(os.getenv('PILE_TRAP'))", "trap": "TRAP"},
    "array": {"top": "TRAP = np.load(HERE / 'trap.npy')", "trap": "int(TRAP[0])"},
    "choosing a function": {
        "top": f"if {FROM_TEXT} == 4:\n    def trap(): return 4\nelse:\n    def trap(): return 3",
        "trap": "trap()",
    },
}
READ_IN_A_RULE = {
    "path": {"trap": FROM_TEXT},
    "cached": {"top": f"@functools.cache\ndef trap(): return {FROM_TEXT}", "trap": "trap()"},
    "linecache": {
        "top": "FILE = str(HERE / 'trap.txt'); linecache.checkcache(FILE)",
        "trap": "int(linecache.getline(FILE, 1))",
    },
    "numpy": {"top": "FILE = str(HERE / 'trap.npy')", "trap": "int(np.load(FILE)[0])"},
    "new object": {"top": SETTINGS, "trap": "Settings().trap"},
    "late import": {
        "top": "def trap():\n    from os import getenv\n    return int(getenv('PILE_TRAP'))",
        "trap": "trap()",
    },
    "environ": {"top": "from os import environ", "trap": "int(environ['PILE_TRAP'])"},
    "connection": {
        "top": "DB = sqlite3.connect(HERE / 'trap.db', check_same_thread=False)",
        "trap": "DB.execute('pragma user_version').fetchone()[0]",
    },
}


@pytest.fixture
def set_trap(tmp_path, tables, monkeypatch):
    def set_trap(trap):
        (tmp_path / "trap.txt").write_text(str(trap))
        np.save(tmp_path / "trap.npy", [trap])
        database = sqlite3.connect(tmp_path / "trap.db")
        database.execute(f"pragma user_version = {trap}")
        database.close()
        monkeypatch.setenv("PILE_TRAP", str(trap))

    set_trap(3)
    return set_trap


def write(folder, top="", init="pass", trap="3"):
    (folder / "pile.py").write_text(PILE.format(top=top, init=init, trap=trap))
    return folder / "pile.py"


# From the trap up, every third pile is lost: 240 is one of them only with the trap at 3.
@pytest.mark.parametrize("way", READ_BEFOREHAND)
def test_data_that_is_read_beforehand_has_a_table_of_its_own(tmp_path, set_trap, way):
    game = write(tmp_path, **READ_BEFOREHAND[way])
    assert solver.solve(game).value == "loss"
    set_trap(4)
    assert solver.solve(game).value == "win"
    set_trap(3)
    assert solver.query(game, solve=False).value == "loss"


@pytest.mark.parametrize("way", READ_IN_A_RULE)
def test_rules_that_read_are_solved_afresh(tmp_path, tables, set_trap, way):
    game, listener = write(tmp_path, **READ_IN_A_RULE[way]), Listener()
    summary = solver.solve(game, progress=listener)
    assert (summary.value, summary.table) == ("loss", None)
    assert re.search(r"afresh.*pile\.py, line \d+: .* in __init__", listener.notices[0])
    set_trap(4)
    assert solver.query(game).value == "win"
    assert not any(tables.iterdir())


@pytest.mark.slow
@pytest.mark.parametrize(
    ("way", "words"),
    [
        ({"trap": "3 + time.time() * 0"}, "line 17: the rules use time.time,"),
        ({"trap": "3 + hash('a') * 0"}, "use hash, which may give another answer next time. To"),
        ({"trap": "random.Random().randint(3, 3)"}, "use random.Random,"),
        ({"trap": "np.random.default_rng().integers(3, 4)"}, "use np.random.default_rng,"),
        ({"init": "self.dice = random.Random(1)", "trap": "self.dice.randint(3, 3)"}, "use dice,"),
        ({"top": "WAYS = {'n', 's'}", "trap": "len(list(WAYS)) + 1"}, "order of the set WAYS"),
        ({"top": FIRST_OF_A_SET.format("len(way) + 2"), "trap": "trap()"}, "order of the set"),
        ({"top": "SEEN = set()", "trap": "(SEEN.add(state) or 3)"}, "use SEEN, and change it"),
        ({"top": "N = itertools.count()", "trap": "3 + next(N) * 0"}, "use N,"),
    ],
)
def test_other_rules_with_no_identity_store_nothing(tmp_path, tables, way, words):
    game, listener = solver.load_game(write(tmp_path, **way)), Listener()
    for _ in range(2):
        summary = solver.solve(game, progress=listener)
        assert (summary.value, summary.table) == ("loss", None)
    assert words in listener.notices[0]
    with pytest.raises(solver.TableError, match=words):
        solver.open_table(game, solve=False)
    assert not any(tables.iterdir())


@pytest.mark.parametrize(
    "way",
    [
        {"trap": "random.Random(state).randint(3, 3)"},
        {"top": "@functools.cache\ndef trap(n): return 3", "trap": "trap(state)"},
        {"top": "WAYS = {'n', 's'}", "trap": "len(sorted(WAYS)) + ('n' in WAYS)"},
        {"top": FIRST_OF_A_SET.format(3), "trap": "trap()"},
        {"top": "import sys", "trap": "(print(end='', file=sys.stderr) or 3)"},
        {"top": HASHABLE, "trap": "Trap().pile"},
        {"init": "self.began, self.dice = time.time(), random.Random()"},
    ],
)
def test_pure_rules_keep_their_table(tmp_path, tables, way):
    game = write(tmp_path, **way)
    assert solver.solve(game).table == str(solver.open_table(game, solve=False).folder)


@pytest.mark.parametrize(
    "draw", ["random.random()", "random.choice([3])", "np.random.rand()", "np.random.ranf()"]
)
def test_rules_that_draw_on_a_shared_generator_are_refused(tmp_path, tables, draw):
    game = write(tmp_path, trap=draw)
    for use in solver.solve, solver.check, lambda game: solver.query(game, search=True):
        with pytest.raises(solver.RulesError, match=r"line 17: .* random numbers .*`throws`"):
            use(game)


class NumberedNim(Game):
    """Nim, in which each set of heaps gets its number when it is first seen."""

    def __init__(self):
        self.seen = []

    def number(self, heaps):
        if heaps not in self.seen:
            self.seen.append(heaps)
        return self.seen.index(heaps)

    def start(self):
        return self.number((2, 3, 4))

    def moves(self, state):
        heaps = self.seen[state]
        for at, heap in enumerate(heaps):
            for left in range(heap):
                yield self.number((*heaps[:at], left, *heaps[at + 1 :]))

    def ending(self, state):
        return None if any(self.seen[state]) else LOSS

    def format(self, state):
        return "-".join(map(str, self.seen[state]))

    def parse(self, text):
        return self.number(tuple(map(int, text.split("-"))))


def test_rules_that_number_their_positions_as_they_go(tables):
    assert solver.solve(NumberedNim).table is None
    table = solver.open_table(NumberedNim)
    found = table.probe(["1-2-3", "1-1-0", "0-0-0", "0-0-4"])
    assert found.value.tolist() == ["loss", "loss", "loss", "win"]
    assert found.remoteness.tolist() == [6, 2, 0, 1]
    assert solver.verify(NumberedNim).table is None
    folder = table.folder
    del table
    gc.collect()
    assert not folder.exists() and not any(tables.iterdir())


class TurnOnSelf(Game):
    """Paint one of four cells. Whose turn it is lies on the object, by mistake."""

    def __init__(self):
        self.colour = 1

    def start(self):
        return 0

    def moves(self, state):
        self.colour = 3 - self.colour
        return [state + self.colour * 3**cell for cell in range(4) if state // 3**cell % 3 == 0]

    def ending(self, state):
        return LOSS if all(state // 3**cell % 3 for cell in range(4)) else None


def test_a_turn_that_is_kept_on_the_object_is_blamed_on_moves(tables):
    with pytest.raises(solver.RulesError, match=r"^moves\(\) gave two different answers"):
        solver.solve(TurnOnSelf)


TAKE = """
import functools
from games import LOSS, Game
MOST, SIZES = 0, []
@functools.cache
def cached():
    return MOST
class Take(Game):
    def __init__(self, most=3):
        {keep}
    def start(self):
        return 12
    def moves(self, state):
        return range(max(state - {most}, 0), state)
    def ending(self, state):
        return None if state else LOSS
"""
SHARED = {
    "global": {"keep": "global MOST; MOST = most", "most": "MOST"},
    "class": {"keep": "Take.most = most", "most": "self.most"},
    "cache": {"keep": "global MOST; MOST = most", "most": "cached()"},
}


def take(folder, **way):
    (folder / "take.py").write_text(TAKE.format(**way))
    return type(solver.load_game(folder / "take.py"))


@pytest.mark.parametrize("way", SHARED)
def test_an_option_that_is_kept_in_shared_data(tmp_path, tables, way):
    kind = take(tmp_path, **SHARED[way])
    swept = solver.sweep(kind, most=range(1, 5))
    assert [each.remoteness for each in swept] == [12, 8, 6, 5]
    one, four = kind(most=1), kind(most=4)
    assert solver.solve(one, table=False).remoteness == 12
    assert [solver.query(game).remoteness for game in (four, one)] == [5, 12]
    with pytest.raises(solver.RulesError, match="overwrites data"):
        solver.compare(one, four)


def test_metrics_of_games_that_share_data(tmp_path, tables):
    kind = take(tmp_path, **SHARED["global"])
    assert [each.games for each in solver.metrics(kind(most=1), kind(most=2))] == [1, 233]


def test_an_init_that_adds_to_shared_data_is_refused(tmp_path, tables):
    kind = take(tmp_path, keep="SIZES.append(most)", most="max(SIZES)")
    with pytest.raises(solver.RulesError, match="adds to data"):
        solver.sweep(kind, most=[1, 2])


def test_an_edited_built_in_game_has_a_table_of_its_own(tables):
    standard = solver.solve("connect-four:cols=3,rows=3,line=3")
    edited = ConnectFour(3, 3, 3)
    edited.steps = edited.steps[:2]
    assert solver.solve(edited).positions > standard.positions
    assert solver.solve(ConnectFour(3, 3, 3)) == standard
    with pytest.raises(solver.UsageError, match="edited"):
        solver.sweep(edited, misere=[False, True])


def test_only_an_edit_that_matters_moves_a_built_in_games_table(tables):
    game = Quox(1, 3)
    game.label = "mine"
    standard = solver.solve(game)
    assert (standard.table, standard.remoteness) == (str(tables / "quox_rows-1"), 1)
    game.masks = [1, 2, 4]
    assert solver.solve(game).remoteness == 3
    assert solver.solve(Quox(1, 3)) == standard
