"""Finds whether a position's score reaches a target, by alpha-beta with a null window.

The answer is a lower bound if it reaches the target, and otherwise an upper bound. The search keeps
a stack of its own, with a frame for each ply, so it can stop between any two nodes and go on later.
That lets Python show progress, grow the stack, and list moves that the compiled rules give up on.
"""

from typing import Any, NamedTuple

from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from solver.engines.search.bounds import MOST, RANGE, TOP, bounds_of, bucket_of, hashed, record
from solver.rows import Ints
from solver.runtime.jit import inlined_no_alloc, kernel, load, prefetch, store

#: The columns of a move: the state that it leads to and that state's key, whether its maker moves
#: again, the points that it gains, and how promising it is. If the state's score is known without
#: a search, then KEY is SETTLED and the score is in SCORE.
STATE, KEY, SCORE, AGAIN, POINTS, ORDER = range(COLUMNS := 6)
SETTLED = -1
#: The columns of a frame, after STATE and KEY. Its untried moves are the rows from NEXT to END.
#: BEGAN is the count of nodes when the frame was made, and TRIED counts the moves searched so far.
TARGET, BEST, NEXT, END, BEGAN, TRIED = range(2, FRAME_COLUMNS := 8)
UNLISTED = -1  # END has this until the moves are listed
#: The cells of the cursor. LISTED is the number of moves that Python has listed for the top frame.
DEPTH, NODES, LISTED = range(3)
#: The reasons for which `descend` returns.
ANSWERED, PAUSED, NEEDS_MOVES, NEEDS_FRAMES, OUT_OF_RANGE = range(5)

_SHARED_PLIES = 20  # deeper subtrees are too small to be worth dividing between threads
_FAR = 64  # before seeking a result this many plies away, the search finds who wins at all
_VALUE_SOUGHT = 1  # the SCORE of an unsettled move once that has been done, and 0 until then
_LAST = -(1 << 62)  # the ORDER of a move that has been put off
_GAVE_UP = -1


class Stack(NamedTuple):
    frames: Ints
    moves: Ints
    cursor: Ints


class Shared(NamedTuple):
    """What all the threads of a search have in common."""

    table: Ints
    #: The keys that threads are working on. They are only a hint, so a race does no harm.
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
                count = _call_kernel(rules, operands) if rules else _GAVE_UP
                if count <= 0:
                    return NEEDS_MOVES
            cursor[NODES] += 1
            _look_up_moves(frame, moves, count, shared)
        # Go down into another move, unless one has reached the target or none is left.
        if frame[BEST] < frame[TARGET] and frame[NEXT] < frame[END]:
            is_divided = has_company and depth < _SHARED_PLIES
            if not _try_move(frame, frames[depth + 1], stack, shared, is_divided):
                return OUT_OF_RANGE
            continue
        # The frame has its answer, which goes into the table and up to the parent.
        if _is_out_of_range(frame[BEST], shared.for_points):
            return OUT_OF_RANGE
        _record(frame, shared, cursor[NODES])
        if depth == 0:
            return ANSWERED
        if has_company and depth <= _SHARED_PLIES:
            store(shared.busy, hashed(frame[KEY], len(shared.busy)), SETTLED)
        parent = frames[depth - 1]
        move = moves[parent[NEXT] - 1]
        if frame[TARGET] == _step_forward(parent[TARGET], move, shared.for_points):
            parent[BEST] = max(parent[BEST], _step_back(frame[BEST], move, shared.for_points))
        else:
            parent[NEXT] -= 1  # only its value was sought, so the move is still to be tried
        cursor[DEPTH] = depth - 1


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
def _is_decided(frame: Ints, move: Ints, shared: Shared) -> bool:
    """Tells whether the move needs no search. If so, the frame takes its score into account."""
    score = move[SCORE]
    if move[KEY] != SETTLED:
        lower, upper = bounds_of(shared.table, move[KEY])
        target = _step_forward(frame[TARGET], move, shared.for_points)
        if lower < target <= upper or (shared.for_points and abs(target) >= RANGE):
            return False
        score = lower if lower >= target else upper
    frame[BEST] = max(frame[BEST], _step_back(score, move, shared.for_points))
    return True


@inlined_no_alloc
def _look_up_moves(frame: Ints, moves: Ints, count: int, shared: Shared) -> None:
    """Looks up a frame's new moves in the table, and keeps only those that need a search."""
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
    """Starts on the most promising move that is left, or returns False if it is out of range."""
    _bring_forward(stack.moves, frame[NEXT], frame[END])
    move = stack.moves[frame[NEXT]]
    if frame[TRIED] and _is_decided(frame, move, shared):  # an earlier search decided it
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
    child[TARGET], child[BEST] = _step_forward(frame[TARGET], move, shared.for_points), -TOP
    if not shared.for_points and RANGE < abs(child[TARGET]) < TOP - _FAR and move[SCORE] == 0:
        # Find who wins first. Otherwise a long game is searched again for each distance.
        child[TARGET], move[SCORE] = child[TARGET] > 0, _VALUE_SOUGHT
    child[NEXT], child[END] = frame[END], UNLISTED
    child[BEGAN], child[TRIED] = stack.cursor[NODES], 0
    stack.cursor[DEPTH] += 1
    return not shared.for_points or abs(child[TARGET]) < RANGE


@inlined_no_alloc
def _bring_forward(moves: Ints, first: int, end: int) -> None:
    """Swaps the move with the highest ORDER into the first row."""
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
    """Unwinds the stack to the first frame whose question another thread has answered, if any."""
    for depth in range(min(stack.cursor[DEPTH], _SHARED_PLIES)):
        frame = stack.frames[depth]
        lower, upper = bounds_of(shared.table, frame[KEY])
        if not lower < frame[TARGET] <= upper:
            frame[BEST] = lower if lower >= frame[TARGET] else upper
            frame[END] = frame[NEXT]
            stack.cursor[DEPTH], stack.cursor[LISTED] = depth, 0
            return
