"""A tier's moves within itself, between numbered rows."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np

from solver.engines.general.keysets import gather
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
        exits, children = split_moves(expansion, places, worth, partial(gather, inside))
        arrays = rows[: batch.parents], exits, expansion.ends, children
        links.append(Links(*units.scratch.save_arrays(arrays)))
        rows = rows[batch.parents :]
    return links


def split_moves(
    expansion: Expansion, places: Places, worth: Scores, rows_at: Callable[[Places], Places]
) -> tuple[Scores, Places]:
    """Each parent's exit, and the links of its moves that are still open and may matter.

    A move is open if its worth is NO_MOVE. `places` and the expansion's `ends` are overwritten.
    """
    exits = scores.best_scores(expansion, places, worth)
    if expansion.again is None:
        return exits, rows_at(places[: _keep_open(exits, expansion.ends, places, worth)])
    marked = 2 * places + expansion.again
    kept = marked[: _keep_open(exits, expansion.ends, marked, worth.repeat(2))]
    return exits, rows_at(kept >> 1) | -(kept & 1) & ~ROW_MASK


@kernel
def _keep_open(exits: Scores, ends: Places, places: Places, worth: Scores) -> int:
    first = kept = 0
    for parent in range(len(ends)):
        if not cannot_improve(exits[parent]):
            for place in places[first : ends[parent]]:
                places[np.uint32(kept)] = place
                kept += worth[np.uint32(place)] == NO_MOVE
        first, ends[parent] = ends[parent], kept
    return kept
