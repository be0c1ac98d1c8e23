"""Checks that a game's symmetries keep its values and its counts of positions."""

import random
from collections import Counter
from dataclasses import replace

from games.kit.game import overrides
from games.kit.steps import Step
from solver.rules.checking.probe import Facts, Probe

_WAY_OUT = "Remove it from symmetries(), or correct the rule that breaks it."


def check_symmetries(
    probe: Probe, state: int, facts: Facts, dice: random.Random, most_moves: int
) -> None:
    images = probe.images(state)
    _check_shortcuts(probe, state, images)
    if not overrides(probe.game, "symmetries"):
        return
    others = sorted(images - {state})
    for image in others:
        _check_same_ending_and_tier(probe, state, facts, image)
    if others:
        image = dice.choice(others)
        _check_closed(probe, state, images, image)
        both = {state: facts, image: probe.facts(image)}
        for one, other in (state, image), (image, state):
            steps = both[one].steps
            for step in dice.sample(steps, min(len(steps), most_moves)):
                _check_move_has_twin(probe, both, one, other, step)
    if facts.children:
        _check_images_are_reached(probe, state, images, dice.choice(facts.children))


def check_class(probe: Probe, state: int) -> None:
    """Checks all that `ClassChecker` does at one class, in plain Python, and names what fails."""
    images = check_members(probe, state)
    facts = {image: probe.facts(image) for image in sorted(images)}
    for image in facts:
        _check_same_ending_and_tier(probe, state, facts[state], image)
    children = {child for each in facts.values() for child in each.children}
    keys: dict[int, int] = {}
    for child in sorted(children):
        if child not in keys:
            twins = check_members(probe, child)
            keys |= dict.fromkeys(twins, min(twins))
    for image in facts:
        _check_same_offers(probe, facts, state, image, keys)
    for child in facts[state].children:
        _require_twins(probe, state, child, probe.images(child) - children)


def check_members(probe: Probe, state: int) -> set[int]:
    """Returns the state's images, each of which has the same images and the same key."""
    images = probe.images(state)
    for image in sorted(images):
        _check_closed(probe, state, images, image)
        _check_shortcuts(probe, image, images)
    return images


def _check_same_offers(
    probe: Probe, facts: dict[int, Facts], state: int, image: int, keys: dict[int, int]
) -> None:
    def keyed(step: Step) -> Step:
        return replace(step, state=keys[step.state])

    def chances(parent: int) -> Counter[frozenset[Step]]:
        weights: Counter[frozenset[Step]] = Counter()
        for weight, offer in zip(probe.weights, facts[parent].offers, strict=False):
            weights[frozenset(map(keyed, offer))] += weight
        return weights

    ours, theirs = chances(state), chances(image)
    if ours != theirs:
        excess: Counter[Step] = Counter()
        for offer in ours.keys() | theirs.keys():
            excess.update(dict.fromkeys(offer, ours[offer] - theirs[offer]))
        for one, other in (state, image), (image, state):
            for step in facts[one].steps:
                if excess[keyed(step)]:
                    _check_move_has_twin(probe, facts, one, other, step)
        raise probe.fault(
            state,
            "A symmetry is false: moves_after() shares the moves among the throws in one way for "
            f"a position and in another for its image. {_WAY_OUT}",
            image=image,
        )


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


def _check_same_ending_and_tier(probe: Probe, state: int, facts: Facts, image: int) -> None:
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
    probe: Probe, facts: dict[int, Facts], state: int, image: int, step: Step
) -> None:
    """A symmetry may swap throws, so what must match is the chance of being offered the move."""
    children = probe.images(step.state)
    twins = {replace(step, state=child) for child in children}

    def weight(parent: int) -> int:
        offers = zip(probe.weights, facts[parent].offers, strict=True)
        return sum(weight for weight, offer in offers if not twins.isdisjoint(offer))

    if weight(state) != weight(image):
        lack = "is not as likely" if weight(image) else "has no counterpart"
        if not weight(image) and not children.isdisjoint(facts[image].children):
            lack = f"has again={step.again} and points={step.points}, unlike its counterpart"
        rule = "moves_after" if probe.game.throws else "moves"
        raise probe.fault(
            state,
            f"A symmetry is false: a move that {rule}() yields for a position {lack} in its "
            f"image. {_WAY_OUT}",
            after_the_move=step.state,
            image=image,
        )


def _check_images_are_reached(probe: Probe, state: int, images: set[int], child: int) -> None:
    """Where a move breaks a position's own symmetry, each way of breaking it must be a move."""
    twins = probe.images(child)
    if len(twins) > len(images):
        for image in images:
            twins -= set(probe.facts(image).children)
        _require_twins(probe, state, child, twins)


def _require_twins(probe: Probe, state: int, child: int, missing: set[int]) -> None:
    for twin in missing:
        raise probe.fault(
            state,
            "A symmetry is false: it turns a legal move into one that moves() does not "
            f"yield. {_WAY_OUT}",
            after_the_move=child,
            image_of_that=twin,
        )
