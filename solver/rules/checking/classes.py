"""Checks whole classes of symmetric positions, many at a time.

A table keeps one row for a class. That is right if, for the key of every row:

1. Each image has the least image as its `canonical`, and the number of images as its `class_size`.
2. Each image has the key's ending and tier.
3. Each image's moves lead to the same classes as the key's, with the same chances, turns and
   points.
4. The moves of all the images lead to every member of those classes, and to nothing else.

By 4, play reaches exactly the images of the rows, so no position goes unchecked. By 1 to 3, each
of them has its row's outcome. Sets of moves are compared by 64-bit digests.
"""

from collections.abc import Iterable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from games.kit.game import Game, Value, is_scored, overrides
from games.kit.limits import MOVES
from games.kit.steps import Points, Step
from solver.model.hashing import scrambled
from solver.model.rows import Expansion, Ints
from solver.model.sorting import distinct
from solver.rules.checking.probe import Probe
from solver.rules.checking.symmetry import check_class
from solver.rules.compiling import compiled_rules
from solver.rules.plain import PlainRules, Rules

_KEYS_AT_ONCE = 1 << 12

Digests = NDArray[np.uint64]
Flags = NDArray[np.bool_]


def declares_symmetry(game: Game) -> bool:
    return any(overrides(game, rule) for rule in ("symmetries", "canonical", "class_size"))


class ClassChecker:
    """Safe on any thread. With `compiled`, it raises RulesError if the rules do not compile."""

    def __init__(self, game: Game, *, compiled: bool) -> None:
        prepared = compiled_rules if compiled else PlainRules
        self._probe = Probe(game)
        self._rules: Rules = prepared(game)
        self._unreduced: Rules = prepared(unreduced(game))
        self._weights = np.array([w % (1 << 64) for w in self._probe.weights], np.uint64)
        self._rules.images(np.empty(0, np.int64))  # compiles it before threads ask for it

    def check(self, keys: Ints) -> None:
        """Raises RulesError, with the rule and the position, at the first class that fails."""
        for first in range(0, len(keys), _KEYS_AT_ONCE):
            for key in self._failing(keys[first : first + _KEYS_AT_ONCE]):
                check_class(self._probe, key)
                raise self._probe.fault(
                    key,
                    "The symmetries failed a check that they pass when asked again in plain "
                    "Python. The rules may depend only on the state and on what __init__ has set.",
                )

    def _failing(self, keys: Ints) -> Iterable[int]:
        """Expands as many whole classes at once as there is room for."""
        ends, images = self._rules.images(keys)
        room = np.empty(2 * MOVES, np.int64)
        while len(ends):
            moves = self._unreduced.expand(images, room)
            count = int(ends.searchsorted(len(moves.endings), side="right"))
            if count == 0:
                room = np.empty(2 * len(room), np.int64)
                continue
            cut = ends[count - 1]
            moves = moves.head(cut)
            sizes = np.diff(ends[:count], prepend=0)
            yield from keys[:count][self._fails(images[:cut], sizes, moves)].tolist()
            keys, ends, images = keys[count:], ends[count:] - cut, images[cut:]

    def _fails(self, images: Ints, sizes: Ints, moves: Expansion) -> Flags:
        """A flag for each class. Its images adjoin, and its key is the first of them."""
        rules = self._rules
        firsts = np.cumsum(sizes) - sizes
        key_at = np.repeat(firsts, sizes)
        tiers, child_keys = rules.tiers(images), rules.canonical(moves.children)
        wrong = rules.canonical(images) != np.repeat(np.minimum.reduceat(images, firsts), sizes)
        wrong |= rules.class_sizes(images) != np.repeat(sizes, sizes)
        wrong |= (moves.endings != moves.endings[key_at]) | (tiers != tiers[key_at])
        if moves.ending_points is not None:
            wrong |= moves.ending_points != moves.ending_points[key_at]
        steps = _with_turns_and_points(child_keys, moves)
        offers = self._digest_offers(steps, moves.ends)
        if (offers != offers[key_at]).any():  # perhaps only in how often a move is yielded
            offers = self._digest_offers(*_without_repeats(steps, moves.ends))
            wrong |= offers != offers[key_at]
        failed: Flags = np.logical_or.reduceat(wrong, firsts)
        counts = np.diff(moves.ends[len(self._weights) - 1 :: len(self._weights)], prepend=0)
        owners = np.repeat(np.repeat(np.arange(len(sizes)), sizes), counts)
        from_key = np.repeat(key_at == np.arange(len(images)), counts)
        ends, members = rules.images(child_keys[from_key])
        expected = np.repeat(owners[from_key], np.diff(ends, prepend=0))
        failed[_owners_that_differ(owners, moves.children, expected, members)] = True
        return failed

    def _digest_offers(self, children: Ints, ends: NDArray[Any]) -> Digests:
        """One for each state. A symmetry may swap throws, so only their weights count."""
        totals = np.zeros(len(children) + 1, np.uint64)
        np.cumsum(scrambled(children), out=totals[1:])
        offers = scrambled(np.diff(totals[ends], prepend=totals[:1]))
        return offers.reshape(-1, len(self._weights)) @ self._weights


def unreduced(game: Game) -> Game:
    """A game without its symmetries, so that `expand` gives the children as they were yielded."""
    wrapper = _Unreduced()
    wrapper.options["misere"] = game.options["misere"]
    vars(wrapper).update(game=game, throws=game.throws, scored=is_scored(game))
    return wrapper


class _Unreduced(Game):
    game: Game

    def start(self) -> int:
        return self.game.start()

    def moves(self, state: int) -> Iterable[int | Step]:
        yield from self.game.moves(state)

    def moves_after(self, state: int, throw: int) -> Iterable[int | Step]:
        yield from self.game.moves_after(state, throw)

    def ending(self, state: int) -> Value | Points | None:
        return self.game.ending(state)

    def canonical(self, state: int) -> int:
        return state

    def format(self, state: int) -> str:
        return self.game.format(state)


def _with_turns_and_points(children: Ints, moves: Expansion) -> Ints:
    """A number for each move, which tells apart those that differ in more than their class."""
    if moves.again is None and moves.points is None:
        return children
    extras = moves.all_again() + (0 if moves.points is None else 2 * moves.points)
    return children ^ scrambled(extras).view(np.int64)


def _without_repeats(children: Ints, ends: NDArray[Any]) -> tuple[Ints, NDArray[Any]]:
    offers = np.repeat(np.arange(len(ends)), np.diff(ends, prepend=0))
    children = children[np.lexsort((children, offers))]
    is_new = (np.diff(children, prepend=0) != 0) | (np.diff(offers, prepend=-1) != 0)
    return children[is_new], np.cumsum(np.bincount(offers[is_new], minlength=len(ends)))


def _owners_that_differ(owners: Ints, states: Ints, other_owners: Ints, other_states: Ints) -> Ints:
    """Those that own a different set of states on each side."""
    tags = scrambled(np.arange(1 + owners.max(initial=0))).view(np.int64)
    ours, theirs = states + tags[owners], other_states + tags[other_owners]
    if np.array_equal(distinct(ours), distinct(theirs)):
        return owners[:0]
    return np.union1d(owners[~np.isin(ours, theirs)], other_owners[~np.isin(theirs, ours)])
