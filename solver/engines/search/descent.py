"""Does a position score at least a target? Alpha-beta with a null window, on a stack of its own.

The answer is a bound: a lower one if it reaches the target, and else an upper one. The search can
stop between any two nodes and go on later, which is how Python shows progress, grows the stack,
and lists the moves of a position that the compiled rules give up on.
"""

from typing import NamedTuple

from solver.engines.search.intrinsics import GAVE_UP, call_kernel
from solver.engines.search.scores import (
    AGAIN,
    COLUMNS,
    KEY,
    MOST,
    ORDER,
    POINTS,
    RANGE,
    SCORE,
    SETTLED,
    STATE,
    TOP,
)
from solver.engines.search.table import bounds_of, bucket_of, hashed, record
from solver.rows import Ints
from solver.runtime.jit import inlined_no_alloc, kernel, load, prefetch, store

#: A frame's columns after STATE and KEY. Its untried moves are the rows from NEXT to END.
TARGET, BEST, NEXT, END, BEGAN, TRIED = range(2, FRAME_COLUMNS := 8)
UNLISTED = -1  # as END
#: The cursor's cells. LISTED is the number of moves that Python has listed for the top frame.
DEPTH, NODES, LISTED = range(3)
#: Why the search has stopped.
ANSWERED, PAUSED, NEEDS_MOVES, NEEDS_FRAMES, OUT_OF_RANGE = range(5)

_SHARED_PLIES = 20  # deeper subtrees are too small to be worth dividing between threads
_FAR = 64  # plies
_VALUE_SOUGHT = 1  # in the SCORE of a move that is not settled, which is otherwise 0
_LAST = -(1 << 62)  # the order of a move that has been put off


class Stack(NamedTuple):
    frames: Ints
    moves: Ints
    cursor: Ints


class Shared(NamedTuple):
    table: Ints
    #: The keys that threads are working on. Only a hint, so a race does no harm.
    busy: Ints

    terms: Ints
    is_scored: bool


@kernel
def descend(
    stack: Stack, shared: Shared, rules: int, sizes: tuple[int, ...], nodes: int, has_company: bool
) -> int:
    """Goes on for some more nodes. `rules` is the address of a kernel in listing.py, or 0."""
    return _descend(stack, shared, rules, sizes, stack.cursor[NODES] + nodes, has_company)


@inlined_no_alloc
def _descend(
    stack: Stack, shared: Shared, rules: int, sizes: tuple[int, ...], until: int, has_company: bool
) -> int:
    frames, moves, cursor = stack
    if has_company:
        _drop_what_others_proved(stack, shared)
    while True:
        depth = cursor[DEPTH]
        frame = frames[depth]
        if frame[END] == UNLISTED:
            count, cursor[LISTED] = cursor[LISTED], 0
            if not count:
                if cursor[NODES] >= until:
                    return PAUSED
                if depth + 1 == len(frames):
                    return NEEDS_FRAMES
                operands = sizes, frame, shared.terms, moves[frame[NEXT] :]
                count = call_kernel(rules, operands) if rules else GAVE_UP
                if count <= 0:
                    return NEEDS_MOVES
            cursor[NODES] += 1
            _look_up_moves(frame, moves, count, shared)
        if frame[BEST] < frame[TARGET] and frame[NEXT] < frame[END]:
            is_divided = has_company and depth < _SHARED_PLIES
            if not _try_move(frame, frames[depth + 1], stack, shared, is_divided):
                return OUT_OF_RANGE
            continue
        if _is_out_of_range(frame[BEST], shared.is_scored):
            return OUT_OF_RANGE
        _record(frame, shared, cursor[NODES])
        if depth == 0:
            return ANSWERED
        if has_company and depth <= _SHARED_PLIES:
            store(shared.busy, hashed(frame[KEY], len(shared.busy)), SETTLED)
        parent = frames[depth - 1]
        move = moves[parent[NEXT] - 1]
        if frame[TARGET] == _step_forward(parent[TARGET], move, shared.is_scored):
            parent[BEST] = max(parent[BEST], _step_back(frame[BEST], move, shared.is_scored))
        else:
            parent[NEXT] -= 1  # only its value was sought, so the move is still to be tried
        cursor[DEPTH] = depth - 1


@inlined_no_alloc
def _step_back(score: int, move: Ints, is_scored: bool) -> int:
    """A move's score for its maker, from that of the position that it leads to."""
    own = score if move[AGAIN] else -score
    return own + move[POINTS] if is_scored else own - (own > 0) + (own < 0)


@inlined_no_alloc
def _step_forward(target: int, move: Ints, is_scored: bool) -> int:
    """The target that settles, for the position after a move, whether the move reaches its own."""
    own = target - move[POINTS] if is_scored else target + (target > 0) - (target < 0)
    return own if move[AGAIN] else 1 - own


@inlined_no_alloc
def _is_out_of_range(score: int, is_scored: bool) -> bool:
    return abs(score) >= RANGE if is_scored else 0 < abs(score) <= RANGE


@inlined_no_alloc
def _is_decided(frame: Ints, move: Ints, shared: Shared) -> bool:
    """Whether the move needs no search. If so, the frame takes its score."""
    score = move[SCORE]
    if move[KEY] != SETTLED:
        lower, upper = bounds_of(shared.table, move[KEY])
        target = _step_forward(frame[TARGET], move, shared.is_scored)
        if lower < target <= upper or (shared.is_scored and abs(target) >= RANGE):
            return False
        score = lower if lower >= target else upper
    frame[BEST] = max(frame[BEST], _step_back(score, move, shared.is_scored))
    return True


@inlined_no_alloc
def _look_up_moves(frame: Ints, moves: Ints, count: int, shared: Shared) -> None:
    """Keeps the moves that need a search. Any other may spare searching them all."""
    first = end = frame[NEXT]
    for index in range(first, first + count):
        if moves[index, KEY] != SETTLED:
            prefetch(shared.table, bucket_of(shared.table, moves[index, KEY]))
    for index in range(first, first + count):
        if not _is_decided(frame, moves[index], shared):
            for column in range(COLUMNS):
                moves[end, column] = moves[index, column]
            end += 1
        elif frame[BEST] >= frame[TARGET]:
            break
    frame[END] = end


@inlined_no_alloc
def _try_move(frame: Ints, child: Ints, stack: Stack, shared: Shared, is_divided: bool) -> bool:
    """Starts on the most promising move that is left. False if its target is out of range."""
    _bring_forward(stack.moves, frame[NEXT], frame[END])
    move = stack.moves[frame[NEXT]]
    if frame[TRIED] and _is_decided(frame, move, shared):  # by the search of an earlier move
        frame[NEXT] += 1
        return True
    if is_divided:
        # All threads try the first move, which mostly decides. They share out the others.
        place = hashed(move[KEY], len(shared.busy))
        if frame[TRIED] and move[ORDER] != _LAST and load(shared.busy, place) == move[KEY]:
            move[ORDER] = _LAST
            return True
        store(shared.busy, place, move[KEY])
    frame[NEXT] += 1
    frame[TRIED] += 1
    child[STATE], child[KEY] = move[STATE], move[KEY]
    child[TARGET], child[BEST] = _step_forward(frame[TARGET], move, shared.is_scored), -TOP
    if not shared.is_scored and RANGE < abs(child[TARGET]) < TOP - _FAR and move[SCORE] == 0:
        # A value holds at any horizon. Without it, a long game is searched again for each one.
        child[TARGET], move[SCORE] = child[TARGET] > 0, _VALUE_SOUGHT
    child[NEXT], child[END] = frame[END], UNLISTED
    child[BEGAN], child[TRIED] = stack.cursor[NODES], 0
    stack.cursor[DEPTH] += 1
    return not shared.is_scored or abs(child[TARGET]) < RANGE


@inlined_no_alloc
def _bring_forward(moves: Ints, first: int, end: int) -> None:
    best = first
    for index in range(first + 1, end):
        if moves[index, ORDER] > moves[best, ORDER]:
            best = index
    for column in range(COLUMNS):
        moves[first, column], moves[best, column] = moves[best, column], moves[first, column]


@inlined_no_alloc
def _record(frame: Ints, shared: Shared, nodes: int) -> None:
    best, effort = frame[BEST], max(1, nodes - frame[BEGAN])
    if best < frame[TARGET]:
        record(shared.table, frame[KEY], -MOST, best, effort)
    elif best < MOST:  # a win at once is as quick to find again
        record(shared.table, frame[KEY], best, MOST, effort)


@inlined_no_alloc
def _drop_what_others_proved(stack: Stack, shared: Shared) -> None:
    for depth in range(min(stack.cursor[DEPTH], _SHARED_PLIES)):
        frame = stack.frames[depth]
        lower, upper = bounds_of(shared.table, frame[KEY])
        if not lower < frame[TARGET] <= upper:
            frame[BEST] = lower if lower >= frame[TARGET] else upper
            frame[END] = frame[NEXT]
            stack.cursor[DEPTH], stack.cursor[LISTED] = depth, 0
            return
