"""Outcomes in a game of chance that loops, or is too long for exact chances.

Each row gets a lower and an upper bound on P(win) - P(loss), where endless play is a draw. Bounds
are true if every row's lie outside those that its moves give, and strictly outside wherever one
promises a player more than a draw (Everett's condition for recursive games). A player who follows
them then gains a little at each turn spent ahead, which cannot go on for ever.

Iteration inward from -1 and 1 keeps that condition. But it stalls where a player can go round a
loop at will, since the loop supports any hope that they hold. So hopes above a draw are dropped to
what is assured, and raised until the condition holds again: only a real way out raises them.

A win or a loss is proved from the moves alone, as a set of rows in which one player can keep play
and always has some chance of ending it.

The chance of a draw depends on which moves are best, and moves whose bounds overlap cannot be told
apart. So it has bounds of its own, from the least and the most drawn of those moves. Best play can
go on for ever only among rows that are worth exactly 0, so the upper bound starts from 1 at rows
that may be, and from 0 elsewhere, and rises until the moves support it. Where these bounds stay
apart, the row's three chances are NaN.
"""

import math
from collections.abc import Callable, Iterable

import numpy as np

from games.kit.errors import CHANCE_BOUND, ResourceError
from games.kit.game import DRAW, LOSS, WIN
from solver.graph import Components, MoveGraph, components_of
from solver.rows import NO_VALUE, Expansion, Ints, Places, Rows
from solver.runtime.jit import inlined_no_alloc, kernel
from solver.values.base import rows_without_plies

# MERGED
# One pass over some rows of a game of chance, for each thing that `bounded_fold` finds.
#
# Numbers are whole units of 2**-52, so that every rounding is in a known direction.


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


_WIDEST = int(CHANCE_BOUND * CERTAIN)
_NARROW = _WIDEST >> 10  # leaves room for what earlier rows add
_FIRST_SWEEPS = 512  # inward, before hopes are first dropped
# A loop is given up on after this many sweeps, or this many moves looked at, whichever is more.
_MOST_SWEEPS, _MOST_MOVES = 100_000, 1 << 27
_ROWS_AT_ONCE = 1 << 12

#: By the code of the ending, where 0 is a row that is yet to be solved.
_FIRST_OUTCOMES = np.zeros((WIN + 1, 5), np.int64)
_FIRST_OUTCOMES[0] = -CERTAIN, CERTAIN, CERTAIN, CERTAIN, STAYS
_FIRST_OUTCOMES[LOSS] = -CERTAIN, -CERTAIN, 0, 0, LOST | IS_OVER
_FIRST_OUTCOMES[DRAW] = 0, 0, CERTAIN, CERTAIN, DRAWN | IS_OVER
_FIRST_OUTCOMES[WIN] = CERTAIN, CERTAIN, 0, 0, WON | IS_OVER


class BoundedFold:
    width = 5

    def __init__(self, weights: Iterable[int]) -> None:
        whole = list(map(int, weights))
        whole = [weight // math.gcd(*whole) for weight in whole]
        if sum(whole) > MOST_WEIGHT:
            raise ResourceError(
                f"The weights of the throws add up to {sum(whole):,}. Where chances cannot be "
                f"exact, the limit is {MOST_WEIGHT:,}."
            )
        self._weights = np.array(whole, np.int64)

    def outcomes(self, expansion: Expansion, places: Places, replies: Ints) -> Ints:
        count = len(expansion.endings)
        starts = np.append(0, expansion.ends).astype(np.int64, copy=False)
        children = (places + count).astype(np.int32, copy=False)
        graph = MoveGraph(expansion.endings, starts, children, expansion.all_again())
        replies = replies.astype(np.int64, copy=False).reshape(-1, self.width)
        outcomes = np.concatenate([_FIRST_OUTCOMES[graph.endings], replies])
        playing = np.flatnonzero(graph.endings == 0).astype(np.int32)
        _solve_rows(graph, self._weights, playing, outcomes, 0)
        _require_bound(outcomes[:count], True)
        return outcomes[:count].copy()

    def settle(self, graph: MoveGraph, outcomes: Ints, on_work: Callable[[], None]) -> None:
        count = len(graph.endings)
        _FIRST_OUTCOMES.take(graph.endings, axis=0, out=outcomes[:count], mode="clip")
        rows, starts, loops = components_of(graph)
        first = 0
        while first < len(loops):
            end = int(starts.searchsorted(starts[first] + _ROWS_AT_ONCE, "right")) - 1
            if end > first:
                some = Components(rows, starts[first : end + 1], loops[first:end])
                is_solved = _solve_components(graph, self._weights, some, outcomes)
            else:  # one large loop, which Python steers so that it can be interrupted
                end += 1
                loop = rows[starts[first] : starts[end]]
                steer = _solve_rows.py_func  # type: ignore[attr-defined]
                is_solved = steer(graph, self._weights, loop, outcomes, _sweeps_for(graph, loop))
            _require_bound(outcomes[rows[starts[first] : starts[end]]], is_solved)
            on_work()
            first = end

    def rows(self, tier: int, keys: Ints, outcomes: Ints, sizes: Ints) -> Rows:
        lower, upper, fewest, most, flags = outcomes.T
        proved = [flags & each != 0 for each in (WON, DRAWN, LOST)]
        values = np.select(proved, [WIN, DRAW, LOSS], NO_VALUE)
        lead = np.select(proved, [CERTAIN, 0, -CERTAIN], (lower + upper) // 2)
        draws = np.minimum(fewest, CERTAIN - abs(lead))
        wins, losses = (CERTAIN - draws + lead) / 2, (CERTAIN - draws - lead) / 2
        details = np.stack([wins, draws, losses, lower, upper], axis=1) / CERTAIN
        details[most - draws > _WIDEST, :3] = np.nan
        return rows_without_plies(tier, keys, values, flags & IS_OVER, details, sizes)


def _require_bound(outcomes: Ints, is_solved: bool) -> None:
    if not is_solved or (outcomes[:, UPPER] - outcomes[:, LOWER]).max(initial=0) > _WIDEST:
        raise ResourceError(
            f"This game's chances could not be established to within {CHANCE_BOUND:g}, as play "
            "can go on for too long. Make its rarest throws likelier, or try a shorter game."
        )


@kernel
def _solve_components(graph: MoveGraph, weights: Ints, some: Components, outcomes: Ints) -> bool:
    for number in range(len(some.loops)):
        rows = some.rows[some.starts[number] : some.starts[number + 1]]
        if graph.endings[rows[0]] == 0:
            sweeps = _sweeps_for(graph, rows) if some.loops[number] else 0
            if not _solve_rows(graph, weights, rows, outcomes, sweeps):
                return False
    return True


@kernel
def _sweeps_for(graph: MoveGraph, loop: Places) -> int:
    throws, moves = (len(graph.starts) - 1) // len(graph.endings), 0
    for row in loop:
        moves += graph.starts[(row + 1) * throws] - graph.starts[row * throws]
    return max(_MOST_SWEEPS, _MOST_MOVES // moves)


@kernel
def _solve_rows(graph: MoveGraph, weights: Ints, rows: Places, outcomes: Ints, sweeps: int) -> bool:
    """False if it runs out of `sweeps`. That is 0 for rows with no moves among them."""
    loops = sweeps > 0
    orders = rows, rows[::-1].copy() if loops else rows  # news must travel both ways

    # Wins and losses: rows from which the end cannot be brought about drop out, until none does.
    turn = 0
    while True:
        for kept in STAYS, WON | LOST:  # in turn, lest an end be found through a row that drops out
            while sweep_flags(graph, weights, orders[turn & 1], outcomes, kept) and loops:
                turn += 1
        if not loops or not _drop_endless(rows, outcomes):
            break

    # The bounds
    inward, width, left = _FIRST_SWEEPS, -1, sweeps
    while True:
        enough = max(left - inward, 0)
        while sweep_bounds(graph, weights, rows, outcomes, np.bool_(False)) and left > enough:
            left -= 1
        inward *= 4 if left == enough else 1
        before, (widest, width) = width, _widths(rows, outcomes)
        if not left or widest <= _NARROW or width == before:
            break
        _drop_hopes(rows, outcomes)
        while sweep_bounds(graph, weights, rows, outcomes, np.bool_(True)):
            left -= 1
            if not left:
                return False

    # Draws
    _suppose_drawn(rows, outcomes)
    while sweep_drawn(graph, weights, orders[turn & 1], outcomes) and loops:
        turn += 1
    _close_drawn(rows, outcomes)
    left = sweeps
    while sweep_fewest_draws(graph, weights, rows, outcomes) and loops:
        left -= 1
        if not left:
            return False
    if loops:
        _suppose_endless(rows, outcomes)
        left = sweeps
        while left and sweep_most_draws(graph, weights, rows, outcomes, np.bool_(True)):
            left -= 1
        if not left:  # what is still rising is no bound
            outcomes[rows, MOST_DRAWS] = CERTAIN
    while sweep_most_draws(graph, weights, rows, outcomes, np.bool_(False)) and sweeps:
        sweeps -= 1
    return True


@kernel
def _drop_endless(rows: Places, outcomes: Ints) -> bool:
    """If any row drops out, the way to the end has to be found again for the others."""
    drops = False
    for row in rows:
        drops |= outcomes[row, FLAGS] & STAYS != outcomes[row, FLAGS] >> 1 & STAYS
    for row in rows if drops else rows[:0]:
        outcomes[row, FLAGS] = outcomes[row, FLAGS] >> 1 & STAYS
    return drops


@kernel
def _widths(rows: Places, outcomes: Ints) -> tuple[int, int]:
    """The greatest, and their sum, which may wrap."""
    widest = total = 0
    for row in rows:
        width = outcomes[row, UPPER] - outcomes[row, LOWER]
        widest, total = max(widest, width), total + width
    return widest, total


@kernel
def _drop_hopes(rows: Places, outcomes: Ints) -> None:
    for row in rows:
        lower, upper = outcomes[row, LOWER], outcomes[row, UPPER]
        outcomes[row, LOWER] = max(lower, min(upper, 0))
        outcomes[row, UPPER] = min(upper, max(lower, 0))


@kernel
def _suppose_drawn(rows: Places, outcomes: Ints) -> None:
    for row in rows:
        if outcomes[row, LOWER] <= 0 <= outcomes[row, UPPER]:
            outcomes[row, FLAGS] |= DRAWN


@kernel
def _close_drawn(rows: Places, outcomes: Ints) -> None:
    for row in rows:
        if outcomes[row, FLAGS] & DRAWN:
            outcomes[row, LOWER] = outcomes[row, UPPER] = 0


@kernel
def _suppose_endless(rows: Places, outcomes: Ints) -> None:
    for row in rows:
        may_be_level = outcomes[row, LOWER] <= 0 <= outcomes[row, UPPER]
        outcomes[row, MOST_DRAWS] = CERTAIN if may_be_level else 0
