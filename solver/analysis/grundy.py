"""Grundy values of impartial games. They are worked out afresh each time, and never stored."""

import contextlib
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from games.kit.errors import UsageError
from games.kit.game import Game, is_scored
from games.kit.traits import is_impartial
from games.loading.user_file import users_code
from games.text.position import legal_moves
from solver.model.oracle import Address, Oracle, address_of
from solver.model.results import Outcome
from solver.model.rows import Ints, Rows
from solver.model.valuations.grundy_refusal import no_grundy
from solver.pipeline.resources import Resources
from solver.present.answer import Answer


def require_grundy(game: Game, search: bool = False) -> None:
    """Refuses what the game's declarations show. Draws, loops and extra turns show in the solve."""
    if search:
        raise UsageError("--grundy cannot go with --search. Leave one out.")
    if game.throws:
        raise no_grundy("it has chance")
    if is_scored(game):
        raise no_grundy("it is played for points")
    if is_impartial(game):
        return
    if getattr(game, "impartial", None) is True:
        raise no_grundy(
            "it changes the rules of an impartial class. If both players still have the same "
            f"moves, set `impartial = True` in {type(game).__name__} itself"
        )
    raise no_grundy(
        "it is not declared impartial. A game in which both players have the same moves says so "
        "with `impartial = True`"
    )


class GrundyOracle(Oracle):
    """Adds Grundy values to another oracle's answers to a batch."""

    def __init__(self, oracle: Oracle, resources: Resources, from_here: bool) -> None:
        """With `from_here`, it is asked about one position at a time, which play need not reach."""
        super().__init__(oracle.game)
        self._oracle, self._resources, self._from_here = oracle, resources, from_here

    def lookup(self, tier: int, keys: Ints) -> tuple[NDArray[np.bool_], Rows]:
        return self._oracle.lookup(tier, keys)

    def outcomes_in_time(self, addresses: Sequence[Address]) -> list[Outcome | str | None]:
        outcomes = list(self._oracle.outcomes_in_time(addresses))
        found = {n: each for n, each in enumerate(outcomes) if isinstance(each, Outcome)}
        if keys := [addresses[n].key for n in found]:
            root = keys[0] if self._from_here else self.game.start()
            _, *values = grundy_values(self.game, [root, *keys], self._resources)
            for (n, outcome), value in zip(found.items(), values, strict=True):
                outcomes[n] = replace(outcome, grundy=value)
        return outcomes


def with_grundy(answer: Answer, state: int, resources: Resources) -> Answer:
    """The answer about a state, with its Grundy value and those that its moves lead to."""
    with users_code():
        children = {move.name: move.state for move in legal_moves(answer._rules, state)}
    states = [state, *(children[move.move] for move in answer.moves)]
    own, *theirs = grundy_values(answer._rules, states, resources)
    moves = [replace(move, grundy=n) for move, n in zip(answer.moves, theirs, strict=True)]
    return replace(answer, grundy=own, moves=moves)


def grundy_values(game: Game, states: list[int], resources: Resources) -> list[int]:
    """Of the first state, and of others that can follow it."""
    from solver.analysis.grundy_in_memory import values_in_memory
    from solver.engines.general.grundy import GrundyEngine, StaysInTierError
    from solver.pipeline.running import running_briefly
    from solver.rules.checking.impartial import prove_impartial

    with running_briefly(game, resources, root=states[0]) as job:
        prove_impartial(game, states[0], job)
        addresses = [address_of(game, state) for state in states]
        with contextlib.suppress(StaysInTierError):
            found, rows = GrundyEngine(game, job).find(addresses)
            assert found.all() and rows.details is not None
            return list(map(int, rows.details[:, 0]))
        return values_in_memory(game, [address.key for address in addresses], job)
