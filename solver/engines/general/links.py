"""A tier's moves within itself, between numbered rows."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from solver.engines.general.records import Array, Run, Shard
from solver.engines.general.units import Replies, Units
from solver.model.rows import Ints, Places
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
        exits = scores.best_scores(expansion, places, worth)
        if expansion.again is not None:
            inside = np.stack([inside, inside | ~ROW_MASK], axis=1).ravel()
            places = 2 * places + expansion.again
        count = _keep_inside(exits, expansion.ends, places, inside)
        arrays = rows[: batch.parents], exits, expansion.ends, places[:count]
        links.append(Links(*units.scratch.save_arrays(arrays)))
        rows = rows[batch.parents :]
    return links


@kernel
def _keep_inside(exits: Scores, ends: Places, places: Places, inside: Places) -> int:
    """Keeps the moves that may matter and whose place is in `inside`, as rows. Counts them."""
    first = kept = 0
    for parent in range(len(ends)):
        if not cannot_improve(exits[parent]):
            for place in places[first : ends[parent]]:
                places[np.uint32(kept)] = place
                kept += place < len(inside)
        first, ends[parent] = ends[parent], kept
    for move in range(kept):
        places[move] = inside[np.uint32(places[move])]
    return kept
