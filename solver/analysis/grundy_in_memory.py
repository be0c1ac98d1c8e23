"""Grundy values where moves stay in a tier, as they all do in a game that declares no tiers."""

from collections import Counter
from dataclasses import replace

import numpy as np

from games.kit.errors import MOVES, ResourceError
from games.kit.game import Game
from solver.analysis.graph import Graph, Links, parents_first
from solver.engines.general.engine import GeneralEngine
from solver.rows import Places
from solver.rules.compiling import AdaptiveRules
from solver.runtime.jit import kernel
from solver.runtime.job import Job
from solver.runtime.machine import memory_in_use, size_text, workable_cap
from solver.runtime.progress import Stage
from solver.values.base import no_grundy
from solver.values.grundy_fold import grundy_value, require_plain_turns

_ROW_BYTES, _MOVE_BYTES = 48, 8
_ROWS_SAMPLED = 1000


def values_in_memory(game: Game, wanted: list[int], job: Job) -> list[int]:
    """The ordinary solve finds the positions, and then each tier's are put in order."""
    engine = GeneralEngine(game, replace(job, scratch=job.scratch.with_name("positions")))
    pieces = sorted((piece for wave in engine.waves() for piece in wave), key=lambda p: p.tier)
    sizes = Counter[int]()
    for piece in pieces:
        sizes[piece.tier] += piece.most_rows
    _require_memory(sizes.total() * _ROW_BYTES, job, is_all=False)
    keys = np.concatenate([rows.keys for piece in pieces for rows in piece.load()])
    rules = AdaptiveRules(game, job.progress)
    some = rules.expand(keys[:: 1 + len(keys) // _ROWS_SAMPLED].copy(), np.empty(MOVES, np.int64))
    moves = max(sizes.values()) * len(some.children) // len(some.endings)
    _require_memory(len(keys) * _ROW_BYTES + moves * _MOVE_BYTES, job, is_all=True)
    graph, values = Graph(keys, sizes, rules), np.zeros(len(keys), np.int32)
    for links in graph.tiers(Stage("Grundy values", len(keys), job.progress), backward=True):
        require_plain_turns(links.endings, len(links.again) > 0)
        if len(order := parents_first(links)) < len(links.endings):
            raise no_grundy("play can loop, and come back to a position")
        _fill(links, order, values)
    return list(map(int, values[graph.rows_of(np.array(wanted, np.int64))]))


def _require_memory(more: int, job: Job, *, is_all: bool) -> None:
    """It names a cap only once all that is needed is known."""
    if (needed := memory_in_use() + more) > job.memory:
        cap = workable_cap(needed, job.workers.held_back)
        amount = f"about {size_text(cap)} of" if is_all else "more"
        raise ResourceError(
            f"These Grundy values need {amount} memory, and may use {size_text(job.memory)}. "
            "Raise --memory, or write a tier() that every move raises."
        )


@kernel
def _fill(links: Links, order: Places, values: Places) -> None:
    seen_at, children = np.zeros(MOVES + 2, np.int32), np.zeros(MOVES, np.int32)
    for row in order[::-1]:
        first, count = links.starts[row], links.starts[row + 1] - links.starts[row]
        for move in range(count):
            children[move] = values[links.children[first + move]]
        values[links.first + row] = grundy_value(links.endings[row], children[:count], row, seen_at)
