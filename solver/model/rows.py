"""What an engine hands to the store: solved rows, in pieces that load on demand."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

NO_VALUE = 0  # in a game of chance, where no result is forced; other codes are games.Value
NO_REMOTENESS = -1

#: Positions (not rows), by value code and remoteness.
Census = dict[tuple[int, int], int]


@dataclass(frozen=True)
class Rows:
    """Rows of one tier, in ascending key order."""

    tier: int
    keys: NDArray[np.int64]
    values: NDArray[np.int8]
    remoteness: NDArray[np.int32]
    #: In a game of chance, four columns in lowest terms: win, draw, loss, and their denominator.
    chances: NDArray[np.int64] | None = None
    #: Filled in by engines only: a table keeps its census in the manifest.
    census: Census = field(default_factory=dict)


class Form(NamedTuple):
    """What a game's rows can hold."""

    chance: bool
    loops: bool  # and so draws that have no remoteness


class Piece(NamedTuple):
    """A key range of one tier."""

    tier: int
    most_rows: int
    #: Safe to call from any thread. Its chunks are small, and each is good until the next.
    load: Callable[[], Iterator[Rows]]


class Engine(Protocol):
    def form(self) -> Form:
        """An engine may have to solve the game to tell."""

    def waves(self) -> Iterator[Sequence[Piece]]:
        """Solves the game. A wave's pieces can be loaded until the next wave is asked for.

        A wave holds whole tiers, ascending by tier and key; the waves come in any order. With
        the same scratch folder, a solve that is run again cuts the same pieces.
        """

    def start(self) -> Rows:
        """The start's one row. Without `waves`, this does no more work than it needs."""
