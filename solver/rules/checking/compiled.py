"""Compares a game's compiled rules with the same rules run as plain Python."""

import itertools
import reprlib
from collections.abc import Callable, Iterable
from functools import partial
from typing import Any

import numpy as np

from games.kit.errors import MOVES
from games.kit.game import Points, Value
from solver.loading.catalogue import has_unproved_symmetry
from solver.rows import Ints
from solver.rules.checking.probe import Probe
from solver.rules.plain import PlainRules, Rules


def compare_rules(probe: Probe, compiled: Rules, states: Iterable[int]) -> None:
    plain = PlainRules(probe.game)
    room = np.empty(MOVES, np.int64)

    def expansion(rules: Rules, one: Ints) -> list[object]:
        moves = rules.expand_unreduced(one, room)
        if moves.endings[0]:
            final = moves.ending_points
            return [str(Value(moves.endings[0]) if final is None else Points(final[0]))]
        extras = [each for each in (moves.again, moves.points) if each is not None]
        steps = np.stack([moves.children, *extras], axis=1) if extras else moves.children
        return [sorted(offer.tolist()) for offer in np.split(steps, moves.ends[:-1])]

    questions: dict[str, Callable[[Rules, Ints], list[Any]]] = {
        "tier()": lambda rules, one: rules.tiers(one).tolist(),
        "canonical()": lambda rules, one: rules.canonical(one).tolist(),
        "class_size()": lambda rules, one: rules.class_sizes(one).tolist(),
        "moves() or ending()": expansion,
        "canonical() after a move": lambda rules, one: sorted(
            rules.expand(one, room).children.tolist()
        ),
    }
    if has_unproved_symmetry(probe.game):  # any other game's would be compiled only for this
        questions["symmetries()"] = lambda rules, one: sorted(rules.images(one)[1].tolist())

    for state, (what, ask) in itertools.product(states, questions.items()):
        one = np.array([state], np.int64)
        expected = probe.guarded(what, state, partial(ask, plain, one))
        found = probe.guarded(f"Compiled {what}", state, partial(ask, compiled, one))
        if found != expected:
            raise probe.fault(
                state,
                f"The compiled rules differ from the plain ones: {what} gives "
                f"{reprlib.repr(found)} when compiled and {reprlib.repr(expected)} in Python. "
                "The rules may depend only on the state and on what __init__ has set. If they "
                "do, this is a fault in solvox: please report it.",
            )
