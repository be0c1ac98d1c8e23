"""Settles the blocks of a layer, in a table of bits or a table of scores.

A table is an array of *elements*. An element is a byte that holds the score of one position, or a
word that holds a bit for each of 64. From the top, the bits of an index, and so of a mask, are

    | block | element within the block | position within the element (words only) |

Both kernels take a *group* of blocks at a time, as many as a vector has lanes. They first take in
the *outer* moves, which leave a block. Then they *interleave* the group, so that each vector holds
the same element of every block, and settle the *inner* moves from the last element to the first.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numba import types
from numba.extending import intrinsic
from numpy.typing import NDArray

from games.kit.game import LOSS, WIN, Value
from solver.engines.filling.description import Filling
from solver.engines.vectors import (
    CACHE_LINE,
    Bytes,
    count_bits,
    emit_larger,
    lanes_of,
    lanewise,
    larger,
    load,
    reverse_bits,
    splat,
    store,
    subtract,
    where_below,
)
from solver.rows import Ints
from solver.runtime.jit import inlined, inlined_no_alloc, kernel

Elements = NDArray[Any]

WORD_CELLS = 6
WORD_POSITIONS = 1 << WORD_CELLS
_IN_WORD = WORD_POSITIONS - 1
# A block of each kind of table holds every set of this many cells. A link must fit in 16 bits.
_SCORE_BLOCK_CELLS, _BIT_BLOCK_CELLS = 12, 16


class Masks(NamedTuple):
    """The masks, laid out for the kernels."""

    element_cells: int
    block_length: int  # in elements
    outer: Ints
    inner: Ints
    #: The inner masks that lead from element `e` to another are `links[ends[e] : ends[e + 1]]`.
    links: NDArray[np.uint16]
    ends: Ints
    #: Each set of the cells that vary within a vector has a vector of the positions that it fits.
    fits: Elements


def masks_on_bytes(masks: Sequence[int]) -> Masks:
    return _lay_out(masks, 0, _SCORE_BLOCK_CELLS, _disjoint(CACHE_LINE) * np.uint8(255))


def masks_on_words(masks: Sequence[int]) -> Masks:
    return _lay_out(masks, WORD_CELLS, _BIT_BLOCK_CELLS, as_words(_disjoint(8 * CACHE_LINE)))


def _lay_out(masks: Sequence[int], element_cells: int, block_cells: int, fits: Elements) -> Masks:
    every = np.array(masks, np.int64)
    outer, inner = every[every >> block_cells > 0], every[every >> block_cells == 0]
    between = inner[inner >> element_cells > 0].astype(np.uint16)
    firsts = np.arange(0, 1 << block_cells, 1 << element_cells).astype(np.uint16)
    elements, fitting = np.nonzero(firsts[:, None] & between == 0)
    ends = elements.searchsorted(np.arange(len(firsts) + 1))
    return Masks(element_cells, len(firsts), outer, inner, between[fitting], ends, fits)


def _disjoint(sets: int) -> NDArray[np.bool_]:
    """Tells, for each pair of the numbers below `sets`, whether they have no bit in common."""
    each = np.arange(sets, dtype=np.uint16)
    return (each[:, None] & each == 0).ravel()


def as_words(flags: NDArray[np.bool_]) -> Ints:
    """Packs each 64 flags into a word, with the first in the lowest bit."""
    return np.packbits(flags, bitorder="little").view("<i8").astype(np.int64)


@intrinsic
def _merge(typing: Any, best: Any, children: Any, shift: Any, fits: Any) -> Any:
    """Takes one move into account. `fits` has all its bits set for a position that allows it.

    Words hold a bit for each position, so the result is `best | children >> shift & fits`. Bytes
    hold one position each and need no shift, so it is `max(best, children & fits)`.
    """

    def operation(builder: Any, ours: Any, theirs: Any, distance: Any, allowed: Any) -> Any:
        if best.element == types.uint8:
            return emit_larger(builder, ours, builder.and_(theirs, allowed))
        return builder.or_(ours, builder.and_(builder.lshr(theirs, distance), allowed))

    return lanewise(operation, best, children, shift, fits)


@inlined_no_alloc
def _take_outer_moves(masks: Masks, table: Elements, block: int, best: Elements) -> None:
    """Sets `best` to the best that each of a block's positions can get in other blocks."""
    lanes, length = lanes_of(table), masks.block_length
    for at in range(0, length, lanes):
        store(best, at, splat(table, 0, CACHE_LINE))
    first = block * length
    for mask in masks.outer:
        distance = mask >> masks.element_cells
        if distance & first:
            continue
        shift = mask - (distance << masks.element_cells)
        fits = load(masks.fits, (mask & (lanes << masks.element_cells) - 1) * lanes, CACHE_LINE)
        vector_cells = distance & (length - lanes)
        at = 0
        while at < length:
            # This may run past the children's block, but only in lanes that the mask does not fit.
            children = load(table, first + distance + at, CACHE_LINE)
            store(best, at, _merge(load(best, at, CACHE_LINE), children, shift, fits))
            at = (at | vector_cells) + lanes & ~vector_cells  # the next vector that the mask fits


@inlined
def _interleave(group: Elements, spare: Elements) -> tuple[Elements, Elements]:
    """Returns the interleaved group, which ends up in one of the two arrays, and the other array.

    Each riffle of the two halves moves an index's top bit to the bottom, and compiles to vector
    code.
    """
    half, riffled = len(group) // 2, 1
    while riffled < lanes_of(group):
        upper = group[half:]
        for at in range(half):
            spare[np.uint64(2 * at)], spare[np.uint64(2 * at + 1)] = group[at], upper[at]
        group, spare, riffled = spare, group, 2 * riffled
    return group, spare


@inlined_no_alloc
def _put_back(group: Elements, spare: Elements, table: Elements, blocks: Ints) -> None:
    """Undoes `_interleave`, and copies the blocks into the table."""
    lanes = lanes_of(group)
    half, riffled = len(group) // 2, 1
    while riffled < lanes:
        upper = spare[half:]
        for at in range(half):
            spare[at], upper[at] = group[np.uint64(2 * at)], group[np.uint64(2 * at + 1)]
        group, spare, riffled = spare, group, 2 * riffled
    length = len(group) // lanes
    for lane in range(len(blocks)):
        for at in range(0, length, lanes):
            store(table, blocks[lane] * length + at, load(group, lane * length + at, CACHE_LINE))


# Scores. A score is a position's worth to the player who has just moved to it. The best move leads
# to the highest score, and 0 is left to mean no move at all. The player who is to move
#
#     wins in 0, 1, 2 ... plies at 1, 2, 3 ...    and loses in 0, 1, 2 ... at 255, 254, 253 ...

SCORES = 256
_WON, _LOST, _LEAST_LOSS = 1, 255, 128
_WIN, _LOSS = int(WIN), int(LOSS)


def final_score(value: Value) -> int:
    return _WON if value == WIN else _LOST


def unpack_scores(scores: Bytes) -> tuple[NDArray[np.int8], NDArray[np.int32]]:
    """Returns the value and the remoteness of each score."""
    values, remoteness = np.empty(len(scores), np.int8), np.empty(len(scores), np.int32)
    _unpack(scores, values, remoteness)
    return values, remoteness


@kernel
def _unpack(scores: Bytes, values: NDArray[np.int8], remoteness: NDArray[np.int32]) -> None:
    for row in range(len(scores)):
        is_loss = scores[row] >= _LEAST_LOSS
        values[row] = _LOSS if is_loss else _WIN
        remoteness[row] = _LOST - scores[row] if is_loss else scores[row] - _WON


@kernel
def solve_scores(
    masks: Masks, stuck_score: int, table: Bytes, blocks: Ints, group: Bytes, spare: Bytes
) -> None:
    """Fills in some blocks of one layer. The layers above must be finished."""
    lanes = lanes_of(table)
    for first in range(0, len(blocks), lanes):
        some = blocks[first : first + lanes]
        for lane in range(len(some)):
            _take_outer_moves(masks, table, some[lane], group[lane * masks.block_length :])
        interleaved, other = _interleave(group, spare)
        _settle_scores(masks, stuck_score, interleaved)
        _put_back(interleaved, other, table, some)


@inlined_no_alloc
def _settle_scores(masks: Masks, stuck_score: int, group: Bytes) -> None:
    """Turns an interleaved group's best moves into scores, from the last position to the first."""
    lanes = lanes_of(group)
    for position in range(masks.block_length - 1, -1, -1):
        best = load(group, position * lanes, CACHE_LINE)
        for mask in masks.links[masks.ends[position] : masks.ends[position + 1]]:
            best = larger(best, load(group, (position | mask) * lanes, CACHE_LINE))
        # A child's win is its parent's loss, one ply further from the end, and the other way round.
        loss, win = subtract(_LOST + _WON - 1, best), subtract((_LOST + _WON + 1) % SCORES, best)
        score = where_below(best, _LEAST_LOSS, loss, win)
        store(group, position * lanes, where_below(best, 1, stuck_score, score))


# Bits. One kernel finds losses and finds what play reaches. It *marks* each position that has a
# move to a set bit. In the table of losses, a bit is set if its position is not marked. In the
# table of what play reaches, which is indexed by the empty cells, it is set if it is marked.


class Marking(NamedTuple):
    """What tells the two tables of bits apart."""

    #: These positions are marked whatever their moves.
    seeds: Ints
    #: If true, so is each position that has no move.
    marks_stuck: bool
    #: An XOR with this turns a word of marks into a word of the table.
    inversion: int
    #: Each pattern of marks in each byte of a word causes these marks in the same word.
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
    masks: Masks, marking: Marking, table: Ints, blocks: Ints, group: Ints, spare: Ints
) -> None:
    """Fills in some blocks of one layer. The layers above must be finished."""
    lanes = lanes_of(table)
    for first in range(0, len(blocks), lanes):
        some = blocks[first : first + lanes]
        for lane in range(len(some)):
            marks = group[lane * masks.block_length :]
            _take_outer_moves(masks, table, some[lane], marks)
            _mark_seeds(masks, marking, some[lane], marks)
            if marking.marks_stuck:
                _mark_stuck(masks, some[lane], marks)
        interleaved, other = _interleave(group, spare)
        _settle_bits(masks, marking, interleaved)
        _put_back(interleaved, other, table, some)


@inlined_no_alloc
def _mark_seeds(masks: Masks, marking: Marking, block: int, marks: Ints) -> None:
    for seed in marking.seeds:
        word = (seed >> WORD_CELLS) - block * masks.block_length
        if 0 <= word < masks.block_length:
            marks[word] |= 1 << (seed & _IN_WORD)


@inlined_no_alloc
def _mark_stuck(masks: Masks, block: int, marks: Ints) -> None:
    first = block << _BIT_BLOCK_CELLS
    for mask in masks.outer:
        if not mask & (first | (1 << _BIT_BLOCK_CELLS) - 1):
            return  # this mask fits every position of the block, which is the usual case
    for word in range(masks.block_length):
        filled, stuck = first | word << WORD_CELLS, -1
        for some in masks.inner, masks.outer:
            for mask in some:
                if not stuck:
                    break
                if not mask & filled:
                    stuck &= ~masks.fits[(mask & _IN_WORD) * lanes_of(marks)]
        marks[word] |= stuck


@inlined_no_alloc
def _settle_bits(masks: Masks, marking: Marking, group: Ints) -> None:
    """Turns the marks of an interleaved group into its bits, from the last word to the first."""
    lanes = lanes_of(group)
    for word in range(masks.block_length - 1, -1, -1):
        marks = load(group, word * lanes, CACHE_LINE)
        for mask in masks.links[masks.ends[word] : masks.ends[word + 1]]:
            shift = mask & _IN_WORD
            children = load(group, (word | mask >> WORD_CELLS) * lanes, CACHE_LINE)
            marks = _merge(marks, children, shift, masks.fits[shift * lanes])
        store(group, word * lanes, marks)
        for lane in range(lanes):
            at = np.uint64(word * lanes + lane)  # numba need not test for a negative index
            group[at] = _settle_word(marking, group[at])


@inlined_no_alloc
def _settle_word(marking: Marking, marks: int) -> int:
    """Follows the moves within one word, from its last byte to its first.

    Bytes whose numbers have equally many bits cannot mark each other, so they are taken together.
    """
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
    """Returns a word of the table of what play reaches, as if the filled cells indexed it."""
    return reverse_bits(reached[np.uint64(len(reached) - 1 - word)])


@kernel
def count_losses(lost: Ints, reached: Ints, start: int, end: int) -> tuple[int, int]:
    """Counts the positions that play reaches in a range of words, and the lost ones among them.

    If `reached` is empty, play reaches every position.
    """
    positions = losses = 0
    for word in range(start, end):
        counted = reached_word(reached, word) if len(reached) else -1
        positions += count_bits(counted)
        losses += count_bits(counted & lost[np.uint64(word)])
    return positions, losses
