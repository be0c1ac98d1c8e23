"""Runs a game's rules as machine code, and in plain Python wherever that gives up."""

import functools
import pickle
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import cached_property
from typing import Any, Self, TypeVar

import numpy as np

from games.kit.errors import MOVES, POINTS, RulesError
from games.kit.game import Game, Value, overrides
from games.kit.scoring import as_played, sign_of_play
from games.kit.traits import run_time_sizes
from solver.keys import is_wide
from solver.loading.catalogue import has_unproved_symmetry
from solver.loading.user_files import file_of, users_code
from solver.rows import Expansion, Ints
from solver.rules.compile import kernels
from solver.rules.compile.program import GIVING_UP, Program
from solver.rules.compile.translate import translate
from solver.rules.plain import PlainRules, Rules, too_many_moves
from solver.runtime.jit import is_cached
from solver.runtime.machine import require


def _packed(game: Game) -> bytes | str:
    """Pickles the game with the code of its files, or returns the reason that it cannot."""
    file = file_of(type(game))
    try:
        cloudpickle = require("cloudpickle", "cluster")
        if file and file.modules:  # its helpers cannot be imported, so they go by value anyway
            cloudpickle.register_pickle_by_value(file.modules[0])
        return cloudpickle.dumps(game)
    except Exception as error:
        return str(error)


@functools.lru_cache(maxsize=1)
def _unpacked(game: bytes | str) -> Game:
    """Opens a packed game, which a cluster's worker does only if a position is handed back."""
    try:
        if isinstance(game, str):
            raise pickle.PicklingError(game)
        return pickle.loads(game)
    except Exception as error:
        raise RulesError(
            "A position needs the rules in plain Python, and the game could not be sent to the "
            f"cluster's workers ({error}). Solve without --cluster."
        ) from None


T = TypeVar("T")

# A batch that gives up is split into parts, until it has so few states that all are handed back.
_FEW = 8
_PARTS = 16
_IMAGES_AT_ONCE = 1 << 17


class CompiledRules(Rules):
    """The rules as machine code. Making this object translates them, and `prepared` compiles them.

    Once pickled it carries a copy of the game, so a cluster's workers need none of its files.
    """

    def __init__(self, game: Game, program: Program | None = None) -> None:
        expand = kernels.expand_by_throw if game.throws else kernels.expand
        has_sizes = overrides(game, "class_size")
        sizes = kernels.class_sizes if has_sizes else kernels.counted_class_sizes
        self._expand, self._class_sizes = expand.__name__, sizes.__name__
        # The check of symmetries needs `images`, which then gives the classes' sizes as well.
        self._is_checked = has_unproved_symmetry(game)
        self._counts_images = self._is_checked and not has_sizes
        self._has_images = False
        self.program = program or translate(
            game, [expand, kernels.canonical, kernels.tiers, sizes, kernels.images]
        )
        self._game: Game | None = game
        #: How many states plain Python has had to work.
        self.handed_back = 0
        self._throws = max(1, len(game.throws))
        played = [as_played(game, value) for value in Value]
        self._as_played = None if played == list(Value) else np.array([0, *played], np.int8)
        self._is_scored, self._sign = game.scored, sign_of_play(game)
        with users_code():
            self._sizes = tuple(run_time_sizes(game).values()) or (0,)
            self._most_images = 1 + sum(1 for _ in game.symmetries(game.start()))

    def __getstate__(self) -> dict[str, Any]:
        packed_game = self._packed_game
        return vars(self) | {"_game": None, "_packed_game": packed_game}

    @cached_property
    def _packed_game(self) -> bytes | str:
        assert self._game
        return _packed(self._game)

    def _plain(self, states: Ints) -> PlainRules:
        self.handed_back += len(states)
        return PlainRules(self._game or _unpacked(self._packed_game))

    def is_cached(self) -> bool:
        """Tells whether the code can be had without compiling it."""
        return is_cached(self.program.kernels()[self._expand])

    def prepared(self) -> Self:
        """Compiles all that a solve needs, or raises UncompilableError."""
        states = np.empty(0, np.int64)
        endings, ends = np.empty(0, np.int8), np.empty(0, np.int32)
        notes = np.empty(0, np.bool_), states, states
        self.program.compile(self._expand, (self._sizes, states, endings, ends, states, *notes))
        self.program.compile("canonical", (self._sizes, states))
        self.program.compile("tiers", (self._sizes, states))
        if not self._counts_images:
            self.program.compile(self._class_sizes, (self._sizes, states, states))
        if self._is_checked:
            self.images(states)
        return self

    @property
    def is_compiled(self) -> bool:
        return True

    def expand(self, states: Ints, room: Ints) -> Expansion:
        if is_wide(states.dtype) or is_wide(room.dtype):
            return self._plain(states[:0]).expand(states, room)
        return self._expand_in_parts(states, room, to_keys=True)

    def expand_unreduced(self, states: Ints, room: Ints) -> Expansion:
        if is_wide(states.dtype) or is_wide(room.dtype):
            return self._plain(states[:0]).expand_unreduced(states, room)
        return self._expand_in_parts(states, room, to_keys=False)

    def _expand_in_parts(self, states: Ints, room: Ints, *, to_keys: bool) -> Expansion:
        parts: list[Expansion] = []
        filled = 0

        def compiled(some: Ints) -> Expansion:
            return self._expand_compiled(some, room[filled:], to_keys)

        def plain(some: Ints) -> Expansion:
            rules = self._plain(some)
            return (rules.expand if to_keys else rules.expand_unreduced)(some, room[filled:])

        states = np.require(states[: len(room)], np.int64, ["C", "W"])
        for asked, part in _in_parts(states, compiled, plain):
            parts.append(replace(part, ends=part.ends + filled) if filled else part)
            filled += len(part.children)
            if len(part.endings) < asked:
                break
        if len(states) and not len(parts[0].endings):
            raise too_many_moves(int(states[0]))
        return parts[0] if len(parts) == 1 else _joined_moves(parts, room[:filled])

    def _expand_compiled(self, states: Ints, room: Ints, to_keys: bool) -> Expansion:
        endings = np.empty(len(states), np.int8)
        ends = np.empty(len(states) * self._throws, np.int32)
        noted = len(room) if self.program.makes_steps or self._is_scored else 0
        again, points = np.zeros(noted, np.bool_), np.zeros(noted, np.int64)
        finals = np.zeros(len(states) if self._is_scored else 0, np.int64)
        count = self._run(self._expand, states, endings, ends, room, again, points, finals)
        endings, ends = endings[:count], ends[: count * self._throws]
        children = room[: ends[-1] if count else 0]
        if to_keys:
            self._run("canonical", children)
        again, points, finals = again[: len(children)], points[: len(children)], finals[:count]
        turns = again if again.any() else None
        if not self._is_scored:
            if points.any():
                raise ValueError  # the plain rules say what is wrong, here and below
            played = endings if self._as_played is None else self._as_played.take(endings)
            return Expansion(played, ends, children, turns)
        is_over = endings == kernels.BY_POINTS
        if endings[~is_over].any() or _passes_limit(points) or _passes_limit(finals):
            raise ValueError
        points *= self._sign
        finals *= self._sign
        endings[is_over] = int(Value.DRAW) + np.sign(finals[is_over])
        return Expansion(endings, ends, children, turns, points, finals)

    def canonical(self, states: Ints) -> Ints:
        return self._each("canonical", PlainRules.canonical, states)

    def tiers(self, states: Ints) -> Ints:
        return self._each("tiers", PlainRules.tiers, states)

    def class_sizes(self, states: Ints) -> Ints:
        if self._counts_images:
            parts = np.array_split(states, 1 + len(states) * self._most_images // _IMAGES_AT_ONCE)
            return np.concatenate([np.diff(self.images(part)[0], prepend=0) for part in parts])
        room = np.empty(MOVES, np.int64)
        return self._each(self._class_sizes, PlainRules.class_sizes, states, room)

    def images(self, states: Ints) -> tuple[Ints, Ints]:
        if is_wide(states.dtype):
            return self._plain(states[:0]).images(states)
        states = np.require(states, np.int64, ["C", "W"])
        if not self._has_images:
            self.program.compile("images", (self._sizes, states, states, states))
            self._has_images = True
        all_ends, all_images, filled = [], [], 0
        for _, (ends, images) in _in_parts(
            states, self._images_compiled, lambda some: self._plain(some).images(some)
        ):
            all_ends.append(ends + filled)
            all_images.append(images)
            filled += len(images)
        return _joined(all_ends), _joined(all_images)

    def _images_compiled(self, states: Ints) -> tuple[Ints, Ints]:
        ends = np.empty(len(states), np.int64)
        room = np.empty(len(states) * self._most_images + MOVES, np.int64)
        self._run("images", states, ends, room)
        return ends, room[: ends[-1] if len(ends) else 0]

    def _each(self, name: str, plain: Callable[..., Ints], states: Ints, *others: Ints) -> Ints:
        def compiled(some: Ints) -> Ints:
            results = np.array(some, np.int64)
            self._run(name, results, *others)
            return results

        if is_wide(states.dtype):
            return plain(self._plain(states[:0]), states)
        parts = _in_parts(states, compiled, lambda some: plain(self._plain(some), some))
        return _joined([results for _, results in parts])

    def _run(self, name: str, *arguments: Any) -> Any:
        return self.program.kernels()[name](self._sizes, *arguments)


def _in_parts(
    states: Ints, compiled: Callable[[Ints], T], plain: Callable[[Ints], T]
) -> Iterator[tuple[int, T]]:
    """Yields the length and the result of each part: one, unless the code gives up."""
    try:
        result = compiled(states)
    except GIVING_UP:
        pass
    else:
        yield len(states), result
        return
    if len(states) <= _FEW:
        yield len(states), plain(states)
        return
    size = max(_FEW, -(-len(states) // _PARTS))
    for first in range(0, len(states), size):
        yield from _in_parts(states[first : first + size], compiled, plain)


def _passes_limit(points: Ints) -> bool:
    return bool(points.min(initial=0) < -POINTS or points.max(initial=0) > POINTS)


def _joined_moves(parts: list[Expansion], children: Ints) -> Expansion:
    def joined(name: str) -> Any:
        arrays = [getattr(part, name) for part in parts]
        return None if arrays[0] is None else np.concatenate(arrays)

    again = np.concatenate([part.all_again() for part in parts])
    steps = again if again.any() else None, joined("points"), joined("ending_points")
    return Expansion(joined("endings"), joined("ends"), children, *steps)


def _joined(parts: list[Any]) -> Any:
    return parts[0] if len(parts) == 1 else np.concatenate(parts)


def _packed(game: Game) -> bytes | str:
    """Pickles the game with the code of its files, or returns the reason that it cannot."""
    file = file_of(type(game))
    try:
        cloudpickle = require("cloudpickle", "cluster")
        if file and file.modules:  # its helpers cannot be imported, so they go by value anyway
            cloudpickle.register_pickle_by_value(file.modules[0])
        return cloudpickle.dumps(game)
    except Exception as error:
        return str(error)


@functools.lru_cache(maxsize=1)
def _unpacked(game: bytes | str) -> Game:
    """Opens a packed game, which a cluster's worker does only if a position is handed back."""
    try:
        if isinstance(game, str):
            raise pickle.PicklingError(game)
        return pickle.loads(game)
    except Exception as error:
        raise RulesError(
            "A position needs the rules in plain Python, and the game could not be sent to the "
            f"cluster's workers ({error}). Solve without --cluster."
        ) from None
