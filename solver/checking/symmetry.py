"""Checks that a game's symmetries keep its values and its counts of positions."""

import random

from games.game import overrides
from solver.checking.probe import Facts, Probe

_WAY_OUT = "Remove that symmetry, or correct the rule that breaks it."


def check_symmetric_start(probe: Probe) -> None:
    start = probe.start()
    for image in probe.images(start) - {start}:
        raise probe.fault(
            start,
            "A symmetry moves the start, so positions that no game reaches would be counted. "
            "symmetries() may hold only those that leave the start as it is.",
            image=image,
        )


def check_symmetries(
    probe: Probe, state: int, facts: Facts, dice: random.Random, most_moves: int
) -> None:
    images = probe.images(state)
    _check_shortcuts(probe, state, images)
    if not overrides(probe.game, "symmetries"):
        return
    others = sorted(images - {state})
    for image in others:
        _check_same_standing(probe, state, facts, image)
    if others:
        image = dice.choice(others)
        _check_closed(probe, state, images, image)
        both = {state: facts, image: probe.facts(image)}
        for one, other in (state, image), (image, state):
            children = both[one].children
            for child in dice.sample(children, min(len(children), most_moves)):
                _check_move_has_twin(probe, both, one, other, child)
    if facts.children:
        _check_images_are_reached(probe, state, images, dice.choice(facts.children))


def _check_shortcuts(probe: Probe, state: int, images: set[int]) -> None:
    shortcuts = (
        ("canonical", min(images), "the least image"),
        ("class_size", len(images), "the number of different images"),
    )
    for method, expected, meaning in shortcuts:
        if overrides(probe.game, method) and (given := probe.call(method, state)) != expected:
            raise probe.fault(
                state,
                f"{method}() returned {given!r}, but {meaning} under symmetries() is {expected}. "
                f"Yield every image from symmetries(); {method}() can then be left out.",
            )


def _check_same_standing(probe: Probe, state: int, facts: Facts, image: int) -> None:
    for method, own, theirs in (
        ("ending", facts.ending, probe.ending(image)),
        ("tier", facts.tier, probe.tier(image)),
    ):
        if own != theirs:
            raise probe.fault(
                state,
                f"A symmetry is false: {method}() gives {own!s} for a position and {theirs!s} "
                f"for its image. {_WAY_OUT}",
                image=image,
            )


def _check_closed(probe: Probe, state: int, images: set[int], image: int) -> None:
    for odd_one in images ^ probe.images(image):
        raise probe.fault(
            state,
            "The symmetries are incomplete: a position and its image have different sets of "
            "images. symmetries() must yield every combination of them, such as all the "
            "rotations and not only one quarter turn.",
            image=image,
            image_of_only_one=odd_one,
        )


def _check_move_has_twin(
    probe: Probe, facts: dict[int, Facts], state: int, image: int, child: int
) -> None:
    """A symmetry may swap throws, so what must match is the chance of being offered the move."""
    twins = probe.images(child)

    def weight(parent: int) -> int:
        offers = zip(probe.weights, facts[parent].offers, strict=True)
        return sum(weight for weight, offer in offers if not twins.isdisjoint(offer))

    if weight(state) != weight(image):
        lack = "is not as likely" if weight(image) else "has no counterpart"
        raise probe.fault(
            state,
            f"A symmetry is false: a move from a position {lack} in its image. {_WAY_OUT}",
            after_the_move=child,
            image=image,
        )


def _check_images_are_reached(probe: Probe, state: int, images: set[int], child: int) -> None:
    """Where a move breaks a position's own symmetry, each way of breaking it must be a move."""
    twins = probe.images(child)
    if len(twins) > len(images):
        for image in images:
            twins -= set(probe.facts(image).children)
        for twin in twins:
            raise probe.fault(
                state,
                "A symmetry is false: it turns a legal move into one that moves() does not "
                f"yield. {_WAY_OUT}",
                after_the_move=child,
                image_of_that=twin,
            )
