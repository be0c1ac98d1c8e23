"""A tier's moves within itself, between numbered rows."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from solver.engines.general.records import Array, Run, Shard
from solver.engines.general.units import Replies, Units
from solver.model.rows import Expansion, Ints, Places
from solver.model.valuations import remoteness_fold as scores
from solver.model.valuations.remoteness_fold import NO_MOVE, Scores, cannot_improve
from solver.runtime.jit import kernel

#: The row numbers of a run of the tier's keys, given the run and those keys.
Numbering = Callable[[Run, Ints], Places]

#: The low bits of a link hold a row's number. The sign bit marks an extra turn.
ROW_MASK = (1 << 31) - 1


class Links(NamedTuple):
    """A batch of the tier's rows."""

    rows: Array
    exits: Array  # the score of each one's ending, or of its best move out of the tier
    ends: Array  # of each one's children
    children: Array  # within the tier


def link(units: Units, tier: int, number: Numbering, shard: Shard, replies: Replies) -> list[Links]:
    keys = units.scratch.keys([shard.keys.whole()])
    rows, links = number(shard.keys, keys), []
    moves = units.moves(shard, keys)
    for batch, (expansion, sent, places), answers in zip(
        shard.batches, moves, replies, strict=True
    ):
        # Runs are in order of tier, so the one that stays within this tier comes first.
        run = batch.runs.get(tier)
        inside = number(run, sent[: run.size]) if run else rows[:0]
        leaving = scores.move_scores(units.gather(answers))
        worth = np.concatenate([np.full(len(inside), NO_MOVE, np.int32), leaving])
        exits, children = split_moves(expansion, places, worth, places, inside)
        arrays = rows[: batch.parents], exits, expansion.ends, children
        links.append(Links(*units.scratch.save_arrays(arrays)))
        rows = rows[batch.parents :]
    return links


def split_moves(
    expansion: Expansion, places: Places, worth: Scores, children: Places, rows: Places
) -> tuple[Scores, Places]:
    """Each parent's exit, and the links of its moves that are still open and may matter.

    Move i is worth `worth[places[i]]`. If that is NO_MOVE it is open, and leads to the row
    `rows[children[i]]`. `children` and the expansion's `ends` are overwritten.
    """
    exits = scores.best_scores(expansion, places, worth)
    if expansion.again is not None:
        children = children | expansion.again * np.int32(~ROW_MASK)
    links = children[: _keep_open(exits, expansion.ends, places, worth, children)].copy()
    _to_rows(links, rows)
    return exits, links


@kernel
def _keep_open(exits: Scores, ends: Places, places: Places, worth: Scores, children: Places) -> int:
    first = kept = 0
    for parent in range(len(ends)):
        if not cannot_improve(exits[parent]):
            for move in range(np.uint32(first), np.uint32(ends[parent])):
                is_open = worth[np.uint32(places[move])] == NO_MOVE
                children[np.uint32(kept)] = children[move]
                kept += is_open
        first, ends[parent] = ends[parent], kept
    return kept


@kernel
def _to_rows(links: Places, rows: Places) -> None:
    for i in range(len(links)):
        links[i] = rows[np.uint32(links[i] & ROW_MASK)] | links[i] & ~ROW_MASK
