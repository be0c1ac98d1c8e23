"""Times the general engine: the pencil games, the published ones, and how it scales."""

import json
import shutil
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

from benchmarks import peers
from benchmarks.report import Figure
from benchmarks.timing import MB, SOLVOX, Bench, Timing, require, run, table_bytes

_PENCIL_GAMES = ("tictactoe", "misox", "diox", "quox", "tactox", "blox", "oddswins")
_SIX_BY_FOUR = "connect-four:cols=6,rows=4"
_SIX_BY_FIVE = "connect-four:cols=6,rows=5"


def pencil_games(bench: Bench) -> Iterator[Figure]:
    for game in *_PENCIL_GAMES, "winners-or-losers", "wildox":
        (timing,) = bench.medians(partial(bench.solve, game))
        yield Figure(f"solve {game}", timing.seconds, "s")
    (timing,) = bench.medians(partial(_sweep, bench))
    yield Figure("sweep oddswins cells=1..199", timing.seconds, "s")


def connect_four(bench: Bench, bock: Path | None) -> Iterator[Figure]:
    (ours,) = bench.medians(partial(bench.solve, _SIX_BY_FOUR))
    seconds = {}
    if bock:
        seconds["Böck's BDD solver, values only, one thread"] = peers.bock(bock).seconds
    yield Figure("Connect Four 6x4", ours.seconds, "s", seconds)
    yield Figure("Its table", table_bytes(ours) / MB, "MB")


def users_game(bench: Bench) -> Iterator[Figure]:
    """Times rules that are not built in, whose arithmetic and symmetries have to be checked."""
    game = str(Path(__file__).resolve().with_name("users_connect_four.py"))
    solve = partial(bench.solve, game, "--no-table", known_as=_SIX_BY_FOUR)
    wide_game = str(Path(game).with_name("shifted_connect_four.py"))
    solve_wide = partial(bench.solve, wide_game, "--no-table", known_as=_SIX_BY_FOUR)
    checking, trusting, wide = bench.medians(
        solve, partial(solve, "--trust-symmetries"), solve_wide
    )
    seconds = {"With --trust-symmetries": trusting.seconds}
    yield Figure("A user's Connect Four 6x4, --no-table", checking.seconds, "s", seconds)
    unshifted = {"Unshifted": checking.seconds}
    yield Figure("The same, with its states shifted up by 70 bits", wide.seconds, "s", unshifted)


def quixo(bench: Bench, gamesman: Path | None) -> Iterator[Figure]:
    (ours,) = bench.medians(partial(bench.solve, "quixo"))
    seconds, sizes = {}, {}
    if gamesman:
        timing, stored = peers.gamesman_one(gamesman)
        seconds["GamesmanOne"], sizes["GamesmanOne"] = timing.seconds, stored / MB
    yield Figure("Quixo 4x4", ours.seconds, "s", seconds)
    yield Figure("Its table", table_bytes(ours) / MB, "MB", sizes)


def beside_open_spiel(bench: Bench) -> Iterator[Figure]:
    (ours,) = bench.medians(partial(bench.solve, "connect-four:cols=4,rows=4"))
    seconds = {"OpenSpiel's value iteration, values only": peers.open_spiel().seconds}
    yield Figure("Connect Four 4x4", ours.seconds, "s", seconds)


def scaling(bench: Bench) -> Iterator[Figure]:
    two, one, pair = bench.medians(
        partial(bench.solve, _SIX_BY_FOUR),
        partial(bench.solve, _SIX_BY_FOUR, threads=1),
        partial(_side_by_side, bench),
        times=3,
    )
    yield Figure("Two threads against one", one.seconds / two.seconds, "x")
    yield Figure("Two separate solves at once against one", 2 * one.seconds / pair.seconds, "x")
    capped = bench.solve(_SIX_BY_FOUR, "--memory", "600M")
    yield Figure("Peak memory with --memory 600M", capped.peak_bytes / MB, "MB")


def large_game(bench: Bench) -> Iterator[Figure]:
    bench.solve("connect-four:cols=4,rows=4")  # compiles the engine; the rules take a second more
    timing = bench.solve(_SIX_BY_FIVE, "--memory", "8G")
    yield Figure("Connect Four 6x5, --memory 8G", timing.seconds, "s")
    yield Figure("Its peak memory", timing.peak_bytes / MB, "MB")
    yield Figure("Its table", table_bytes(timing) / MB, "MB")


def _side_by_side(bench: Bench) -> Timing:
    """Runs two separate solves on a thread each, to show the most that two cores can give."""
    benches = [Bench(bench.folder / name, bench.repeats) for name in ("left", "right")]
    with ThreadPoolExecutor() as pool:
        return max(pool.map(lambda each: each.solve(_SIX_BY_FOUR, threads=1), benches))


def _sweep(bench: Bench) -> Timing:
    tables = bench.folder / "sweep"
    timing = run([*SOLVOX, "sweep", "oddswins", "cells=1..199", "--tables", tables, "--json"])
    shutil.rmtree(tables)
    lost = [row["options"]["cells"] for row in json.loads(timing.output) if row["value"] == "loss"]
    require(lost == list(range(5, 200, 8)), f"Oddswins is lost at {lost}.")
    return timing
