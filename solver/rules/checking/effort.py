"""Estimates how long the plain rules would take, by counting moves and images.

It reads no clock, so one table always gets the same kind of check, however busy the machine is.
"""

import numpy as np

from games.kit.errors import MOVES
from games.kit.game import Game
from solver.rows import Ints
from solver.rules.plain import PlainRules

#: A sample of this many keys is enough for an estimate.
KEYS_TRIED = 48
_STEPS_PER_SECOND = 1_000_000  # a step makes a move or an image
_STEPS_PER_ENDING = 3


def plain_seconds(game: Game, sample: Ints, rows: int, *, every_image: bool) -> float:
    """To make the moves of `rows` rows like those of the sample, or of all their images."""
    rules = PlainRules(game)
    expansion = rules.expand(sample, np.empty(MOVES, np.int64))
    moves = len(expansion.children) / len(expansion.endings)
    images = len(rules.images(sample)[1]) / len(sample)
    steps = (_STEPS_PER_ENDING + moves) * (1 + images)  # a child's key is the least of its images
    return rows * steps * (1 + images * every_image) / _STEPS_PER_SECOND
