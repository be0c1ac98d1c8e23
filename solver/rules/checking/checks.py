"""The three checks, and how much work each may do."""

import random
import sys
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from games.kit.errors import require_range
from games.kit.game import Game
from solver.loading.catalogue import built_in_name, declares_symmetry
from solver.loading.spec import GameLike, load_game, name_of
from solver.results import Result
from solver.rules.checking.compiled import compare_rules
from solver.rules.checking.impartial import check_impartial
from solver.rules.checking.notation import check_notation, require_distinct_names, require_parse
from solver.rules.checking.playouts import check_moves, check_no_draws, check_start, playout, spread
from solver.rules.checking.probe import Facts, Probe
from solver.rules.plain import PlainRules, Rules
from solver.runtime.progress import QUIET, Progress

PLAYOUTS = 200
_MOST_PLAYOUTS = 1_000_000


class _Effort(NamedTuple):
    """Work is counted as `Probe.work` is. A unit takes a microsecond or a few."""

    playouts: int
    work: int  # no playout starts after this much
    work_per_playout: int
    states_per_playout: int  # that are examined closely
    moves_per_state: int


_THOROUGH = _Effort(PLAYOUTS, sys.maxsize, 50_000, 24, 4)
_USERS = _Effort(100, 30_000, 5_000, 12, 3)
_BUILT_IN = _Effort(1, 1, 300, 3, 1)  # their tests are thorough, and a sweep pays this many times
_COMPILED = _Effort(20, 3_000, 3_000, 6, 0)


@dataclass(frozen=True)
class CheckResult(Result):
    """What a check covered. A game that fails it raises RulesError instead."""

    game: str
    seed: int
    playouts: int
    #: Different positions that were examined, under both the plain and the compiled rules.
    positions: int


def check(
    game: GameLike, *, seed: int = 0, playouts: int = PLAYOUTS, progress: Progress = QUIET
) -> CheckResult:
    """Tests a game's rules on random playouts, then compiles them and compares the two.

    Raises RulesError, with a position that proves it, at the first fault.
    """
    from solver.rules.compile.compiled import CompiledRules  # imports numba

    require_range("playouts", playouts, 1, _MOST_PLAYOUTS)
    probe = Probe(load_game(game))
    states = _check_plain(probe, seed, _THOROUGH._replace(playouts=playouts), progress)
    _check_symmetries(probe.game, states)
    require_parse(probe.game)
    for state in states:
        require_distinct_names(probe, state, probe.facts(state))
    check_impartial(probe, states)
    progress.update("Compiling", 0, None)
    compiled = CompiledRules(probe.game).prepared()
    progress.update("Comparing compiled rules", 0, None)
    compare_rules(probe, compiled, states)
    return CheckResult(name_of(probe.game), seed, playouts, len(states))


def quick_check(game: Game) -> None:
    """The brief check before a solve: plain Python only, and bounded work for any game."""
    _check_plain(Probe(game), 0, _BUILT_IN if built_in_name(game) else _USERS, QUIET)


def check_compiled(game: Game, rules: Rules) -> None:
    """Briefly compares the game's `compiled_rules` with its plain ones."""
    probe = Probe(game)
    sample = _sample(probe, random.Random(0), _COMPILED, QUIET)
    compare_rules(probe, rules, (state for state, _ in sample))


def check_compiled_at(game: Game, rules: Rules, states: Iterable[int]) -> None:
    """The same comparison, at states that playouts may never reach."""
    compare_rules(Probe(game), rules, states)


def _check_symmetries(game: Game, states: list[int]) -> None:
    """Makes at a few classes the check that a solve makes at every one."""
    from solver.rules.checking import symmetry  # imports numba

    if declares_symmetry(game):
        symmetry.check_start(game, game.start())
        rules = PlainRules(game)
        symmetry.check_classes(game, rules, rules.canonical(np.array(states, np.int64)))


def _check_plain(probe: Probe, seed: int, effort: _Effort, progress: Progress) -> list[int]:
    """Returns the states that it examined."""
    dice = random.Random(seed)
    check_start(probe)
    check_no_draws(probe)
    examined = []
    for state, facts in _sample(probe, dice, effort, progress):
        check_moves(probe, state, facts)
        probe.images(state)  # only their form: the solve checks that they hold
        check_notation(probe, state, facts, effort.moves_per_state)
        examined.append(state)
    return examined


def _sample(
    probe: Probe, dice: random.Random, effort: _Effort, progress: Progress
) -> Iterator[tuple[int, Facts]]:
    """Different states from playouts, until the effort is spent."""
    seen = set()
    for number in range(effort.playouts):
        if number and probe.work >= effort.work:
            return
        progress.update("Checking playouts", number, effort.playouts)
        played = playout(probe, dice, effort.work_per_playout)
        for state in spread(played, dice, effort.states_per_playout):
            if state not in seen:
                seen.add(state)
                yield state, played[state]
