"""Samples random games, many at a time, and bounds the error of their shares."""

import math
from functools import partial
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from games.kit.errors import MOVES
from games.kit.game import DRAW, Game
from solver.analysis.metrics.random_play import (
    DRAWS,
    ENDLESS,
    OFFERED,
    PLIES,
    Floats,
    Totals,
    odds_of_throws,
)
from solver.keys import KeyType, as_keys, grouped, int_at
from solver.rules.plain import Rules
from solver.runtime.progress import Progress, Stage
from solver.runtime.workers import Workers
from solver.tables.stored import StoredTable

_BATCH, _BATCHES = 1000, 40  # 40,000 playouts bound any share within half a percentage point
_WANTED_ERROR = 0.005
_BATCHES_JUDGED_AT_ONCE = 8
_MOST_PLIES = 2000  # after which a playout counts as a draw, and adds to the error
_MOST_PLIES_HELD = 2_000_000
_Z = 1.96  # standard errors in a 95% bound


class _Playouts(NamedTuple):
    totals: Floats
    #: Each playout's positions in turn. `sign` is 1 for an extra turn, else -1, and 0 at the end.
    plies: NDArray[np.void]


def sample(
    table: StoredTable,
    rules: Rules,
    seed: int,
    moves: int,
    workers: Workers,
    progress: Progress,
    kind: KeyType,
) -> tuple[Totals, float]:
    """Returns the totals and their error. The playouts stop after about `moves` moves."""
    play = partial(_play, table.game, rules, kind, seed)
    stage = Stage("Playing at random", _BATCHES, progress)
    batches = [first := play(0)]
    affordable = min(moves / (first.totals[OFFERED] + 1), _MOST_PLIES_HELD / len(first.plies))
    more, units = {}, [partial(play, n) for n in range(1, min(_BATCHES, int(affordable) + 1))]
    for number, batch in workers.each(units):
        more[number] = batch
        stage.advance(1)
    batches += [more[number] for number in sorted(more)]
    count = _BATCH * len(batches)
    totals = Totals(*(sum(batch.totals for batch in batches) / count).tolist())  # type: ignore[union-attr]
    error = max(_share_error(share, count) for share in totals[:3]) + totals.endless
    # Looking values up is the slow part, so it goes on only until the error is small enough.
    tallies = np.empty((2, 0))
    for start in range(0, len(batches), _BATCHES_JUDGED_AT_ONCE):
        some = batches[start : start + _BATCHES_JUDGED_AT_ONCE]
        tallies = np.hstack([tallies, _judge(table, rules, some, progress)])
        if (ratio_error := _ratio_error(*tallies)) <= _WANTED_ERROR and tallies.any():
            break
    risked, kept = tallies.mean(1).tolist()
    return totals._replace(risked=risked, kept=kept), min(max(error, ratio_error), 1.0)


def _play(game: Game, rules: Rules, kind: KeyType, seed: int, number: int) -> _Playouts:
    """Plays one batch of random games, all in step. The seed and its number decide them."""
    dice, odds = np.random.default_rng([seed, number]), odds_of_throws(game)
    room, totals, plies = np.empty(4 * MOVES, kind), np.zeros(len(Totals._fields)), []
    ply_type = np.dtype([("game", "i4"), ("key", kind), ("sign", "i1"), ("points", "i4")])
    keys = np.repeat(rules.canonical(as_keys([game.start()], kind)), _BATCH)
    sides, leads = np.ones(_BATCH, np.int64), np.zeros(_BATCH, np.int64)  # for the first player
    live, is_over = np.arange(_BATCH), np.zeros(_BATCH, np.bool_)
    for ply in range(_MOST_PLIES + 1):
        while len(live):
            moves = rules.expand(keys[live], room)
            games, live = np.split(live, [len(moves.endings)])
            plies.append(made := np.zeros(len(games), ply_type))
            made["game"], made["key"] = games + number * _BATCH, keys[games]
            is_over[games] = ended = moves.endings != 0
            last = moves.endings - int(DRAW) if moves.ending_points is None else moves.ending_points
            results = np.sign(leads[games] + sides[games] * last)[ended]
            totals[:PLIES] += np.bincount(results + DRAWS, minlength=3)
            going = np.flatnonzero(~ended & (ply < _MOST_PLIES))
            offers = going * len(odds) + dice.choice(len(odds), len(going), p=odds)
            firsts, ends = np.append(0, moves.ends)[offers], moves.ends[offers]
            chosen, games = dice.integers(firsts, ends), games[going]
            points = 0 if moves.points is None else moves.points[chosen]
            signs = np.where(moves.all_again()[chosen], 1, -1)
            made["sign"][going], made["points"][going] = signs, points
            keys[games] = moves.children[chosen]
            leads[games] += sides[games] * points
            sides[games] *= signs
            totals[[PLIES, OFFERED]] += len(going), (ends - firsts).sum()
        live = np.flatnonzero(~is_over)
    totals[[DRAWS, ENDLESS]] += len(live)
    record = np.concatenate(plies)
    return _Playouts(totals, record[record["game"].argsort(kind="stable")])


def _judge(
    table: StoredTable, rules: Rules, batches: list[_Playouts], progress: Progress
) -> Floats:
    """Counts each playout's moves from won or drawn positions, and those that kept the value."""
    plies = np.concatenate([batch.plies for batch in batches])
    keys, which = np.unique(plies["key"], return_inverse=True)
    signs, stage = np.empty(len(keys)), Stage("Judging the moves", len(keys), progress)
    for tier, where in grouped(rules.tiers(keys)):
        found, rows = table.lookup(tier, keys[where])
        if not found.all():
            key = int_at(keys, where[found.argmin()])
            raise table.disagreement(f"the state {key}, for which it has no row")
        signs[where] = table.valuation.signs(rows)
        stage.advance(len(where))
    before = signs[which]
    after = plies["points"] + plies["sign"] * np.roll(before, -1)
    risked = (plies["sign"] != 0) & (before >= 0)
    kept = risked & (np.sign(after) == np.sign(before))
    games = plies["game"] - plies["game"][0]
    return np.stack([np.bincount(games, risked), np.bincount(games, kept)])


def _share_error(share: float, count: int) -> float:
    """Returns the distance to the further end of Wilson's interval, which holds near 0 and 1."""
    spread = _Z * math.sqrt(share * (1 - share) * count + _Z**2 / 4)
    return (spread + _Z**2 * abs(0.5 - share)) / (count + _Z**2)


def _ratio_error(risked: Floats, kept: Floats) -> float:
    """Bounds the error of forgiveness, taking whole playouts as the independent samples."""
    if not risked.any():
        return 0.0
    ratio = kept.sum() / risked.sum()
    spread = _Z * math.sqrt(((kept - ratio * risked) ** 2).sum()) / risked.sum()
    return float(max(spread, _Z**2 / (np.count_nonzero(risked) + _Z**2)))
