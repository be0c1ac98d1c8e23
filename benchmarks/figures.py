"""One measured line of the report."""

from collections.abc import Mapping
from dataclasses import dataclass, field


@dataclass(frozen=True)
class Figure:
    work: str
    measured: float
    unit: str
    #: What others measured in the same run and unit, by name.
    peers: Mapping[str, float] = field(default_factory=dict)

    @property
    def ratios(self) -> dict[str, float]:
        return {name: self.measured / theirs for name, theirs in self.peers.items() if theirs}
