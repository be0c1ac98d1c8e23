"""Matches tables whose keys do not correspond: each position of one is looked up in the other."""

import functools
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from games.kit.game import Game, overrides
from solver.analysis.compare.likeness import same_methods
from solver.analysis.compare.tally import EXAMPLES, Example, Tally
from solver.analysis.compare.translation import translate
from solver.analysis.scanning import rules_for
from solver.loading.user_files import users_code
from solver.rows import Ints, Rows
from solver.rules.checking.notation import is_write_only
from solver.rules.plain import Rules
from solver.runtime.progress import Progress, Stage
from solver.tables.stored import StoredTable

_POSITIONS_AT_ONCE = 1 << 20
_TEXTS_AT_ONCE = 1 << 15


class _Matches(NamedTuple):
    """Positions of the source that the target reaches too."""

    which: NDArray[np.int64]  # among those asked about
    states: Ints  # these and the rest are the target's
    tiers: Ints
    keys: Ints
    values: NDArray[np.int8]


_Matcher = Callable[[Ints], _Matches]


def tally_by_position(first: StoredTable, other: StoredTable, progress: Progress) -> Tally:
    """At least one of the games must read positions."""
    source, target = sorted((first, other), key=lambda table: table.summary.positions or 0)
    if is_write_only(target.game):
        source, target = target, source
    positions = source.summary.positions or 0
    match: _Matcher
    if overrides(first.game, "format") and same_methods(first.game, other.game, "format", "mover"):
        match = functools.partial(_by_state, target, rules_for(target, positions, progress))
        at_once = _POSITIONS_AT_ONCE
    else:
        match, at_once = functools.partial(_by_text, source.game, target), _TEXTS_AT_ONCE
    rules = rules_for(source, positions, progress)
    step = max(1, at_once * len(source) // positions)
    tally, stage = Tally(), Stage("Comparing position by position", len(source), progress)
    for chunk in source.chunks():
        for at in range(0, len(chunk.keys), step):
            rows = chunk.select(slice(at, at + step))
            _tally(tally, rows, rules, match, is_first=source is first)
            stage.advance(len(rows.keys))
    return tally


def _tally(tally: Tally, rows: Rows, rules: Rules, match: _Matcher, is_first: bool) -> None:
    ends, images = rules.images(rows.keys)
    theirs = match(images)
    ours = rows.select(ends.searchsorted(theirs.which, side="right"))
    states = images[theirs.which]
    if is_first:
        tally.count(ours.values, theirs.values)
        fields = np.full_like(states, rows.tier), ours.keys, theirs.keys, states, theirs.states
    else:
        tally.count(theirs.values, ours.values)
        fields = theirs.tiers, theirs.keys, ours.keys, theirs.states, states
    differs = ours.values != theirs.values
    if len(tally.examples) == EXAMPLES:  # later examples cannot displace these, so skip them
        tier, key = tally.examples[-1][:2]
        differs &= (fields[0] < tier) | (fields[0] == tier) & (fields[1] <= key)
    tally.note(map(Example._make, np.stack([field[differs] for field in fields], 1).tolist()))


def _by_state(target: StoredTable, rules: Rules, states: Ints) -> _Matches:
    """For games that write their states in the same way, but differ in symmetries or tiers."""
    which = np.arange(len(states))
    matches = _look_up(target, which, states, rules.tiers(states), rules.canonical(states))
    # A symmetry may drop bits that mean nothing to its game, and so land on a real key.
    is_real = np.isin(matches.states, rules.images(np.unique(matches.keys))[1])
    return _Matches._make(field[is_real] for field in matches)


def _by_text(source: Game, target: StoredTable, states: Ints) -> _Matches:
    with users_code():
        candidates = [
            (which, theirs, *address)
            for which, state in enumerate(states.tolist())
            for theirs, address in translate(source, state, target.game).items()
        ]
    return _look_up(target, *np.array(candidates, np.int64).reshape(-1, 4).T)


def _look_up(target: StoredTable, which: Ints, states: Ints, tiers: Ints, keys: Ints) -> _Matches:
    found, rows = target.find(np.stack([tiers, keys], 1))
    return _Matches(which[found], states[found], tiers[found], keys[found], rows.values[found])
