"""Which rules a table is for, and the name of its folder."""

import dataclasses
import hashlib
import itertools
import operator
import re
from collections.abc import Iterator
from typing import Any

from games.kit.game import Game
from games.kit.limits import MOVES
from games.kit.scoring import ending_of, step_of
from games.kit.start import chosen_start
from games.kit.steps import Points, Step, state_of
from games.loading.catalogue import built_in_name
from games.loading.spec import base_name, changed_options
from games.loading.user_file import users_code
from solver.pipeline.identity.reach import Reach
from solver.store.manifest import Identity

# These are part of format 1: changing one orphans every table.
_PLAYOUTS = 8
_PLIES_EACH = 100
_MOVES_SEEN = 2000
_DIGEST_LENGTH = 16

_LONGEST_NAME = 80
_PLAIN_OPTION = re.compile(r"[a-z][a-z0-9-]*(=[a-z0-9]+)?")


def identify(game: Game) -> Identity:
    return examine(game)[0]


def examine(game: Game) -> tuple[Identity, Reach | None]:
    """The identity, and what the game reaches if its methods can read from outside it."""
    version, fingerprint = _behaviour(game)
    source = reach = None
    if built_in_name(game) is None:
        from solver.pipeline.identity.source_digest import source_digest

        digest, reach = source_digest(game)
        source = digest[:_DIGEST_LENGTH]
    if reach and reach.caches:
        reach.clear_caches()  # they may hold an earlier version of a file
        version, fingerprint = _behaviour(game)
    options = dict(game.options)
    if chosen := chosen_start(game):
        options["start"] = chosen.state
    return Identity(base_name(game), options, version, fingerprint, source), reach


def folder_name(game: Game, identity: Identity) -> str:
    """Such as `rubiks-magic_line-2_misere`. It has no `=`, which readers take for a partition."""
    options = changed_options(game, identity.options)
    name = re.sub(r"[^a-z0-9_]", "-", "_".join([identity.name, *options]).lower())
    if identity.source is None and all(map(_PLAIN_OPTION.fullmatch, options)):
        return name
    # Readers of Parquet skip what begins with an underscore, and shells misread a dash.
    return f"{name.lstrip('_-')[:_LONGEST_NAME] or 'game'}_{_digest(list(identity))}"


def _behaviour(game: Game) -> tuple[int, str]:
    try:
        with users_code():
            return operator.index(game.version), _digest(list(_playouts(game)))
    except Exception:
        from solver.rules.checking import quick_check

        quick_check(game)  # it can say what is wrong with the rules
        raise


def _playouts(game: Game) -> Iterator[Any]:
    """Everything that decides a table's rows, along a few games. Move order plays no part."""
    yield [operator.index(weight) for weight in game.throws.values()]
    random, seen = 1, 0
    for _ in range(_PLAYOUTS):
        state = game.start()
        for _ in range(_PLIES_EACH):
            ending = ending_of(game, state)
            offers, steps = ([], []) if ending else _children(game, state)
            end = ending.n if isinstance(ending, Points) else ending or 0
            yield [int(n) for n in (state, game.tier(state), game.canonical(state), end)]
            yield offers
            yield from steps
            children = sorted(itertools.chain(*offers))
            seen += len(children)
            if seen > _MOVES_SEEN:
                return
            if not children:
                break
            random = random * 48271 % 2147483647  # not `random`, whose draws may change
            state = children[random % len(children)]


def _children(game: Game, state: int) -> tuple[list[list[int]], list[tuple[int, ...]]]:
    """For each throw, if there are throws; and the moves that say more than where they lead."""
    offers = [game.moves_after(state, n) for n in range(len(game.throws))] or [game.moves(state)]
    listed = [list(itertools.islice(moves, MOVES)) for moves in offers]
    steps = {
        (throw, *dataclasses.astuple(step_of(game, state, move)))
        for throw, moves in enumerate(listed)
        for move in moves
        if isinstance(move, Step) and (move.again or move.points)
    }
    children = [sorted(set(map(operator.index, map(state_of, moves)))) for moves in listed]
    return children, sorted(steps)


def _digest(facts: list[Any]) -> str:
    return hashlib.sha256(ascii(facts).encode()).hexdigest()[:_DIGEST_LENGTH]
