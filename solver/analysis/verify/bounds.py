"""What a row of inexact chances must satisfy, given the rows that its moves lead to.

A loop of wrong numbers can agree with itself, so agreement is not enough. A bound that promises a
player more than a draw must be strictly less than what their moves give. Such a promise then grows
on average at each turn, so it is kept by an ending, and not put off for ever. If every row passes,
every bound is true. The sums are made in whole numbers, so that nothing here is rounded.
"""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from games.kit.game import DRAW, LOSS, WIN
from solver.rows import NO_REMOTENESS, NO_VALUE, Expansion, Ints, Rows

Flaws = Iterator[tuple[NDArray[np.bool_], str]]

_UNITS = 1 << 52  # in a chance of 1
_BOUND = 1e-9
_ROUNDING = 1e-15


def flaws(
    rows: Rows, moves: Expansion, counts: Ints, children: Rows, weights: Sequence[int]
) -> Flaws:
    """For each test, the rows that fail it and why. `counts` has a column for each throw."""
    playing = moves.endings == 0
    yield from _in_themselves(rows, moves.endings)
    if playing.any():
        offers = _Offers(counts[playing], children, moves.all_again(), weights)
        for some, why in _against_moves(rows.select(playing), offers):
            wrong = np.zeros(len(playing), np.bool_)
            wrong[playing] = some
            yield wrong, why


def _in_themselves(rows: Rows, endings: NDArray[np.int8]) -> Flaws:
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
    """The moves of unfinished rows, each for its maker."""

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
        """By row and throw."""
        firsts = np.cumsum(self._counts) - self._counts
        return np.maximum.reduceat(of_moves, firsts).reshape(-1, len(self._weights))

    def for_moves(self, of_throws: NDArray[Any]) -> NDArray[Any]:
        return np.repeat(of_throws.ravel(), self._counts)

    def weighted(self, of_throws: NDArray[Any], kind: Any) -> NDArray[Any]:
        return of_throws.astype(kind) @ np.array(self._weights, kind)


def _against_moves(rows: Rows, offers: _Offers) -> Flaws:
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
