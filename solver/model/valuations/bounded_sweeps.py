"""One pass over some rows of a game of chance, for each thing that `bounded_fold` finds.

Numbers are whole units of 2**-52, so that every rounding is in a known direction.
"""

import numpy as np

from solver.model.rows import Ints, Places
from solver.model.valuations.move_graph import MoveGraph
from solver.runtime.jit import inlined_no_alloc, kernel

CERTAIN = 1 << 52
#: The columns of an outcome: bounds on P(win) - P(loss), bounds on P(draw), and flags.
LOWER, UPPER, FEWEST_DRAWS, MOST_DRAWS, FLAGS = range(5)
#: Play can be kept where the mover wins, or loses; and from there it can be brought to that end.
STAYS_WON, ENDS_WON, STAYS_LOST, ENDS_LOST, DRAWN, IS_OVER = 1, 2, 4, 8, 16, 32
WON, LOST = STAYS_WON | ENDS_WON, STAYS_LOST | ENDS_LOST
STAYS = STAYS_WON | STAYS_LOST
MOST_WEIGHT = 1 << 35  # of all the throws, so that `_mean` cannot overflow

_HALF = 26  # bits
_LOW_HALF = (1 << _HALF) - 1


@kernel
def sweep_flags(graph: MoveGraph, weights: Ints, rows: Places, outcomes: Ints, kept: int) -> bool:
    """A STAYS flag needs every throw, and an ENDS flag some throw. True if anything changed."""
    changed = False
    for row in rows:
        every, some = STAYS, 0
        for group in range(row * len(weights), (row + 1) * len(weights)):
            of_any, of_all = 0, LOST
            for move in range(graph.starts[group], graph.starts[group + 1]):
                flags = _flags(graph, outcomes, move)
                of_any, of_all = of_any | flags, of_all & flags
            every, some = every & (of_any & WON | of_all), some | of_any & WON | of_all
        stays = every & outcomes[row, FLAGS]
        flags = (stays | some & stays << 1) & kept
        changed |= flags != outcomes[row, FLAGS]
        outcomes[row, FLAGS] = flags
    return changed


@kernel
def sweep_bounds(
    graph: MoveGraph, weights: Ints, rows: Places, outcomes: Ints, widens: np.bool_
) -> bool:
    """Moves each bound to what the row's moves give, but only inward, or only outward."""
    changed, total = False, weights.sum()
    for row in rows:
        wanted = outcomes[row, FLAGS] & WON  # a proved win rests on its winning moves alone
        lowers = uppers = (0, 0)
        for throw in range(len(weights)):
            group, lower, upper = row * len(weights) + throw, -CERTAIN, -CERTAIN
            for move in range(graph.starts[group], graph.starts[group + 1]):
                least, most = _bounds(graph, outcomes, move)
                if not wanted or _flags(graph, outcomes, move) & WON:
                    lower = max(lower, least)
                upper = max(upper, most)
            lowers = _add(lowers, weights[throw], -lower)
            uppers = _add(uppers, weights[throw], upper)
        lower, upper = -_above(lowers, total), _above(uppers, total)
        was = outcomes[row, LOWER], outcomes[row, UPPER]
        if widens:
            lower, upper = min(lower, was[0]), max(upper, was[1])
        else:
            lower, upper = max(lower, was[0]), min(upper, was[1])
        changed |= lower != was[0] or upper != was[1]
        outcomes[row, LOWER], outcomes[row, UPPER] = lower, upper
    return changed


@kernel
def sweep_drawn(graph: MoveGraph, weights: Ints, rows: Places, outcomes: Ints) -> bool:
    """A row stays DRAWN if each throw has a move that is, and every other move is worse."""
    changed = False
    for row in rows:
        if outcomes[row, FLAGS] & DRAWN:
            holds = True
            for group in range(row * len(weights), (row + 1) * len(weights)):
                can_draw = False
                for move in range(graph.starts[group], graph.starts[group + 1]):
                    draws = _flags(graph, outcomes, move) & DRAWN != 0
                    can_draw |= draws
                    holds &= draws or _bounds(graph, outcomes, move)[1] < 0
                holds &= can_draw
            if not holds:
                outcomes[row, FLAGS] ^= DRAWN
                changed = True
    return changed


@kernel
def sweep_fewest_draws(graph: MoveGraph, weights: Ints, rows: Places, outcomes: Ints) -> bool:
    """Of the moves that may be best, each player takes the one least likely to draw."""
    changed, total = False, weights.sum()
    for row in rows:
        draws = (0, 0)
        for throw in range(len(weights)):
            group, assured, fewest = row * len(weights) + throw, -CERTAIN, CERTAIN
            for move in range(graph.starts[group], graph.starts[group + 1]):
                assured = max(assured, _bounds(graph, outcomes, move)[0])
            for move in range(graph.starts[group], graph.starts[group + 1]):
                if _bounds(graph, outcomes, move)[1] >= assured:
                    fewest = min(fewest, outcomes[np.uint32(graph.children[move]), FEWEST_DRAWS])
            draws = _add(draws, weights[throw], fewest)
        mean = _mean(draws, total)[0]  # rounded down, so that a game with no draws reaches 0
        changed |= mean != outcomes[row, FEWEST_DRAWS]
        outcomes[row, FEWEST_DRAWS] = mean
    return changed


@kernel
def sweep_most_draws(
    graph: MoveGraph, weights: Ints, rows: Places, outcomes: Ints, rises: np.bool_
) -> bool:
    """Any move that may be best could be the only one. The bound only rises, or only falls.

    It can fall further where some move is sure to be among the best.
    """
    changed, total = False, weights.sum()
    for row in rows:
        draws = (0, 0)
        for throw in range(len(weights)):
            group, assured, hoped = row * len(weights) + throw, -CERTAIN, -CERTAIN
            for move in range(graph.starts[group], graph.starts[group + 1]):
                least, most = _bounds(graph, outcomes, move)
                assured, hoped = max(assured, least), max(hoped, most)
            of_any, of_sure = 0, CERTAIN
            for move in range(graph.starts[group], graph.starts[group + 1]):
                least, most = _bounds(graph, outcomes, move)
                theirs = outcomes[np.uint32(graph.children[move]), MOST_DRAWS]
                if most >= assured:
                    of_any = max(of_any, theirs)
                if least >= hoped and not rises:
                    of_sure = min(of_sure, theirs)
            draws = _add(draws, weights[throw], min(of_any, of_sure))
        was = outcomes[row, MOST_DRAWS]
        found = min(_above(draws, total), _room_to_draw(outcomes, row))
        outcomes[row, MOST_DRAWS] = max(found, was) if rises else min(found, was)
        changed |= outcomes[row, MOST_DRAWS] != was
    return changed


@inlined_no_alloc
def _room_to_draw(outcomes: Ints, row: int) -> int:
    """The chance that is left once a player has had what the row's bounds assure them."""
    if outcomes[row, FLAGS] & (WON | LOST):
        return 0
    return CERTAIN - max(outcomes[row, LOWER], -outcomes[row, UPPER], 0)


@inlined_no_alloc
def _bounds(graph: MoveGraph, outcomes: Ints, move: int) -> tuple[int, int]:
    """For the move's maker."""
    child = np.uint32(graph.children[move])
    lower, upper = outcomes[child, LOWER], outcomes[child, UPPER]
    return (lower, upper) if graph.again[move] else (-upper, -lower)


@inlined_no_alloc
def _flags(graph: MoveGraph, outcomes: Ints, move: int) -> int:
    flags: int = outcomes[np.uint32(graph.children[move]), FLAGS]
    return flags if graph.again[move] else flags & DRAWN | (flags & WON) << 2 | (flags & LOST) >> 2


@inlined_no_alloc
def _add(halves: tuple[int, int], weight: int, number: int) -> tuple[int, int]:
    """A weighted sum is kept in two halves, as it can pass 63 bits."""
    return halves[0] + weight * (number >> _HALF), halves[1] + weight * (number & _LOW_HALF)


@inlined_no_alloc
def _mean(halves: tuple[int, int], total: int) -> tuple[int, int]:
    """The quotient, rounded down, and the remainder."""
    rest = (halves[0] % total << _HALF) + halves[1]
    return (halves[0] // total << _HALF) + rest // total, rest % total


@inlined_no_alloc
def _above(halves: tuple[int, int], total: int) -> int:
    """The mean rounded up, and strictly so below 0."""
    mean, remainder = _mean(halves, total)
    return mean + (remainder > 0 or mean < 0)
