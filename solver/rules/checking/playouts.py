"""Random games, and the checks that need only a position and its moves."""

import random

from games.kit.game import is_scored
from solver.loading.catalogue import built_in_name
from solver.loading.digest import digest_of
from solver.rules.checking.probe import Facts, Probe


def playout(probe: Probe, dice: random.Random, most_work: int) -> dict[int, Facts]:
    """The states of one random game, in order. It is cut off where it could only repeat itself."""
    state, limit = probe.start(), probe.work + most_work
    played = {state: probe.facts(state)}
    while probe.work < limit:
        _require_no_repeat(probe, state, played)
        fresh = [child for child in played[state].children if child not in played]
        if not fresh:
            break
        child = dice.choice(fresh)
        played[child] = probe.facts(child)
        _require_no_step_back(probe, state, child, played[state].tier, played[child].tier)
        state = child
    return played


def spread(played: dict[int, Facts], dice: random.Random, most: int) -> list[int]:
    """Some of a playout's states: its ends, where rules most often go wrong, and others."""
    states = list(played)
    if len(states) <= most:
        return states
    return [states[0], states[-1], *dice.sample(states[1:-1], most - 2)]


def check_moves(probe: Probe, state: int, facts: Facts) -> None:
    """`facts` is from earlier in the playout, which exposes rules that depend on earlier calls."""
    # Twice more, since a turn that is kept on `self` is back as it was after every other call.
    for again in probe.facts(state), probe.facts(state):
        for method, first, second in zip(("ending", "tier", "moves"), facts, again, strict=True):
            if first != second:
                raise probe.fault(
                    state,
                    f"{method}() gave two different answers for one position. The rules may depend "
                    "only on the state and on what __init__ has set: no random numbers, and no "
                    "changes to self.",
                )
    for child in facts.children:
        _require_no_step_back(probe, state, child, facts.tier, probe.tier(child))


def check_no_draws(probe: Probe) -> None:
    """It goes by the rules' code, since playouts may never come to the position that draws."""
    if not built_in_name(probe.game):
        digest_of(probe.game).refuse_shared_draws()


def check_start(probe: Probe) -> None:
    first = probe.start()
    for _ in range(8):
        if (other := probe.start()) != first:
            raise probe.fault(
                first, "start() must return the same state every time.", another_time=other
            )


def _require_no_repeat(probe: Probe, state: int, played: dict[int, Facts]) -> None:
    for child in played.keys() & played[state].children if is_scored(probe.game) else ():
        raise probe.fault(
            state,
            "A move can repeat a position, which a scored game must never do: its points could "
            "add up without end. Add a count of moves to the state, and end the game at a limit.",
            after_the_move=child,
        )


def _require_no_step_back(probe: Probe, state: int, child: int, tier: int, then: int) -> None:
    if then < tier:
        raise probe.fault(
            state,
            f"A move goes back a tier, from {tier} to {then}. tier() must return a number that "
            "no move lowers. If there is none, delete tier(): the game will still solve.",
            after_the_move=child,
        )
