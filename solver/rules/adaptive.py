"""Rules that start as plain Python and are compiled only once the work outgrows that."""

import contextlib
import threading
import time
from collections.abc import Callable, Hashable, Iterable

from games.kit.game import Game
from solver.rows import Expansion, Ints
from solver.rules.checking import check_compiled, check_compiled_at
from solver.rules.compile.compiled import CompiledRules, family_of, has_compiled_family
from solver.rules.compile.source import UncompilableError
from solver.rules.plain import PlainRules, Rules
from solver.runtime.progress import Progress

# Seconds of plain Python after which to load compiled code, and to compile it if need be.
_WORTH_LOADING = 0.02
_WORTH_COMPILING = 0.4
_TOO_MANY_TO_TRY = 10_000  # states in one call
_MANY_HANDED_BACK = 200_000  # states

#: Seconds of plain Python in this process, by family. A sweep's small solves add up.
_SPENT: dict[Hashable, float] = {}


class AdaptiveRules(Rules):
    def __init__(self, game: Game, progress: Progress) -> None:
        self._game, self._progress = game, progress
        self._rules: Rules = PlainRules(game)
        self._translated: CompiledRules | None = None
        self._is_final = self._has_looked = False
        self._has_warned = False
        self._lock = threading.Lock()
        self._family = family_of(game)
        self._seconds, self._earlier_seconds = 0.0, _SPENT.get(self._family, 0.0)
        self._states = 0
        if has_compiled_family(game):  # and checked, when it was first compiled
            self._rules, self._is_final = CompiledRules(game), True

    def compiled(self) -> Rules:
        """Compiles now. The result is checked against the plain rules."""
        if not isinstance(self._rules, CompiledRules):
            rules = self._translated or CompiledRules(self._game)
            rules.prepare()
            check_compiled(self._game, rules)
            self._rules, self._is_final = rules, True
        return self._rules

    def check_at(self, states: Iterable[int]) -> None:
        """If the rules were compiled, holds them against the plain ones at these states too."""
        if isinstance(self._rules, CompiledRules):
            check_compiled_at(self._game, self._rules, states)

    def expand(self, states: Ints, room: Ints) -> Expansion:
        return self._timed(len(states), lambda rules: rules.expand(states, room))

    def expand_unreduced(self, states: Ints, room: Ints) -> Expansion:
        return self._timed(len(states), lambda rules: rules.expand_unreduced(states, room))

    def _timed(self, coming: int, expand: Callable[[Rules], Expansion]) -> Expansion:
        if not self._is_final:
            with self._lock:
                self._reconsider(coming)
                if not self._is_final:
                    began = time.thread_time()
                    expansion = expand(self._rules)
                    self._seconds += time.thread_time() - began
                    self._states += len(expansion.endings)
                    if self._family:
                        _SPENT[self._family] = self._earlier_seconds + self._seconds
                    return expansion
        self._warn_if_slow()
        return expand(self._rules)

    def canonical(self, states: Ints) -> Ints:
        return self._rules.canonical(states)

    def tiers(self, states: Ints) -> Ints:
        return self._rules.tiers(states)

    def class_sizes(self, states: Ints) -> Ints:
        return self._rules.class_sizes(states)

    def images(self, states: Ints) -> tuple[Ints, Ints]:
        return self._rules.images(states)

    def _reconsider(self, coming: int) -> None:
        expected = self._earlier_seconds + self._seconds * (1 + coming / max(1, self._states))
        if self._is_final or (expected < _WORTH_LOADING and coming < _TOO_MANY_TO_TRY):
            return
        if expected > _WORTH_COMPILING or coming >= _TOO_MANY_TO_TRY or self._is_at_hand():
            self._try_compiling()

    def _try_compiling(self) -> None:
        try:
            self.compiled()
        except UncompilableError as error:
            self._progress.notice(f"{error}\nGoing on in plain Python, which is far slower.")
            self._is_final = True

    def _warn_if_slow(self) -> None:
        rules = self._rules
        is_slow = isinstance(rules, CompiledRules) and rules.handed_back > _MANY_HANDED_BACK
        if is_slow and not self._has_warned:
            self._has_warned = True
            self._progress.notice(
                "Many positions are being worked in plain Python, which is far slower. "
                "The usual cause is a product or a shift that passes 2**63."
            )

    def _is_at_hand(self) -> bool:
        if not self._has_looked:
            self._has_looked = True
            with contextlib.suppress(UncompilableError):  # a small game need not compile at all
                self._translated = CompiledRules(self._game)
                return self._translated.is_at_hand()
        return False
