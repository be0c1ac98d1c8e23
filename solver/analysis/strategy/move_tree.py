"""The first plies of a strategy, to be drawn."""

from dataclasses import dataclass, field
from typing import NamedTuple

from games.text.position import Position


@dataclass
class Branch:
    position: Position
    text: str
    #: The move that led here.
    move: str = ""
    #: Why the tree stops here.
    note: str = ""
    children: list["Branch"] = field(default_factory=list)
    #: Further moves, which there is no room for.
    left_out: int = 0


class MoveTree(NamedTuple):
    title: str
    side: str
    root: Branch
