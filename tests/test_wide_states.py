"""A small game and its twin with wide states give the same answers, by every route."""

import csv
import io
from collections import Counter

import distributed
import pyarrow.parquet as pq
import pytest

import solver
from games import LOSS, Game
from solver.analysis.compare import compare_tables
from solver.analysis.metrics import measure
from solver.rules import compiling
from solver.runtime.job import Resources
from tests.analysis.brute_force import values_by_board
from tests.engines.general_tuning import SMALL_SHARDS, tune, with_slow
from tests.tuned import tuned_table
from tests.twins import GAMES, Twin, twin

#: With X in a corner, the least image never has the top bit. So only the other images are wide.
NARROW_KEYS = "tictactoe 64 cornered"
# Each width compiles the kernels again, so the quick cases share one.
QUICK = ["kayles 128", "dots 128 grows"]
SLOW = ["kalah 64", "pong 192 grows", "diox 256 grows", "pig 256", NARROW_KEYS]


def cases(*games, quick=QUICK, slow=SLOW):
    """Runs a test on the twins of these games, or of them all."""
    wanted = games or GAMES
    chosen = ([each for each in some if each.split()[0] in wanted] for some in (quick, slow))
    return pytest.mark.parametrize("case", with_slow(*chosen))


def pair(case, **options):
    """Returns the small game, and its twin."""
    game, bits, *words = case.split()
    if "cornered" in words:
        options["start"] = "X../.../..."
    return Twin(game, **options), Twin(game, int(bits), "grows" in words, **options)


def gist(result):
    """Returns a result without what names the game, or tells how its table is stored."""
    if hasattr(result, "to_dict"):
        return gist(result.to_dict())
    if isinstance(result, list):
        return list(map(gist, result))
    if not isinstance(result, dict):
        return result
    ignored = "game", "options", "table", "seconds", "bytes", "bits_per_position", "bits_per_row"
    return {name: gist(each) for name, each in result.items() if name not in ignored}


def assert_alike(case, route):
    small, wide = pair(case)
    assert gist(route(wide)) == gist(route(small))


def rows_of(game, tables=None):
    rows = solver.open_table(game, tables=tables, solve=tables is None).rows()
    return {(row.tier, game.lowered(row.key)): row.to_dict() | {"key": None} for row in rows}


def some_positions(game):
    return sorted(row.position for row in solver.export(game))[::7][:20]


def line_from(game):
    """Returns the first moves of a game in which each player takes a poor move."""
    moves = []
    while len(moves) < 4 and (offered := solver.query(game, moves=moves).moves):
        moves.append(offered[-1].move)
    return moves


# Solving


@cases(slow=[*SLOW, *(f"kayles {bits}" for bits in (63, 64, 192, 256))])
def test_the_table(case):
    small, wide = pair(case)
    assert rows_of(wide) == rows_of(small)
    assert_alike(case, solver.solve)
    assert_alike(case, solver.verify)
    widest = max(row.key for row in solver.open_table(wide)).bit_length()
    assert widest == wide.options["bits"] or case == NARROW_KEYS
    key_type = str(pq.read_table(solver.solve(wide).table).schema.field("key").type)
    assert key_type == (f"fixed_size_binary[{-(-widest // 64) * 8}]" if widest > 63 else "int64")


@cases()
def test_a_solve_with_no_table(case, tables):
    assert_alike(case, lambda game: solver.solve(game, table=False))


class StopsAt(solver.Progress):
    def __init__(self, moment=None):
        self.moment, self.updates = moment, 0

    def update(self, stage, done, total):
        self.updates += 1
        if self.updates == self.moment:
            raise KeyboardInterrupt


@cases(quick=[], slow=["dots 128 grows", "pong 192 grows"])
def test_a_solve_in_shards_that_is_stopped_and_resumed(case, tmp_path, monkeypatch):
    small, wide = pair(case)
    expected, whole = rows_of(small), StopsAt()
    tune(monkeypatch, SMALL_SHARDS, fewest_keys=8)
    solver.solve(wide, tables=tmp_path, threads=1, progress=whole)
    assert rows_of(wide, tmp_path) == expected
    for moment in whole.updates // 4, whole.updates // 2, whole.updates * 3 // 4:
        with pytest.raises(KeyboardInterrupt):
            solver.solve(wide, tables=tmp_path, force=True, threads=1, progress=StopsAt(moment))
        solver.solve(wide, tables=tmp_path, force=True)
        assert rows_of(wide, tmp_path) == expected


@pytest.mark.slow
def test_a_cluster(tmp_path, monkeypatch):
    small, wide = pair("kayles 192 grows")
    expected = rows_of(small)
    tune(monkeypatch, SMALL_SHARDS, fewest_keys=8)
    options = {"host": "127.0.0.1", "dashboard_address": None, "threads_per_worker": 1}
    with distributed.LocalCluster(n_workers=1, local_directory=tmp_path, **options) as cluster:
        solver.solve(wide, tables=tmp_path, cluster=cluster.scheduler_address)
        assert cluster.scheduler.n_tasks > 0
    assert rows_of(wide, tmp_path) == expected


# Questions


@cases()
def test_queries_and_reviews(case):
    small, _ = pair(case)
    moves, positions = line_from(small), some_positions(small)
    assert_alike(case, lambda game: solver.query(game, moves=moves[:1], line=not game.throws))
    assert_alike(case, lambda game: solver.query(game, moves=moves[:1], from_here=True))
    assert_alike(case, lambda game: list(solver.query_batch(game, positions)))
    assert_alike(case, lambda game: list(solver.query_batch(game, positions[:2], from_here=True)))
    assert_alike(case, lambda game: solver.review(game, moves))


@cases(quick=[], slow=["kayles 128", "dots 256 grows", NARROW_KEYS])
def test_searches(case, tmp_path):
    assert_alike(case, lambda game: solver.solve(game, value_only=True, tables=tmp_path))
    assert_alike(case, lambda game: solver.query(game, search=True, value_only=True))
    positions = some_positions(pair(case)[0])
    assert_alike(case, lambda game: solver.query(game, search=True))
    assert_alike(case, lambda game: list(solver.query_batch(game, positions, search=True)))
    assert_alike(case, lambda game: solver.verify(game, search=True))


@cases("kayles", slow=["kayles 256 grows"])
def test_grundy_values(case):
    positions = some_positions(pair(case)[0])
    assert_alike(case, lambda game: solver.query(game, grundy=True))
    assert_alike(case, lambda game: list(solver.query_batch(game, positions, grundy=True)))


def test_a_sweep_across_the_edge_of_a_word():
    swept = solver.sweep(Twin("kayles"), bits=[0, 62, 63, 65, 128], grundy=True)
    assert gist(list(swept)) == [gist(swept[0])] * 5
    assert (swept[0].value, swept[0].grundy) == ("win", 2)


def test_play_in_the_terminal(run):
    played = [
        run("play", twin("kayles", bits), "--seed", 1, input="a1\nhint\nquit\n").stdout
        for bits in (0, 128)
    ]
    assert "The table plays" in played[0]
    assert played[1].replace(",bits=128", "") == played[0]


# Analyses


@cases()
def test_stats(case):
    small, wide = (gist(solver.stats(game)) for game in pair(case))
    if "grows" in case:  # its keys are in another order, so it names others among equal wins
        for win in *small["longest_wins"], *wide["longest_wins"]:
            del win["position"]
    assert wide == small


@cases()
def test_metrics(case):
    small, wide = pair(case)
    (expected,), (found,) = solver.metrics(small), solver.metrics(wide)
    assert found.exact and found.games == expected.games
    for name in "mean_length", "mean_moves", "forgiveness":
        assert getattr(found, name) == pytest.approx(getattr(expected, name))
    assert vars(found.random) == pytest.approx(vars(expected.random))


@cases(quick=[], slow=["dots 128 grows", NARROW_KEYS])
def test_playouts(case):
    def sampled(game):
        return measure(tuned_table(game, moves_followed=0, moves_in_playouts=0), 1, Resources())

    assert_alike(case, sampled)


@cases()
def test_an_export(case, tmp_path):
    small, wide = pair(case)
    rows = solver.export(wide)
    lowered = [row.to_dict() | {"key": wide.lowered(row.key)} for row in rows]
    assert sorted(lowered, key=str) == sorted(solver.export(small).to_list(), key=str)
    assert set(solver.export(wide, sample=5)) < set(rows)
    keys = [row.key for row in rows]
    assert rows.to_pandas()["key"].tolist() == keys
    assert rows.to_arrow()["key"].equals(pq.read_table(solver.solve(wide).table)["key"])

    solver.export(wide, text := io.BytesIO())
    assert [
        int(row["key"]) for row in csv.DictReader(text.getvalue().decode().splitlines())
    ] == keys
    solver.export(wide, path := tmp_path / "rows.parquet")
    assert pq.read_table(path)["key"].equals(pq.read_table(solver.solve(wide).table)["key"])


@cases("tictactoe", "kayles", "pong", slow=[*SLOW, "kayles 64", "kayles 256"])
def test_a_strategy_and_its_proof(case, tmp_path):
    small, wide = pair(case)
    found = solver.strategy(wide, path := tmp_path / "strategy.csv")
    assert gist(solver.verify(wide, strategy=path)) == gist(solver.verify(small, strategy=path))
    if "grows" not in case:
        assert found.to_arrow() == solver.strategy(small).to_arrow()
    path.write_text("\n".join(path.read_text().splitlines()[:-1]))
    faults = []
    for game in small, wide:
        with pytest.raises(solver.TableError, match="has no row") as fault:
            solver.verify(game, strategy=path)
        faults.append(str(fault.value))
    assert "grows" in case or faults[0] == faults[1]


class Doubling(Game):
    """Lengthen the number by one bit or by two. Whoever reaches the limit wins.

    Only its highest bit is set, and its lowest after a long move, so the game has few states.
    """

    def __init__(self, limit=70, tiered=False):
        self.limit, self.tiered = limit, tiered

    def start(self):
        return 2

    def moves(self, state):
        yield 1 << state.bit_length()
        yield 1 << state.bit_length() + 1 | 1

    def ending(self, state):
        return LOSS if state.bit_length() >= self.limit else None

    def tier(self, state):
        return state.bit_length() if self.tiered else 0

    def format(self, state):
        return hex(state)

    def parse(self, text):
        return int(text.split()[0], 16)


def test_a_long_strategy_that_grows_wide(tmp_path, monkeypatch):
    monkeypatch.setattr("solver.analysis.strategy.choosing._STEPS_BEFORE_FOLLOWING", 5)
    game, path = Doubling(), tmp_path / "strategy.csv"
    found = solver.strategy(game, path)
    assert (found.side, found.value) == ("X", "win")  # 68 bits to go is no multiple of 3
    assert solver.verify(game, strategy=path).checked == found.rows > 20
    assert found.plot().axes


def changes(comparison):
    return {(change.from_, change.to): change.positions for change in comparison.changes}


@cases()
def test_a_comparison_by_key_and_by_text(case):
    (small, wide), (other_small, other_wide) = pair(case), pair(case, misere=True)
    expected = solver.compare(small, other_small)
    for games in (wide, other_wide), (small, other_wide), (wide, other_small):
        found = solver.compare(*games)
        assert changes(found) == changes(expected)
        assert gist(found.openings) == gist(expected.openings)
        assert "grows" in case or gist(found.disagreements) == gist(expected.disagreements)


@pytest.mark.parametrize("tiered", [False, True], ids=["by key", "by state"])
@pytest.mark.parametrize("limits", with_slow([(62, 66)], [(130, 60), (66, 200)]), ids=str)
def test_a_comparison_of_tables_of_different_widths(tiered, limits):
    games = Doubling(limits[0]), Doubling(limits[1], tiered)
    ours, theirs = map(values_by_board, games)
    expected = Counter((ours[at].pop()[1], theirs[at].pop()[1]) for at in ours.keys() & theirs)
    found = compare_tables([tuned_table(game, force=True, group_rows=16) for game in games])
    assert changes(found) == expected


@pytest.mark.slow
@pytest.mark.parametrize("case", ["kayles 256 grows", NARROW_KEYS])
def test_compiled_rules(case, tmp_path, monkeypatch):
    small, wide = pair(case)
    expected, (metrics,) = rows_of(small), solver.metrics(small)
    changed = changes(solver.compare(small, pair(case, misere=True)[0]))
    monkeypatch.setattr(compiling, "_COMPILING", 0)
    solver.solve(wide, tables=tmp_path)
    assert rows_of(wide, tmp_path) == expected
    assert solver.metrics(wide, tables=tmp_path)[0].games == metrics.games
    assert changes(solver.compare(wide, pair(case, misere=True)[1], tables=tmp_path)) == changed
    assert len(solver.export(wide, tables=tmp_path)) == len(expected)
    solver.strategy(wide, path := tmp_path / "strategy.csv", tables=tmp_path)
    assert solver.verify(wide, strategy=path).rules == "compiled"
