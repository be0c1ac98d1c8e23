"""Chooses, by a count of moves, between following them all and sampling playouts."""

import contextlib
import itertools

from games.kit.game import is_scored
from games.text.position import legal_moves
from solver.analysis.metrics.choices import choices
from solver.analysis.metrics.flow import Flow, OverBudgetError
from solver.analysis.metrics.playouts import sample
from solver.analysis.metrics.result import Metrics, Odds
from solver.analysis.metrics.totals import Totals
from solver.loading.spec import name_of
from solver.loading.user_files import users_code
from solver.runtime.job import Resources
from solver.runtime.machine import (
    MemoryCapError,
    memory_budget,
    memory_in_use,
    size_text,
    thread_count,
    threads_within,
    workable_cap,
)
from solver.runtime.workers import Workers
from solver.tables.stored import StoredTable

_PLAIN_SLOWDOWN = 50
_PUSHES_PER_MOVE = 20  # passing a chance along a move takes this much less time than making it
_MOVES_WORTH_A_NOTICE = 20_000_000
_GROUPS_SAMPLED, _ROWS_PER_GROUP = 32, 8
_ROW_BYTES, _MOVE_BYTES, _SCORED_MOVE_BYTES = 80, 10, 30
_COMPILER_BYTES = 100 << 20


def measure(table: StoredTable, seed: int, resources: Resources) -> Metrics:
    game, progress, name = table.game, resources.progress, name_of(table.game)
    if (memory := memory_budget(resources.memory)) < (used := memory_in_use()):
        cap = workable_cap(used + _COMPILER_BYTES)
        raise MemoryCapError(f"Measuring {name} needs at least", cap, memory)
    branching = _branching(table)
    moves = round(len(table) * (1 + branching))
    most = table.tuning.moves_followed
    is_large = moves > min(most, table.tuning.plain_states)
    rules, is_compiled = choices(game, progress, compiled=is_large)
    affordable = most if is_compiled else most // _PLAIN_SLOWDOWN
    move_bytes = _SCORED_MOVE_BYTES if is_scored(game) else _MOVE_BYTES
    needed = memory_in_use() + _COMPILER_BYTES + len(table) * _ROW_BYTES
    needed += round(max(table.tiers.values()) * branching * move_bytes)
    if moves > affordable:
        why = f"it has about {moves:,} moves, too many to follow"
    elif needed > memory:
        cap = workable_cap(needed)
        why = f"following every move needs about {size_text(cap)} of memory (see --memory)"
    else:
        if moves > _MOVES_WORTH_A_NOTICE:
            progress.notice(f"Following about {moves:,} moves of {name}, in {size_text(needed)}.")
        with contextlib.suppress(OverBudgetError):
            flow = Flow(table, rules, most * _PUSHES_PER_MOVE, memory - needed)
            return _result(name, *flow.run(progress), error=0.0)
        why = "its loops or its range of scores are too large to follow"
    progress.notice(f"Measuring {name} by playouts: {why}.")
    if not is_large:
        rules, is_compiled = choices(game, progress, compiled=True)
    with Workers(threads_within(thread_count(None), memory)) as workers:
        looked_at = table.tuning.moves_in_playouts // (1 if is_compiled else _PLAIN_SLOWDOWN)
        totals, error = sample(table, rules, seed, looked_at, workers, progress)
    return _result(name, totals, None, error)


@users_code()
def _branching(table: StoredTable) -> float:
    """The mean number of moves from a row, going by rows that are spread over the table."""
    pieces = table.pieces(*table.tiers)
    ends, step = itertools.accumulate(p.most_rows for p in pieces), len(table) / _GROUPS_SAMPLED
    total = weights = 0.0
    for piece, end in zip(pieces, ends, strict=True):
        if weight := end // step - (end - piece.most_rows) // step:
            (rows,) = piece.load()
            keys = rows.keys[:: 1 + len(rows.keys) // int(_ROWS_PER_GROUP * weight)].tolist()
            total += weight * sum(len(legal_moves(table.game, key)) for key in keys) / len(keys)
            weights += weight
    return total / weights


def _result(name: str, totals: Totals, games: int | None, error: float) -> Metrics:
    played = totals.win + totals.draw + totals.loss  # 1, but for rounding
    return Metrics(
        name,
        games,
        Odds(totals.win / played, totals.draw / played, totals.loss / played),
        None if totals.endless else totals.plies,
        totals.offered / totals.plies if totals.plies else None,
        min(totals.kept / totals.risked, 1.0) if totals.risked else None,
        not error,
        error,
    )
