"""Says what a row must hold, given the rows that its moves lead to.

This restates the definitions of value, remoteness, chances and margins on purpose: a check that
shared the engines' code would share their faults. Rows that all follow from their moves are the one
true solution, even in a game with loops, since a win or a loss counts down to an ending.
"""

import math
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from games.kit.game import DRAW, LOSS, WIN
from solver.rows import NO_REMOTENESS, NO_VALUE, Expansion, Ints, Rows

_NEVER = np.iinfo(np.int32).max
_CHANCE_COLUMNS = WIN, DRAW, LOSS

#: Values, remoteness and details. The last are the chances and their denominator, or the margin.
_Columns = tuple[NDArray[Any], NDArray[Any], NDArray[Any] | None]

_Flaws = Iterator[tuple[NDArray[np.bool_], str]]

_UNITS = 1 << 52  # bounds are whole multiples of 1 / _UNITS
_BOUND = 1e-9
_ROUNDING = 1e-15


def deduce(moves: Expansion, counts: Ints, children: Rows, weights: Sequence[int]) -> _Columns:
    """Returns the values, remoteness and details that the moves give to their parents.

    `counts` has each parent's number of moves, with a column for each throw. `children` has a row
    for each move, in order, and `weights` are those of the throws.
    """
    if moves.again is not None:
        children = _as_if_turns_alternate(children, moves.again, bool(weights))
    if moves.points is not None:
        return _by_margin(moves, counts[:, 0], children)
    if weights:
        return _by_chance(moves.endings, counts, children, weights)
    return _by_value(moves.endings, counts[:, 0], children)


def _as_if_turns_alternate(children: Rows, again: NDArray[np.bool_], by_chance: bool) -> Rows:
    """Restates each child for the opponent of the move's maker, even after an extra turn."""
    values = np.where(again, WIN + LOSS - children.values, children.values)
    details = children.details
    if details is not None:
        swapped = details[:, [2, 1, 0, 3]] if by_chance else -details
        details = np.where(again[:, None], swapped, details)
    return Rows(children.tier, children.keys, values, children.remoteness, details)


def _by_margin(moves: Expansion, counts: Ints, children: Rows) -> _Columns:
    assert moves.points is not None and moves.ending_points is not None
    assert children.details is not None
    margins, playing = moves.ending_points.copy(), counts > 0
    if playing.any():
        firsts = (np.cumsum(counts) - counts)[playing]
        margins[playing] = np.maximum.reduceat(moves.points - children.details[:, 0], firsts)
    values = np.select([margins > 0, margins < 0], [WIN, LOSS], DRAW)
    return values, np.where(playing, NO_REMOTENESS, 0), margins[:, None]


def _by_value(endings: NDArray[np.int8], counts: Ints, children: Rows) -> _Columns:
    values, remoteness = endings.copy(), np.zeros(len(endings), np.int64)
    playing = counts > 0
    if not playing.any():
        return values, remoteness, None
    counts = counts[playing]
    firsts = np.cumsum(counts) - counts
    for_mover = WIN + LOSS - children.values
    best = np.maximum.reduceat(for_mover, firsts)
    keeps_value = for_mover == np.repeat(best, counts)
    ends = keeps_value & (children.remoteness != NO_REMOTENESS)
    soonest = np.minimum.reduceat(np.where(ends, children.remoteness, _NEVER), firsts)
    latest = np.maximum.reduceat(children.remoteness, firsts)
    plies = np.where(best == LOSS, latest, soonest).astype(np.int64)
    values[playing] = best
    remoteness[playing] = np.where(plies == _NEVER, NO_REMOTENESS, plies + 1)
    return values, remoteness, None


def _by_chance(
    endings: NDArray[np.int8], counts: Ints, children: Rows, weights: Sequence[int]
) -> _Columns:
    assert children.details is not None
    playing = endings == 0
    common = math.lcm(*np.unique(children.details[:, 3]).tolist())
    whole = common * sum(weights)
    exact: Any = np.int64 if whole < 1 << 62 else object
    chances = np.full((len(endings), 4), whole, exact)
    for column, value in enumerate(_CHANCE_COLUMNS):
        chances[endings != value, column] = 0
    if playing.any():
        offered = counts[playing].ravel()
        firsts = np.cumsum(offered) - offered
        scaled = children.details.astype(exact)
        wins, losses = (scaled[:, theirs] * (common // scaled[:, 3]) for theirs in (2, 0))
        lead = np.maximum.reduceat(wins - losses, firsts)
        is_best = wins - losses == np.repeat(lead, offered)
        win = np.maximum.reduceat(np.where(is_best, wins, 0), firsts)
        for column, share in enumerate((win, common - 2 * win + lead, win - lead)):
            chances[playing, column] = share.reshape(-1, len(weights)) @ np.array(weights, exact)
    values = np.full(len(endings), NO_VALUE, np.int8)
    for column, value in enumerate(_CHANCE_COLUMNS):
        values[chances[:, column] == whole] = value
    lowest = chances // np.gcd.reduce(chances, axis=1)[:, None]
    return values, np.where(playing, NO_REMOTENESS, 0), lowest


def bound_flaws(
    rows: Rows, moves: Expansion, counts: Ints, children: Rows, weights: Sequence[int]
) -> _Flaws:
    """Tests rows of inexact chances. For each test, it yields the rows that fail and why.

    A loop of wrong numbers can agree with itself, so agreement is not enough. A bound that promises
    a player more than a draw must be strictly less than what their moves give. Such a promise then
    grows on average at each turn, so it is kept by an ending, and not put off for ever. If every
    row passes, every bound is true. The sums are made in whole numbers, so that nothing is rounded.
    """
    playing = moves.endings == 0
    yield from _flaws_alone(rows, moves.endings)
    if playing.any():
        offers = _Offers(counts[playing], children, moves.all_again(), weights)
        for some, why in _flaws_against_moves(rows.select(playing), offers):
            wrong = np.zeros(len(playing), np.bool_)
            wrong[playing] = some
            yield wrong, why


def _flaws_alone(rows: Rows, endings: NDArray[np.int8]) -> _Flaws:
    """Makes the tests that need no other row."""
    assert rows.details is not None
    win, draw, loss, lower, upper = rows.details.T
    is_over = endings != 0
    differs = (rows.values != endings) | (lower != win - loss) | (upper != lower)
    yield is_over & (differs | (rows.remoteness != 0)), "its ending is otherwise"
    yield ~is_over & (rows.remoteness != NO_REMOTENESS), "play goes on"
    is_negative = rows.details[:, :3].min(axis=1) < 0
    yield is_negative | (abs(win + draw + loss - 1) > _ROUNDING), "those chances do not add up"
    yield (upper - lower > _BOUND), f"its bounds are more than {_BOUND:g} apart"
    yield (rows.details[:, 3:] * _UNITS % 1).any(axis=1), "a bound is not a multiple of 2**-52"
    is_outside = (win - loss < lower - _ROUNDING) | (win - loss > upper + _ROUNDING)
    yield is_outside & (rows.values == NO_VALUE), "those chances lie outside its bounds"
    for value, chance, lead in (WIN, win, 1), (DRAW, draw, 0), (LOSS, loss, -1):
        is_far = (abs(lower - lead) > _BOUND) | (abs(upper - lead) > _BOUND)
        yield (rows.values == value) & ((chance != 1) | is_far), "that result is not certain"


class _Offers:
    """The moves of unfinished rows, each valued for the player who makes it."""

    def __init__(self, counts: Ints, children: Rows, again: Any, weights: Sequence[int]) -> None:
        assert children.details is not None
        self._counts, self._weights = counts.ravel(), list(map(int, weights))
        self.total = sum(self._weights)
        self.whole: Any = np.int64 if self.total < 1 << 10 else object
        lower, upper = _in_units(children.details[:, 3:]).T
        self.lower, self.upper = np.where(again, lower, -upper), np.where(again, upper, -lower)
        self.values = np.where(again, children.values, WIN + LOSS - children.values)
        self.draws = children.details[:, 1]

    def greatest(self, of_moves: NDArray[Any]) -> NDArray[Any]:
        """Returns the greatest among the moves of each row and throw."""
        firsts = np.cumsum(self._counts) - self._counts
        return np.maximum.reduceat(of_moves, firsts).reshape(-1, len(self._weights))

    def for_moves(self, of_throws: NDArray[Any]) -> NDArray[Any]:
        """Repeats the number of each row and throw for each of its moves."""
        return np.repeat(of_throws.ravel(), self._counts)

    def weighted(self, of_throws: NDArray[Any], kind: Any) -> NDArray[Any]:
        """Returns each row's sum over its throws, by their weights."""
        return of_throws.astype(kind) @ np.array(self._weights, kind)


def _flaws_against_moves(rows: Rows, offers: _Offers) -> _Flaws:
    assert rows.details is not None
    wins, draws = offers.values == WIN, offers.values == DRAW
    is_won: Any = offers.greatest(wins).all(axis=1)
    is_lost = ~offers.greatest(offers.values != LOSS).any(axis=1)
    is_drawn = offers.greatest(draws).all(axis=1)
    is_drawn &= ~offers.greatest(~draws & (offers.upper >= 0)).any(axis=1)
    for value, follows in (WIN, is_won), (DRAW, is_drawn), (LOSS, is_lost):
        yield (rows.values == value) & ~follows, "its moves do not prove that"
        yield (rows.values != value) & follows, f"its moves prove a {value}"

    # A win is proved only if its winning moves alone lead to an end.
    assured, winning = offers.greatest(offers.lower), np.where(wins, offers.lower, -_UNITS)
    counted = np.where(is_won[:, None], offers.greatest(winning), assured)
    least = offers.weighted(counted, offers.whole)
    most = offers.weighted(offers.greatest(offers.upper), offers.whole)
    lower, upper = _in_units(rows.details[:, 3:]).astype(offers.whole).T * offers.total
    yield np.where(lower > 0, lower >= least, lower > least), "its moves do not assure as much"
    yield np.where(upper < 0, upper <= most, upper < most), "its moves may give more"

    def fewest_draws(among: NDArray[np.bool_]) -> NDArray[Any]:
        fewest = -offers.greatest(np.where(among, -offers.draws, -1))
        return offers.weighted(fewest, np.float64) / offers.total

    may_be_best, draw = offers.upper >= offers.for_moves(assured), rows.details[:, 1]
    yield (
        abs(draw - fewest_draws(may_be_best)) > 2 * _BOUND,
        "its moves give another chance to draw",
    )


def _in_units(bounds: NDArray[np.float64]) -> Ints:
    return (bounds * _UNITS).astype(np.int64)
