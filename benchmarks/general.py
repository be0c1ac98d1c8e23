"""The general engine: the pencil games, the published ones, and how it scales."""

import json
import shutil
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

from benchmarks import peers
from benchmarks.figures import Figure, Peer
from benchmarks.timing import MB, SOLVOX, Bench, Timing, require, run, table_bytes

_PENCIL_GAMES = ("tictactoe", "misox", "diox", "quox", "tactox", "blox", "oddswins")
_SIX_BY_FOUR = "connect-four:cols=6,rows=4"
_SIX_BY_FIVE = "connect-four:cols=6,rows=5"


def pencil_games(bench: Bench) -> Iterator[Figure]:
    for game in *_PENCIL_GAMES, "winners-or-losers", "wildox":
        (timing,) = bench.medians(partial(bench.solve, game))
        yield Figure(f"solve {game}", timing.seconds, "s", at_most=5 if game == "wildox" else 2)
    (timing,) = bench.medians(partial(_sweep, bench))
    yield Figure("sweep oddswins cells=1..199", timing.seconds, "s", at_most=10)


def published_games(bench: Bench, gamesman: Path | None) -> Iterator[Figure]:
    two, one, pair = bench.medians(
        partial(bench.solve, _SIX_BY_FOUR),
        partial(bench.solve, _SIX_BY_FOUR, threads=1),
        partial(_side_by_side, bench),
        times=3,
    )
    quoted = Peer("Böck's BDD solver, values only", 35, is_quoted=True)
    yield Figure("Connect Four 6x4", two.seconds, "s", quoted, at_most=8)
    yield Figure("Its table", table_bytes(two) / MB, "MB")
    yield Figure("Two threads against one", one.seconds / two.seconds, "x", at_least=1.7)
    yield Figure("Two separate solves at once against one", 2 * one.seconds / pair.seconds, "x")
    capped = bench.solve(_SIX_BY_FOUR, "--memory", "600M")
    yield Figure("Peak memory with --memory 600M", capped.peak_bytes / MB, "MB", at_most=600)

    (tactox,) = bench.medians(partial(bench.solve, "tactox:rows=5,cols=5"))
    yield Figure("Tactox 5x5", tactox.seconds, "s", at_most=8)
    (quixo,) = bench.medians(partial(bench.solve, "quixo"))
    quoted = Peer("GamesmanOne, one thread", 44, is_quoted=True)
    yield Figure("Quixo 4x4", quixo.seconds, "s", None if gamesman else quoted, at_most=15)
    if gamesman:
        peer = Peer("GamesmanOne, two threads", peers.gamesman_one(gamesman).seconds)
        yield Figure("Quixo 4x4, beside its peer", quixo.seconds, "s", peer)

    (small,) = bench.medians(partial(bench.solve, "connect-four:cols=4,rows=4"))
    peer = Peer("OpenSpiel's value iteration, values only", peers.open_spiel().seconds)
    yield Figure("Connect Four 4x4", small.seconds, "s", peer)


def large_game(bench: Bench) -> Iterator[Figure]:
    bench.solve("connect-four:cols=4,rows=4")  # compiles the engine; the rules take a second more
    timing = bench.solve(_SIX_BY_FIVE, "--memory", "8G")
    yield Figure("Connect Four 6x5, --memory 8G", timing.seconds, "s", at_most=600)
    yield Figure("Its peak memory", timing.peak_bytes / MB, "MB", at_most=8 * 1024)
    yield Figure("Its table", table_bytes(timing) / MB, "MB")


def _side_by_side(bench: Bench) -> Timing:
    """Two solves that share nothing, on a thread each: what the machine's two cores can give."""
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
