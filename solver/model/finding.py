"""What a solve for the value alone gives."""

from typing import NamedTuple

from solver.model.results import Outcome


class Finding(NamedTuple):
    #: The name of the engine that answered.
    engine: str
    #: The start's. A remoteness is not reported.
    outcome: Outcome
    #: Positions by value code, if the engine counted them.
    counts: dict[int, int] | None = None
