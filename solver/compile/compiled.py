"""Rules as machine code."""

from collections.abc import Hashable
from typing import Any

import numpy as np

from games.kit.errors import RulesError
from games.kit.game import Game, overrides
from games.kit.limits import MOVES
from games.loading.catalogue import built_in_name
from games.loading.user_file import users_code
from solver.compile import kernels
from solver.compile.jit import is_cached
from solver.compile.program import Program
from solver.compile.rules import (
    WHY_THEY_DIFFER,
    PlainRules,
    Rules,
    States,
    swap_results,
    too_many_moves,
)
from solver.compile.translate import translate
from solver.model.rows import Expansion

_RULE_FAILURES = (ArithmeticError, LookupError, TypeError, ValueError)

_PROGRAMS: dict[Hashable, Program] = {}  # by family


def has_compiled_family(game: Game) -> bool:
    """Whether this process has compiled the same game at other `run_time` sizes, as sweeps do."""
    return _family(game) in _PROGRAMS


def _family(game: Game) -> Hashable:
    """None for a user's game, whose helpers and globals may have changed since."""
    if not game.run_time or not built_in_name(game):
        return None
    frozen_in = {k: v for k, v in vars(game).items() if k not in ("options", *game.run_time)}
    return type(game), repr(frozen_in)


class CompiledRules(Rules):
    """Holds no part of the game once pickled, so a cluster's workers need none of its files."""

    def __init__(self, game: Game) -> None:
        expand = kernels.expand_by_throw if game.throws else kernels.expand
        has_sizes = overrides(game, "class_size")
        sizes = kernels.class_sizes if has_sizes else kernels.counted_class_sizes
        self._expand, self._class_sizes = expand.__name__, sizes.__name__
        self._family = _family(game)
        self._program = _PROGRAMS.get(self._family) or translate(
            game, [expand, kernels.canonical, kernels.tiers, sizes, kernels.images]
        )
        self._plain: PlainRules | None = PlainRules(game)
        self._throws = max(1, len(game.throws))
        self._misere = game.options["misere"]
        with users_code():
            self._sizes = tuple(int(getattr(game, name)) for name in game.run_time) or (0,)
            self._most_images = 1 + sum(1 for _ in game.symmetries(game.start()))

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_plain": None}

    def is_at_hand(self) -> bool:
        """Whether the code can be had without compiling it."""
        return is_cached(self._program.kernels()[self._expand])

    def prepare(self) -> None:
        """Compiles what a solve needs."""
        states = np.empty(0, np.int64)
        endings, ends = np.empty(0, np.int8), np.empty(0, np.int32)
        self._program.compile(self._expand, (self._sizes, states, endings, ends, states))
        self._program.compile("canonical", (self._sizes, states))
        self._program.compile("tiers", (self._sizes, states))
        self._program.compile(self._class_sizes, (self._sizes, states, states))
        if self._family:
            _PROGRAMS[self._family] = self._program

    def expand(self, states: States, room: States) -> Expansion:
        states = np.require(states[: len(room)], np.int64, ["C", "W"])
        endings = np.empty(len(states), np.int8)
        ends = np.empty(len(states) * self._throws, np.int32)
        count = self._run(self._expand, states, states, endings, ends, room)
        if count == 0 and len(states):
            raise too_many_moves(int(states[0]))
        endings, ends = endings[:count], ends[: count * self._throws]
        children = room[: ends[-1] if count else 0]
        self._run("canonical", children, children)
        return Expansion(swap_results(endings) if self._misere else endings, ends, children)

    def canonical(self, states: States) -> States:
        return self._each("canonical", states)

    def tiers(self, states: States) -> States:
        return self._each("tiers", states)

    def class_sizes(self, states: States) -> States:
        return self._each(self._class_sizes, states, np.empty(MOVES, np.int64))

    def images(self, states: States) -> tuple[States, States]:
        states = np.require(states, np.int64, ["C", "W"])
        ends = np.empty(len(states), np.int64)
        room = np.empty(len(states) * self._most_images + MOVES, np.int64)
        self._run("images", states, states, ends, room)
        return ends, room[: ends[-1] if len(ends) else 0]

    def _each(self, name: str, states: States, *others: States) -> States:
        results = np.array(states, np.int64)
        self._run(name, states, results, *others)
        return results

    def _run(self, name: str, states: States, *arguments: Any) -> Any:
        try:
            return self._program.kernels()[name](self._sizes, *arguments)
        except _RULE_FAILURES as error:
            failure = f"The compiled rules raised {type(error).__name__}"
            if not self._plain:
                raise RulesError(f"{failure}. Solve without --cluster to see where.") from error
            state = self._fail_in_plain_python(name, states, arguments)
            raise RulesError(
                f"{failure} at the state {state}, and plain Python does not. {WHY_THEY_DIFFER}"
            ) from error

    def _fail_in_plain_python(self, name: str, states: States, arguments: tuple[Any, ...]) -> int:
        """Finds the state at fault. Plain rules say at which line, if they fail there too."""
        assert self._plain
        kernel = self._program.kernels()[name]
        while len(states) > 1:
            first, rest = np.array_split(states, 2)
            try:
                kernel(self._sizes, first.copy(), *arguments[1:])
                states = rest
            except _RULE_FAILURES:
                states = first
        self._plain.tiers(states)
        self._plain.class_sizes(states)
        self._plain.expand(states, np.empty(MOVES, np.int64))
        return int(states[0])
