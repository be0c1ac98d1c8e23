"""What is learnt from the positions that two games share."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from games.kit.game import WIN

EXAMPLES = 5
_CODE_COUNT = WIN + 1  # of values, NO_VALUE included


class Example(NamedTuple):
    """A shared position whose values differ. Examples sort by the first game's tier."""

    tier: int
    key: int
    other_key: int
    state: int
    other_state: int


def first_of_each_class(examples: Iterable[Example]) -> list[Example]:
    """The first few examples, no two of them symmetric in both games."""
    classes: dict[tuple[int, ...], Example] = {}
    for example in examples:
        classes.setdefault(example[:3], example)
    return list(classes.values())[:EXAMPLES]


class Tally:
    def __init__(self) -> None:
        #: Positions, by value code in the first game and in the other.
        self.counts = np.zeros((_CODE_COUNT, _CODE_COUNT), np.int64)
        #: The earliest disagreements.
        self.examples: list[Example] = []

    def count(
        self, values: NDArray[np.int8], others: NDArray[np.int8], sizes: NDArray[np.int64] | int = 1
    ) -> None:
        np.add.at(self.counts.ravel(), values * _CODE_COUNT + others, sizes)

    def note(self, examples: Iterable[Example]) -> None:
        self.examples = first_of_each_class(sorted([*self.examples, *examples]))

    def absorb(self, other: "Tally") -> None:
        self.counts += other.counts
        self.note(other.examples)
