"""Finds whether a position's score reaches a target, by alpha-beta with a null window.

The answer is a lower bound if it reaches the target, and otherwise an upper bound. The search keeps
a stack of its own, with a frame for each ply, so it can stop between any two nodes and go on later.
That lets Python show progress, grow the stack, and list moves that the compiled rules give up on.
"""

from typing import Any, NamedTuple

from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from solver.engines.search.bounds import (
    MOST,
    RANGE,
    TOP,
    bounds_of,
    hashed,
    key_in,
    prefetch_bounds,
    record,
    scaled,
)
from solver.keys import Keys
from solver.rows import Ints
from solver.runtime.jit import inlined_no_alloc, kernel, load, store
from solver.runtime.wide_numbers import key_at, put_key

#: The columns of a move: the score of the state that it leads to, whether its maker moves again,
#: the points that it gains, and how promising it is.
SCORE, AGAIN, POINTS, ORDER = range(COLUMNS := 4)
#: SCORE has this if the state needs a search. It has _VALUE_SOUGHT once a search found who wins.
UNSETTLED = 2 * TOP
_VALUE_SOUGHT = UNSETTLED + 1
#: The first two rows hold no moves. One is room for swapping, and one has the search's root.
_SPARE_ROW, ROOT_ROW = range(2)
#: The columns of a frame. ROW is the move that led to it, and the rows from NEXT to END are its
#: untried moves. BEGAN is the count of nodes when the frame was made, and TRIED counts the moves
#: searched so far. WAIT and PLAYED serve for playing out, and last from one frame to the next.
ROW, TARGET, BEST, NEXT, END, BEGAN, TRIED, WAIT, PLAYED = range(FRAME_COLUMNS := 9)
UNLISTED = -1  # END has this until the moves are listed
#: The cells of the cursor. LISTED is the number of moves that Python has listed for the top frame.
DEPTH, NODES, LISTED = range(3)
#: The reasons for which `descend` returns.
ANSWERED, PAUSED, NEEDS_MOVES, NEEDS_FRAMES, OUT_OF_RANGE = range(5)

_SHARED_PLIES = 20  # deeper subtrees are too small to be worth dividing between threads
_FAR = 64  # before seeking a result this many plies away, the search finds who wins at all
_LAST = -(1 << 62)  # the ORDER of a move that has been put off
_GAVE_UP = -1


class Stack(NamedTuple):
    frames: Ints
    moves: Ints
    #: For each row of `moves`, the state that it leads to and that state's key.
    states: Keys
    keys: Keys
    cursor: Ints


class Shared(NamedTuple):
    """What all the threads of a search have in common."""

    table: Ints
    #: The hashes of keys that threads are working on. They are only a hint, so a race does no harm.
    busy: Ints
    #: These are passed on to the kernel that lists moves.
    terms: Ints
    for_points: bool


@kernel
def descend(
    stack: Stack, shared: Shared, rules: int, sizes: tuple[int, ...], nodes: int, has_company: bool
) -> int:
    """Searches up to `nodes` more nodes, and returns the reason for stopping.

    `rules` is the address of the kernel that lists moves, or 0 if Python lists them. `has_company`
    says that other threads are searching the same position.
    """
    return _descend(stack, shared, rules, sizes, stack.cursor[NODES] + nodes, has_company)


@inlined_no_alloc
def _descend(
    stack: Stack, shared: Shared, rules: int, sizes: tuple[int, ...], until: int, has_company: bool
) -> int:
    frames, moves, _, keys, cursor = stack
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
                count = _list_moves(frame, stack, shared, rules, sizes) if rules else _GAVE_UP
                if count <= 0:
                    return NEEDS_MOVES
            cursor[NODES] += 1
            _look_up_moves(frame, stack, count, shared)
        # Go down into another move, unless one has reached the target or none is left.
        if frame[BEST] < frame[TARGET] and frame[NEXT] < frame[END]:
            is_divided = has_company and depth < _SHARED_PLIES
            if not _try_move(frame, frames[depth + 1], stack, shared, is_divided):
                return OUT_OF_RANGE
            continue
        # The frame has its answer, which goes into the table and up to the parent.
        if _is_out_of_range(frame[BEST], shared.for_points):
            return OUT_OF_RANGE
        _record(frame, stack, shared)
        if depth == 0:
            return ANSWERED
        if has_company and depth <= _SHARED_PLIES:
            store(shared.busy, scaled(hashed(key_in(keys, frame[ROW])), len(shared.busy)), 0)
        parent = frames[depth - 1]
        move = moves[frame[ROW]]
        if frame[TARGET] == _step_forward(parent[TARGET], move, shared.for_points):
            parent[BEST] = max(parent[BEST], _step_back(frame[BEST], move, shared.for_points))
        else:
            parent[NEXT] -= 1  # only its value was sought, so the move is still to be tried
        cursor[DEPTH] = depth - 1


@inlined_no_alloc
def _list_moves(
    frame: Ints, stack: Stack, shared: Shared, rules: int, sizes: tuple[int, ...]
) -> int:
    """Has the kernel list the moves, and then order them while their bounds come from memory."""
    operands = sizes, frame, shared.terms, stack.moves, stack.states, stack.keys
    count = _call_kernel(rules, operands)
    if count > 1:
        frame[END] = frame[NEXT] + count
        for row in range(frame[NEXT], frame[END]):
            if stack.moves[row, SCORE] == UNSETTLED:
                prefetch_bounds(shared.table, key_in(stack.keys, row))
        count = _call_kernel(rules, operands)
        frame[END] = UNLISTED
    return count


@intrinsic
def _call_kernel(typing: Any, address: Any, operands: Any) -> Any:
    """Calls the kernel at an address, and returns its int, or _GAVE_UP if it raises.

    Calling the rules by their address lets every game share one compiled search.
    """

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        convention, kinds = context.call_conv, tuple(operands)
        kind = convention.get_function_type(types.int64, kinds)
        function = builder.inttoptr(arguments[0], kind.as_pointer())
        given = cgutils.unpack_tuple(builder, arguments[1])
        status, result = convention.call_function(builder, function, types.int64, kinds, given)
        return builder.select(status.is_error, result.type(_GAVE_UP), result)

    return types.int64(types.int64, operands), emit


@inlined_no_alloc
def _step_back(score: int, move: Ints, for_points: bool) -> int:
    """Returns a move's score for its maker, given that of the position that it leads to."""
    own = score if move[AGAIN] else -score
    return own + move[POINTS] if for_points else own - (own > 0) + (own < 0)


@inlined_no_alloc
def _step_forward(target: int, move: Ints, for_points: bool) -> int:
    """Returns the target for a move's child that decides whether the move reaches `target`."""
    own = target - move[POINTS] if for_points else target + (target > 0) - (target < 0)
    return own if move[AGAIN] else 1 - own


@inlined_no_alloc
def _is_out_of_range(score: int, for_points: bool) -> bool:
    return abs(score) >= RANGE if for_points else 0 < abs(score) <= RANGE


@inlined_no_alloc
def _is_decided(frame: Ints, stack: Stack, row: int, shared: Shared) -> bool:
    """Tells whether the move needs no search. If so, the frame takes its score into account."""
    move = stack.moves[row]
    score = move[SCORE]
    if score >= UNSETTLED:
        lower, upper = bounds_of(shared.table, key_in(stack.keys, row))
        target = _step_forward(frame[TARGET], move, shared.for_points)
        if lower < target <= upper or (shared.for_points and abs(target) >= RANGE):
            return False
        score = lower if lower >= target else upper
    frame[BEST] = max(frame[BEST], _step_back(score, move, shared.for_points))
    return True


@inlined_no_alloc
def _look_up_moves(frame: Ints, stack: Stack, count: int, shared: Shared) -> None:
    """Looks up a frame's new moves in the table, and keeps only those that need a search."""
    first = end = frame[NEXT]
    for row in range(first, first + count):
        if not _is_decided(frame, stack, row, shared):
            _copy_move(stack, row, end)
            end += 1
        elif frame[BEST] >= frame[TARGET]:
            break
    frame[END] = end


@inlined_no_alloc
def _try_move(frame: Ints, child: Ints, stack: Stack, shared: Shared, is_divided: bool) -> bool:
    """Starts on the most promising move that is left, or returns False if it is out of range."""
    row = frame[NEXT]
    _swap_moves(stack, row, _most_promising(stack.moves, row, frame[END]))
    move = stack.moves[row]
    if frame[TRIED] and _is_decided(frame, stack, row, shared):  # an earlier search decided it
        frame[NEXT] += 1
        return True
    if is_divided:
        # All threads try the first move, which mostly decides. They share out the others.
        mark = hashed(key_in(stack.keys, row))
        place = scaled(mark, len(shared.busy))
        if frame[TRIED] and move[ORDER] != _LAST and load(shared.busy, place) == mark:
            move[ORDER] = _LAST
            return True
        store(shared.busy, place, mark)
    frame[NEXT] += 1
    frame[TRIED] += 1
    child[ROW] = row
    child[TARGET], child[BEST] = _step_forward(frame[TARGET], move, shared.for_points), -TOP
    is_far = not shared.for_points and RANGE < abs(child[TARGET]) < TOP - _FAR
    if is_far and move[SCORE] != _VALUE_SOUGHT:
        # Find who wins first. Otherwise a long game is searched again for each distance.
        child[TARGET], move[SCORE] = child[TARGET] > 0, _VALUE_SOUGHT
    child[NEXT], child[END] = frame[END], UNLISTED
    child[BEGAN], child[TRIED] = stack.cursor[NODES], 0
    stack.cursor[DEPTH] += 1
    return not shared.for_points or abs(child[TARGET]) < RANGE


@inlined_no_alloc
def _most_promising(moves: Ints, first: int, end: int) -> int:
    best = first
    for row in range(first + 1, end):
        if moves[row, ORDER] > moves[best, ORDER]:
            best = row
    return best


@inlined_no_alloc
def _copy_move(stack: Stack, source: int, target: int) -> None:
    for column in range(COLUMNS):
        stack.moves[target, column] = stack.moves[source, column]
    put_key(stack.states, target, key_at(stack.states, source))
    put_key(stack.keys, target, key_at(stack.keys, source))


@inlined_no_alloc
def _swap_moves(stack: Stack, one: int, other: int) -> None:
    _copy_move(stack, one, _SPARE_ROW)
    _copy_move(stack, other, one)
    _copy_move(stack, _SPARE_ROW, other)


@inlined_no_alloc
def _record(frame: Ints, stack: Stack, shared: Shared) -> None:
    key, best = key_in(stack.keys, frame[ROW]), frame[BEST]
    effort = max(1, stack.cursor[NODES] - frame[BEGAN])
    if best < frame[TARGET]:
        record(shared.table, key, -MOST, best, effort)
    elif best < MOST:  # a win at once is as quick to find again
        record(shared.table, key, best, MOST, effort)


@inlined_no_alloc
def _drop_what_others_proved(stack: Stack, shared: Shared) -> None:
    """Unwinds the stack to the first frame whose question another thread has answered, if any."""
    for depth in range(min(stack.cursor[DEPTH], _SHARED_PLIES)):
        frame = stack.frames[depth]
        lower, upper = bounds_of(shared.table, key_in(stack.keys, frame[ROW]))
        if not lower < frame[TARGET] <= upper:
            frame[BEST] = lower if lower >= frame[TARGET] else upper
            frame[END] = frame[NEXT]
            stack.cursor[DEPTH], stack.cursor[LISTED] = depth, 0
            return
