"""Tables of one bit a position, for losses and for reachability.

Both passes *mark* each position that has a move to a set bit. In the table of losses, a bit is
set if its position is not marked. In the table of reachability, which is indexed by the empty
cells, it is set if the position is marked.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from games.kit.game import WIN
from solver.engines.filling.description import Filling
from solver.engines.filling.folding import fold_outer_moves, interleave, merge, put_back
from solver.engines.filling.moves import WORD_CELLS, WORD_POSITIONS, Moves, as_words
from solver.engines.vectors import CACHE_LINE, count_bits, lanes_of, load, reverse_bits, store
from solver.rows import Ints
from solver.runtime.jit import inlined_no_alloc, kernel

BLOCK_CELLS = 16

_IN_WORD = WORD_POSITIONS - 1


class Marking(NamedTuple):
    #: Positions that are marked whatever their moves, and whether all that have no move are.
    seeds: Ints
    marks_stuck: bool
    #: Turns a word of marks into a word of the table, by exclusive or.
    inversion: int
    #: For each byte of a word and each pattern of its marks, the marks that follow in that word.
    consequences: Ints


def marking_wins(filling: Filling) -> Marking:
    consequences = _consequences(filling.masks, inversion=-1)
    return Marking(np.empty(0, np.int64), filling.stuck_value == WIN, -1, consequences)


def marking_reached(filling: Filling) -> Marking:
    seeds = np.array(filling.starts, np.int64) ^ (1 << filling.table_cells) - 1
    return Marking(seeds, False, 0, _consequences(filling.masks, inversion=0))


def _consequences(masks: Sequence[int], inversion: int) -> Ints:
    child, parent = np.ogrid[:WORD_POSITIONS, :WORD_POSITIONS]
    is_mask = np.zeros(WORD_POSITIONS, np.bool_)
    is_mask[[mask for mask in masks if mask < WORD_POSITIONS]] = True
    parents = as_words((child & parent == parent) & is_mask[child ^ parent])
    marks = np.arange(256, dtype=np.int64) << np.arange(0, WORD_POSITIONS, 8)[:, None]
    for position in reversed(range(WORD_POSITIONS)):
        words = marks[position // 8]
        words |= ((words ^ inversion) >> position & 1) * parents[position]
    return marks.ravel()


@kernel
def solve_bits(
    moves: Moves, marking: Marking, table: Ints, blocks: Ints, group: Ints, spare: Ints
) -> None:
    """Fills in some blocks of one layer. The layers above must be finished."""
    lanes = lanes_of(table)
    for first in range(0, len(blocks), lanes):
        some = blocks[first : first + lanes]
        for lane in range(len(some)):
            marks = group[lane * moves.block_length :]
            fold_outer_moves(moves, table, some[lane], marks)
            _mark_seeds(moves, marking, some[lane], marks)
            if marking.marks_stuck:
                _mark_stuck(moves, some[lane], marks)
        interleaved, other = interleave(group, spare)
        _settle(moves, marking, interleaved)
        put_back(interleaved, other, table, some)


@inlined_no_alloc
def _mark_seeds(moves: Moves, marking: Marking, block: int, marks: Ints) -> None:
    for seed in marking.seeds:
        word = (seed >> WORD_CELLS) - block * moves.block_length
        if 0 <= word < moves.block_length:
            marks[word] |= 1 << (seed & _IN_WORD)


@inlined_no_alloc
def _mark_stuck(moves: Moves, block: int, marks: Ints) -> None:
    first = block << BLOCK_CELLS
    for mask in moves.outer:
        if not mask & (first | (1 << BLOCK_CELLS) - 1):
            return  # it fits all of the block, as some mask mostly does
    for word in range(moves.block_length):
        filled, stuck = first | word << WORD_CELLS, -1
        for masks in moves.inner, moves.outer:
            for mask in masks:
                if not stuck:
                    break
                if not mask & filled:
                    stuck &= ~moves.fits[(mask & _IN_WORD) * lanes_of(marks)]
        marks[word] |= stuck


@inlined_no_alloc
def _settle(moves: Moves, marking: Marking, group: Ints) -> None:
    """Turns the marks of an interleaved group into its bits, from the last word to the first."""
    lanes = lanes_of(group)
    for word in range(moves.block_length - 1, -1, -1):
        marks = load(group, word * lanes, CACHE_LINE)
        for mask in moves.links[moves.ends[word] : moves.ends[word + 1]]:
            shift = mask & _IN_WORD
            children = load(group, (word | mask >> WORD_CELLS) * lanes, CACHE_LINE)
            marks = merge(marks, children, shift, moves.fits[shift * lanes])
        store(group, word * lanes, marks)
        for lane in range(lanes):
            at = np.uint64(word * lanes + lane)  # unsigned, so never counted from the end
            group[at] = _settle_word(marking, group[at])


@inlined_no_alloc
def _settle_word(marking: Marking, marks: int) -> int:
    """Bytes whose numbers have equally many bits cannot mark each other, so they go together."""
    marks |= _follow(marking, marks, 7)
    marks |= _follow(marking, marks, 6) | _follow(marking, marks, 5) | _follow(marking, marks, 3)
    marks |= _follow(marking, marks, 4) | _follow(marking, marks, 2) | _follow(marking, marks, 1)
    marks |= _follow(marking, marks, 0)
    return marks ^ marking.inversion


@inlined_no_alloc
def _follow(marking: Marking, marks: int, byte: int) -> int:
    return marking.consequences[256 * byte + (marks >> 8 * byte & 255)]


@inlined_no_alloc
def reached_word(reached: Ints, word: int) -> int:
    """A word of the table of reachability, as if that were indexed by the filled cells."""
    return reverse_bits(reached[np.uint64(len(reached) - 1 - word)])


@kernel
def count_losses(lost: Ints, reached: Ints, start: int, end: int) -> tuple[int, int]:
    """The reached positions in a run of words, and the lost ones among them.

    An empty `reached` stands for every position.
    """
    positions = losses = 0
    for word in range(start, end):
        counted = reached_word(reached, word) if len(reached) else -1
        positions += count_bits(counted)
        losses += count_bits(counted & lost[np.uint64(word)])
    return positions, losses
