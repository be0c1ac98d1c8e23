"""Retrograde analysis of win, draw or loss, and of remoteness.

An *outcome* is `(remoteness + 1) << 2 | value`, which mostly fits a byte, and is 0 while unknown.
A *score* orders outcomes by how much the mover wants them, so the best move is a plain maximum:

    quick loss < slow loss < endless draw = 0 < slow draw < quick draw < slow win < quick win

A tier with moves inside it is settled in order of falling |score|: wins and losses from the
quickest, and then draws from the quickest. Each settled row tells its parents, through the reversed
moves, so every move is visited once. The first win or draw that a row hears of is its best, and the
last of its losses is the slowest. A row's best exit from the tier counts as one more move, which is
heard in its turn. A row that never settles is an endless draw.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from games.kit.game import Value
from solver.graph import ROW_MASK, Parents
from solver.keys import Keys
from solver.rows import Expansion, Ints, Places, Rows
from solver.runtime.jit import inlined, kernel
from solver.values.fold import BestMoveFold, Links, PackedOutcomes, Pager, TierBatch

Scores = NDArray[np.int32]

_LOSS, _DRAW, _WIN = map(int, Value)
_WON = 1 << 30  # the score of a win in 0
_DRAWN = 1 << 29  # the score of a draw in 0
_DECISIVE = 3 << 28  # scores beyond this, either way, are wins and losses
NO_MOVE = -_WON  # below the score of any move
WIN_IN_ONE = _WON - 1  # no move scores more
_ROW_BITS = 32


class RemotenessFold(BestMoveFold):
    def outcomes(
        self, expansion: Expansion, places: Places, replies: PackedOutcomes
    ) -> PackedOutcomes:
        return outcomes_of(_best_scores(expansion, places, move_scores(replies)))

    def link(self, batch: TierBatch) -> Sequence[NDArray[Any]]:
        rows, moves, places, inside, replies = batch
        worth = np.append(np.full(len(inside), NO_MOVE, np.int32), move_scores(replies))
        exits, children = split_moves(moves, places, worth, places, inside)
        return rows, exits, moves.ends, children

    def settle(self, links: Links) -> PackedOutcomes:
        return outcomes_of(_settled_scores(links))

    def pager(self, links: Links) -> Pager:
        return _ScorePager()

    def rows(self, tier: int, keys: Keys, outcomes: PackedOutcomes, sizes: Ints) -> Rows:
        values = (outcomes & 3).astype(np.int8)
        remoteness = (outcomes >> 2).astype(f"i{outcomes.itemsize}") - 1
        least = int(outcomes.min())
        counts = np.zeros(int(outcomes.max()) - least + 1, np.int64)
        _tally(outcomes, least, sizes, counts)
        census = {
            ((least + offset) & 3, (least + offset >> 2) - 1): int(counts[offset])
            for offset in counts.nonzero()[0].tolist()
        }
        return Rows(tier, keys, values, remoteness, census=census)


@kernel
def _tally(outcomes: PackedOutcomes, least: int, sizes: Ints, counts: Ints) -> None:
    for i in range(len(outcomes)):
        counts[np.uint32(outcomes[i] - least)] += sizes[i]


# Scores and outcomes


@inlined
def _score(value: int, remoteness: int) -> int:
    draw = _DRAWN - remoteness if remoteness >= 0 else 0
    return draw if value == _DRAW else (value - _DRAW) * (_WON - remoteness)


@inlined
def _one_ply_before(score: int) -> int:
    """Returns the score of a move that leaves the opponent with `score`."""
    from_win_or_loss = -score + (1 if score > 0 else -1)
    return from_win_or_loss if abs(score) > _DECISIVE else max(score - 1, 0)


@inlined
def _as_extra_turn(score: int) -> int:
    """Returns what a move would score if its maker, and not the opponent, moved next."""
    return score if _is_draw(score) else -score


@inlined
def _is_draw(score: int) -> bool:
    return abs(score) < _DECISIVE


def ending_outcomes(endings: NDArray[np.int8]) -> NDArray[np.int8]:
    """Returns the outcome of each finished position, and 0 where play goes on."""
    return endings | (endings != 0) * np.int8(1 << 2)


def move_scores(outcomes: PackedOutcomes) -> Scores:
    """Returns the score of a move to each outcome, or NO_MOVE where that is unknown."""
    scores = outcomes.astype(np.int32)
    _to_move_scores(scores)
    return scores


@kernel
def _to_move_scores(outcomes: Scores) -> None:
    for i in range(len(outcomes)):
        score = _one_ply_before(_score(outcomes[i] & 3, (outcomes[i] >> 2) - 1))
        outcomes[i] = score if outcomes[i] else NO_MOVE


def outcomes_of(scores: Scores) -> PackedOutcomes:
    """Returns the outcomes, in the narrowest type that holds them. It overwrites the scores."""
    return scores.astype(np.min_scalar_type(_to_outcomes(scores)))


@kernel
def _to_outcomes(scores: Scores) -> int:
    greatest = 0
    for i in range(len(scores)):
        score = scores[i]
        drawn = (_DRAWN - score + 1 if score else 0) << 2 | _DRAW
        decided = _WON - abs(score) + 1 << 2 | (_WIN if score > 0 else _LOSS)
        scores[i] = drawn if _is_draw(score) else decided
        greatest = max(greatest, scores[i])
    return greatest


# The best move of each row in a batch


def _best_scores(expansion: Expansion, places: Places, worth: Scores) -> Scores:
    if expansion.again is not None:  # an extra turn reads a copy that has the sides swapped
        places = np.where(expansion.again, places + len(worth), places)
        is_decided = (abs(worth) > _DECISIVE) & (worth != NO_MOVE)
        worth = np.concatenate([worth, np.where(is_decided, -worth, worth)])
    scores = np.empty(len(expansion.endings), np.int32)
    _take_best(expansion.endings, expansion.ends, places, worth, scores)
    return scores


@kernel
def _take_best(
    endings: NDArray[np.int8], ends: Places, places: Places, worth: Scores, scores: Scores
) -> None:
    first = 0
    for parent in range(len(endings)):
        best = NO_MOVE
        for move in range(np.uint32(first), np.uint32(ends[parent])):
            best = max(best, worth[np.uint32(places[move])])
        scores[parent] = _score(endings[parent], 0) if endings[parent] else best
        first = ends[parent]


def split_moves(
    expansion: Expansion, places: Places, worth: Scores, children: Places, rows: Places
) -> tuple[Scores, Places]:
    """Returns the score of each parent's best exit, and the rows that its open moves lead to.

    Move i scores `worth[places[i]]`. If that is NO_MOVE, the move is open, and leads to the row
    `rows[children[i]]`. In the result, the sign bit of that row marks an extra turn. A parent that
    wins in one keeps no open moves. `children` and the expansion's `ends` are overwritten.
    """
    exits = _best_scores(expansion, places, worth)
    if expansion.again is not None:
        children = children | expansion.again * np.int32(~ROW_MASK)
    kept = children[: _keep_open(exits, expansion.ends, places, worth, children)].copy()
    _to_rows(kept, rows)
    return exits, kept


@kernel
def _keep_open(exits: Scores, ends: Places, places: Places, worth: Scores, children: Places) -> int:
    first = kept = 0
    for parent in range(len(ends)):
        if exits[parent] < WIN_IN_ONE:
            for move in range(np.uint32(first), np.uint32(ends[parent])):
                is_open = worth[np.uint32(places[move])] == NO_MOVE
                children[np.uint32(kept)] = children[move]
                kept += is_open
        first, ends[parent] = ends[parent], kept
    return kept


@kernel
def _to_rows(children: Places, rows: Places) -> None:
    for i in range(len(children)):
        children[i] = rows[np.uint32(children[i] & ROW_MASK)] | children[i] & ~ROW_MASK


# Settling a tier in memory


def _settled_scores(links: Links) -> Scores:
    count = links.lengths()[0]
    scores, open_moves = np.empty(count, np.int32), np.empty(count, np.int32)
    parents = Parents(count, links.column(3))
    for rows, exits, ends, children in links.take():
        _enter_rows(rows, exits, ends, scores, open_moves)
        parents.add(rows, ends, children)
    by_exit = _exit_keys(scores, parents.starts, open_moves)
    by_exit.sort()
    _spread(by_exit, parents.starts, parents.rows, open_moves, scores)
    return scores


@kernel
def _enter_rows(
    rows: Places, exits: Scores, ends: Places, scores: Scores, open_moves: Places
) -> None:
    """Gives each row the score of its exit, and counts that exit among its open moves."""
    first = 0
    for i in range(len(rows)):
        row = np.uint32(rows[i])
        scores[row], open_moves[row] = exits[i], ends[i] - first + 1
        first = ends[i]


@kernel
def _exit_keys(exits: Scores, starts: Ints, open_moves: Places) -> Ints:
    """Returns numbers that sort the rows by falling |exit|, and a 0 that sorts last.

    A row with no open move, either from it or to it, is left out and settled at once.
    """
    keys, count = np.empty(len(exits) + 1, np.int64), 0
    for row in range(len(exits)):
        is_linked = (open_moves[row] > 1) | (starts[row] < starts[row + 1])
        keys[count] = -abs(np.int64(exits[row])) << _ROW_BITS | row
        open_moves[row] *= is_linked
        count += is_linked
    keys[count] = 0
    return keys[: count + 1]


@kernel
def _spread(
    by_exit: Ints, starts: Ints, parents: Places, open_moves: Places, scores: Scores
) -> None:
    """Settles the rows. Each keeps its exit's score until then, and has no open moves after."""
    queue = np.empty(len(scores), np.uint32)
    told = settled = 0
    for key in by_exit:
        # Settled rows that are nearer the end than this exit tell their parents first. The parents
        # are one ply further from the end, so appending them keeps the queue in order.
        while told < settled and abs(scores[queue[told]]) > -(key >> _ROW_BITS):
            child = queue[told]
            told += 1
            usual = _one_ply_before(scores[child])
            for parent in parents[starts[child] : starts[child + 1]]:
                row = np.uint32(parent & ROW_MASK)
                if open_moves[row] > 0:
                    score = _as_extra_turn(usual) if parent < 0 else usual
                    open_moves[row] = 0 if score > 0 else open_moves[row] - 1
                    if open_moves[row] == 0:
                        scores[row], queue[settled] = score, row
                        settled += 1
        # Then this row hears of its own exit.
        row = np.uint32(key)
        if key < 0 and open_moves[row] > 0:
            open_moves[row] = 0 if scores[row] > 0 else open_moves[row] - 1
            if open_moves[row] == 0:
                queue[settled] = row
                settled += 1
    for i in range(len(scores)):  # a row that still has open moves is an endless draw
        scores[i] *= open_moves[i] == 0


# Settling a tier on disk


class _ScorePager:
    """A level is a value of |score|.

    A row that is winning, drawing or out of open moves is final when its level comes.
    """

    kinds = 2  # the second kind is an extra turn

    def unpack(self, *moves: Places) -> tuple[Places, NDArray[Any]]:
        (children,) = moves
        return children & ROW_MASK, children < 0

    def finals(self, level: int, best: Scores, open_moves: Places) -> tuple[Ints, int]:
        return _final_at(level, best, open_moves)

    def step_back(self, outcomes: Scores, kinds: Ints) -> None:
        _step_back(outcomes, kinds)

    def hear(self, rows: Places, outcomes: Scores, best: Scores, open_moves: Places) -> int:
        return _hear(rows, outcomes, best, open_moves)

    def outcomes(self, first: int, best: Scores, open_moves: Places) -> PackedOutcomes:
        return outcomes_of(np.where((best < 0) & (open_moves > 0), 0, best))


@kernel
def _final_at(level: int, scores: Scores, open_moves: Places) -> tuple[Ints, int]:
    rows, count, next_level = np.empty(len(scores), np.int64), 0, 0
    for row in range(len(scores)):
        own = abs(scores[row]) * ((scores[row] > 0) | (open_moves[row] == 0))
        rows[count] = row
        count += own == level
        next_level = max(next_level, own * (own < level))
    return rows[:count], next_level


@kernel
def _step_back(scores: Scores, again: Ints) -> None:
    for i in range(len(scores)):
        usual = _one_ply_before(scores[i])
        scores[i] = _as_extra_turn(usual) if again[i] else usual


@kernel
def _hear(rows: Places, heard: Scores, scores: Scores, open_moves: Places) -> int:
    level = 0
    for i in range(len(rows)):
        row, score = rows[i], heard[i]
        open_moves[row] -= 1
        is_better = score > scores[row]
        scores[row] = max(score, scores[row])
        if is_better if scores[row] > 0 else open_moves[row] == 0:
            level = max(level, abs(scores[row]))
    return level
