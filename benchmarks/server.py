"""The explorer's server on Rubik's Magic: how soon it answers, and twenty clients at once.

Alone, it runs as `python benchmarks/server.py TABLES`.
"""

import contextlib
import json
import random
import re
import statistics
import subprocess
import sys
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor, wait
from http.client import HTTPConnection
from pathlib import Path
from typing import Any, NamedTuple
from urllib.parse import urlencode

import psutil

import solver
from games.kit.game import Game, state_of
from games.kit.scoring import result
from solver.analysis.query import ask

GAME = "rubiks-magic"
WARMING, TIMED = 50, 200
CLIENTS, POSITIONS_EACH = 20, 25
_SECONDS_BETWEEN_SAMPLES = 0.02


class ServerFigures(NamedTuple):
    """No position is asked about twice, and every answer is checked."""

    #: One client, GET /api/query: a position with all its moves.
    median_ms: float
    p95_ms: float
    mean_moves: float
    #: The same, as the page asks for it, with the clicks that make each move.
    page_median_ms: float
    clients: int
    crowd_answers: int
    crowd_answers_per_second: float
    crowd_median_ms: float
    #: The server's resident memory at its highest, sampled while the crowd asks.
    peak_bytes: int


def measure_server(tables: Path) -> ServerFigures:
    """Solves the game first, if the folder has no table of it."""
    with solver.open_table(GAME, tables=tables) as table:
        positions = _distinct_positions(table.game, WARMING + 2 * TIMED + CLIENTS * POSITIONS_EACH)
        answers = [ask(table.reader, position).to_dict() for position in positions]
    warming, timed, for_page, for_crowd = _cut(answers, WARMING, TIMED, TIMED)
    with _server(tables) as (port, process):
        _ask(port, "/api/query", warming)
        alone = _ask(port, "/api/query", timed)
        page = _ask(port, "/page/scenes", for_page)
        began, peak = time.perf_counter(), process.memory_info().rss
        with ThreadPoolExecutor(CLIENTS) as pool:
            shares = (for_crowd[client::CLIENTS] for client in range(CLIENTS))
            clients = [pool.submit(_ask, port, "/api/query", share) for share in shares]
            while wait(clients, _SECONDS_BETWEEN_SAMPLES).not_done:
                peak = max(peak, process.memory_info().rss)
        seconds = time.perf_counter() - began
    crowd = [milliseconds for client in clients for milliseconds in client.result()]
    return ServerFigures(
        median_ms=statistics.median(alone),
        p95_ms=statistics.quantiles(alone, n=20)[-1],
        mean_moves=statistics.mean(len(answer["moves"]) for answer in timed),
        page_median_ms=statistics.median(page),
        clients=CLIENTS,
        crowd_answers=len(crowd),
        crowd_answers_per_second=len(crowd) / seconds,
        crowd_median_ms=statistics.median(crowd),
        peak_bytes=peak,
    )


def _distinct_positions(game: Game, count: int) -> list[str]:
    """One unfinished position from each of many random games, no two of them symmetric."""
    dice, by_key = random.Random(1), dict[int, str]()
    while len(by_key) < count:
        states = [game.start()]
        while not result(game, states[-1]):
            states.append(state_of(dice.choice(list(game.moves(states[-1])))))
        state = dice.choice(states[:-1])
        by_key[game.canonical(state)] = game.format(state)
    return dice.sample(list(by_key.values()), count)


def _cut(items: list[Any], *lengths: int) -> Iterator[list[Any]]:
    for length in lengths:
        yield items[:length]
        items = items[length:]
    yield items


@contextlib.contextmanager
def _server(tables: Path) -> Iterator[tuple[int, psutil.Process]]:
    command = [sys.executable, "-m", "solver", "serve", "--port", "0", "--no-browser"]
    with subprocess.Popen([*command, "--tables", tables], stdout=subprocess.PIPE) as server:
        try:
            address = server.stdout and re.search(rb":(\d+)/", server.stdout.readline())
            if not address:
                raise RuntimeError("The server did not start.")
            yield int(address[1]), psutil.Process(server.pid)
        finally:
            server.terminate()


def _ask(port: int, route: str, answers: list[dict[str, Any]]) -> list[float]:
    """Milliseconds for each answer. It raises if one is wrong."""
    times = []
    with contextlib.closing(HTTPConnection("127.0.0.1", port)) as connection:
        for expected in answers:
            query = urlencode({"game": GAME, "position": expected["position"]})
            began = time.perf_counter()
            connection.request("GET", f"{route}?{query}")
            body = connection.getresponse().read()
            times.append(1000 * (time.perf_counter() - began))
            if not _agrees(json.loads(body), expected):
                raise RuntimeError(f"{route} is wrong about {expected['position']}.")
    return times


def _agrees(given: dict[str, Any], expected: dict[str, Any]) -> bool:
    if "scene" not in given:
        return given == expected
    shown = [
        (move["move"], move["outcome"]["tone"], move["outcome"]["remoteness"])
        for move in given["scene"]["moves"]
    ]
    return shown == [(m["move"], m["value"], m["remoteness"]) for m in expected["moves"]]


if __name__ == "__main__":
    print(json.dumps(measure_server(Path(sys.argv[1]))._asdict(), indent=2))
