"""The block engine restates the rules, so it is held row for row against the general engine."""

import os
import platform
import subprocess
import sys
from collections import Counter

import numba
import numpy as np
import pytest

import solver
from games.kit.errors import ResourceError, RulesError
from games.kit.grid import Grid
from games.rubiks_magic import RubiksMagic
from solver.engines.blocks.engine import BlockEngine
from solver.engines.blocks.kernels import Link, follow_by_shuffles, follow_bytewise
from solver.engines.blocks.layouts import Tier
from solver.engines.choose import engine_for
from solver.engines.general.engine import GeneralEngine
from solver.engines.vectors import LANES, SHUFFLES
from solver.loading.spec import load_game
from solver.runtime import machine
from solver.runtime.progress import Progress

RULES = ["", ",misere", ",locked-only", ",misere,locked-only"]
TINY_BOARDS = [(1, 1), (1, 2), (2, 1), (1, 3), (2, 2), (4, 1), (1, 5), (2, 3), (3, 2)]
SMALL_GAMES = [
    f"rows={rows},cols={cols},line={line}{rules}"
    for rows, cols in TINY_BOARDS
    for line in range(1, max(rows, cols) + 1)
    for rules in RULES
]
FLIPS = ["optional-flip", "diagonal-flips", "optional-flip,diagonal-flips,locked-only"]
HOUSE_RULES = [
    *(f"{board},{flips}" for board in ("rows=2,cols=3,line=2", "rows=1,cols=5") for flips in FLIPS),
    "rows=3,cols=3,blocked=a1+b2+c3+c1",  # no line fits
    "rows=3,cols=3,start=XXX/OO./o..",  # finished
    "rows=3,cols=3,start=XxX/OoO/xOx",  # full
]
#: The general engine compiles the rules for these.
MIDDLING_GAMES = [
    "rows=3,cols=3",
    "rows=3,cols=3,line=1",
    "rows=7,cols=1,line=2",
    *(f"rows=3,cols=3,blocked=a1+c3,{flips}" for flips in FLIPS),
    "rows=3,cols=3,blocked=b2",
    "rows=3,cols=3,blocked=a1+b1,line=2,misere",
    "rows=3,cols=7,line=2,blocked=a1+b1+c1+d1+e1+a2+b2+c2+d2+e2+a3+b3+c3+d3+e3",
    "rows=3,cols=3,start=x../.../...",
    "rows=3,cols=3,start=.o./.X./...",  # X's tiles alone are symmetric
    "rows=3,cols=3,start=X.x/.O./...",  # the layout is symmetric, and the faces are not
    "rows=3,cols=3,blocked=b1,optional-flip,diagonal-flips,start=x#./..O/...",
]
LARGER_GAMES = [
    "rows=3,cols=3,optional-flip,diagonal-flips",
    "rows=3,cols=4,blocked=b1,diagonal-flips",
    "start=XxOo/.Ox./oX../X.O.",
    *(f"rows=3,cols=3,line={line}{rules}" for line in (2, 3) for rules in RULES[1:]),
    "rows=2,cols=4,line=2",
    "rows=5,cols=2,line=4,misere",
    "rows=1,cols=11,line=3,locked-only",
    "rows=3,cols=4",
    "rows=4,cols=3,line=2,misere,locked-only",
    "rows=13,cols=1,line=2",
    "rows=3,cols=5,line=1",
]


def magic(options):
    return load_game(f"rubiks-magic:{options}")


def solution(engine):
    """Every row as a column of (tier, key, value, remoteness), and the census."""
    tiers, census = {}, Counter()
    for wave in engine.waves():
        for shard in wave:
            count = 0
            for rows in shard.load():
                tier = np.full(len(rows.keys), rows.tier)
                columns = np.stack([tier, rows.keys, rows.values, rows.remoteness])
                tiers.setdefault(rows.tier, []).append(columns)
                census.update({(rows.tier, *kind): n for kind, n in rows.census.items()})
                count += len(rows.keys)
            assert count <= shard.most_rows
    return np.hstack([chunk for tier in sorted(tiers) for chunk in tiers[tier]]), +census


def assert_same(one, other):
    np.testing.assert_array_equal(one[0], other[0])
    assert one[1] == other[1]


@pytest.mark.parametrize(
    "options",
    SMALL_GAMES
    + HOUSE_RULES
    + [pytest.param(game, marks=pytest.mark.slow) for game in MIDDLING_GAMES]
    + [pytest.param(game, marks=pytest.mark.full) for game in LARGER_GAMES],
)
def test_both_engines_give_the_same_rows(options, job):
    game = magic(options)
    expected = solution(GeneralEngine(game, job()))
    assert_same(solution(BlockEngine(game, job())), expected)

    start = BlockEngine(game, job()).start()
    assert [start.tier, *start.keys, *start.values, *start.remoteness] == list(expected[0][:, 0])
    assert list(start.keys) == [game.canonical(game.start())]


@pytest.mark.slow
def test_threads_and_the_size_of_the_work_change_nothing(job, monkeypatch):
    game = magic("rows=3,cols=4,line=2")
    expected = solution(BlockEngine(game, job(threads=1)))
    monkeypatch.setattr("solver.engines.blocks.engine._UNIT_BYTES", 30_000)
    monkeypatch.setattr("solver.engines.blocks.engine._SHARD_BYTES", 100_000)
    assert_same(solution(BlockEngine(game, job(threads=5))), expected)


WIDTHS = [1 << power for power in range(8)]
FOLLOWS = {1: follow_bytewise} | {lanes: follow_by_shuffles(lanes) for lanes in SHUFFLES}


@pytest.mark.slow
@pytest.mark.parametrize("lanes", FOLLOWS)
def test_following_a_link_takes_the_larger_of_a_block_and_its_permuted_source(lanes):
    follow = FOLLOWS[lanes]
    run = numba.njit(lambda *arguments: follow(*arguments))
    random = np.random.default_rng(lanes)
    no_layouts = np.empty(0, np.int64)
    shapes = [(a, b) for a in WIDTHS for b in WIDTHS if max(a, LANES) >= lanes]
    for cols, source_cols in shapes:
        rows, pitch, source_pitch = random.choice(WIDTHS), max(cols, LANES), max(source_cols, LANES)
        tier = Tier(0, no_layouts, no_layouts, rows, cols, pitch, rows * pitch)
        # Three of each: the middle ones are linked, and their neighbours must stay as they are.
        blocks = random.integers(256, size=(3, rows, pitch), dtype=np.uint8)
        sources = random.integers(256, size=(3, rows, source_pitch), dtype=np.uint8)
        row_map = random.integers(rows, size=rows, dtype=np.uint8)
        col_map = random.integers(source_cols, size=pitch, dtype=np.uint8)
        x_xor, o_xor = int(random.integers(rows)), int(random.integers(source_cols))

        expected = blocks.copy()
        expected[1] = np.maximum(blocks[1], sources[1][np.ix_(row_map ^ x_xor, col_map ^ o_xor)])
        link = Link(blocks[0].size, sources[0].size, 0, int(rows), x_xor, o_xor)
        run(
            tier, blocks.ravel(), source_pitch, sources.ravel(), np.hstack([row_map, col_map]), link
        )
        np.testing.assert_array_equal(blocks[:, :, :cols], expected[:, :, :cols])


def test_a_wave_need_not_be_loaded(job):
    game = magic("rows=3,cols=3")
    rows, _ = solution(BlockEngine(game, job()))
    keys = [
        chunk.keys.copy()
        for wave in BlockEngine(game, job()).waves()
        for shard in wave
        if shard.tier == 4
        for chunk in shard.load()
    ]
    np.testing.assert_array_equal(np.hstack(keys), rows[1, rows[0] == 4])


def test_progress_climbs_to_its_total(job):
    reports = []

    class Recorder(Progress):
        def update(self, stage, done, total):
            reports.append((done, total))

    for work in solution, BlockEngine.start:
        reports.clear()
        work(BlockEngine(magic("rows=3,cols=3"), job(progress=Recorder())))
        done, totals = zip(*reports, strict=True)
        assert list(done) == sorted(done)
        assert done[-1] == totals[-1] == min(totals)


def test_too_little_memory_is_refused_with_what_is_needed(job):
    engine = BlockEngine(magic("rows=1,cols=16"), job(memory=1 << 30))
    for work in engine.start, lambda: next(engine.waves()):
        with pytest.raises(ResourceError, match=r"needs about \d\.\dG of memory.*--memory"):
            work()


def test_too_little_disk_is_refused(job, monkeypatch):
    monkeypatch.setattr(machine, "free_disk", lambda folder: 100 << 20)
    with pytest.raises(ResourceError, match="disk"):
        next(BlockEngine(RubiksMagic(), job()).waves())


def test_only_the_built_in_rules_on_up_to_16_cells_get_this_engine(job):
    class Changed(RubiksMagic):
        def ending(self, state):
            return super().ending(state)

    class Retitled(RubiksMagic):
        title = "Mine"

    assert isinstance(engine_for(magic("rows=2,cols=8"), job()), BlockEngine)
    assert not BlockEngine.can_solve(magic("rows=1,cols=17"))
    assert not isinstance(engine_for(Changed(), job()), BlockEngine)
    assert isinstance(engine_for(Retitled(rows=2), job()), BlockEngine)


@pytest.mark.slow
def test_a_subclass_that_keeps_the_rules_takes_nothing_on_trust():
    class Retitled(RubiksMagic):
        title = "Mine"

    class Changed(RubiksMagic):
        def ending(self, state):
            return super().ending(state)

    def is_trusted(kind, **how):
        game = kind(rows=1, cols=3, line=2)
        return solver.solve(game, trust_symmetries=True, **how).symmetries_trusted

    for how in {}, {"table": False}, {"value_only": True}:
        assert not is_trusted(Retitled, **how)
        assert is_trusted(Changed, **how)


@pytest.mark.slow
def test_lines_that_were_made_lopsided_are_not_solved_as_symmetric():
    class Retitled(RubiksMagic):
        title = "Mine"

    for kind in RubiksMagic, Retitled:
        game = kind(rows=2, cols=3, line=2)
        game.lines = Grid(1, 3).lines(2)  # those of the top row alone
        with pytest.raises(RulesError, match="ymmetr"):
            solver.solve(game, table=False)


def test_house_rules_keep_this_engine_until_the_endgame(job):
    rules = "blocked=b1,optional-flip,diagonal-flips"
    assert isinstance(engine_for(magic(f"{rules},start=X#../..../..../...."), job()), BlockEngine)
    assert isinstance(engine_for(magic(f"{rules},start=X#xX/OoOo/xXxO/...."), job()), GeneralEngine)


@pytest.mark.parametrize("features", ["", pytest.param("+ssse3", marks=pytest.mark.full)])
@pytest.mark.full
@pytest.mark.flagship
def test_a_cpu_without_avx2_gives_the_same_table(features, tmp_path):
    if features and platform.machine().lower() not in ("x86_64", "amd64"):
        pytest.skip("not an x86 CPU")
    game = "rubiks-magic:rows=3,cols=4"
    subprocess.run(
        [sys.executable, "-m", "solver", "solve", game, "--tables", tmp_path / "plain"],
        env=os.environ | {"NUMBA_CPU_NAME": "generic", "NUMBA_CPU_FEATURES": features},
        check=True,
    )
    plain, native = (
        [part.read_bytes() for part in sorted(table.folder.glob("*.parquet"))]
        for table in (solver.open_table(game, tables=tmp_path / name) for name in ("plain", "own"))
    )
    assert plain
    assert plain == native
