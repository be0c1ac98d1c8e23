"""One measured line of the report."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Peer:
    name: str
    seconds: float
    is_quoted: bool = False  # published or measured elsewhere, not in this run


@dataclass(frozen=True)
class Figure:
    work: str
    measured: float
    unit: str
    peer: Peer | None = None
    #: The target bounds the ratio to a peer of this run if there is one, else the figure.
    at_most: float | None = None
    at_least: float | None = None

    @property
    def ratio(self) -> float | None:
        if self.peer is None or self.peer.is_quoted:
            return None
        return self.measured / self.peer.seconds

    @property
    def is_met(self) -> bool | None:
        judged = self.measured if self.ratio is None else self.ratio
        if self.at_most is not None:
            return judged <= self.at_most
        return None if self.at_least is None else judged >= self.at_least
