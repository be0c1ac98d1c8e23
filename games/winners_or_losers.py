"""Winners or Losers.

A state holds a count and not a bitboard, so that the strip can be long. It is `filled << 2 | mode`.
"""

from collections.abc import Iterator
from typing import Literal

from games.kit.appearance import Appearance, furthest_cell
from games.kit.errors import STRIP_CELLS, PositionError, require_range
from games.kit.game import LOSS, WIN, Game, Value
from games.kit.notation import EMPTY, read_board

_MOST_PER_TURN = 3
_MODES = ("choose", "winners", "losers")
_CHOOSE, _WINNERS, _LOSERS = range(3)


class WinnersOrLosers(Game):
    """Take turns to fill the next 1, 2 or 3 cells of a strip, both working from the left.

    {mode=winners: Whoever fills the last cell wins.}{mode=losers: Whoever fills the last cell
    loses.}{mode=choose: X's first turn is to choose the mode, and then O fills first. In winners
    mode, whoever fills the last cell wins. In losers mode, they lose.}
    """

    title = "Winners or Losers"
    notation = (
        "A position is the strip, with . for an empty cell and X or O for a filled one; then the "
        "mode, once chosen, and the player to move. A move is winners, losers, 1, 2 or 3."
    )
    appearance = Appearance("strip", "counters", furthest_cell)
    run_time = ("cells",)

    def __init__(
        self, cells: int = 12, mode: Literal["choose", "winners", "losers"] = "choose"
    ) -> None:
        require_range("cells", cells, 1, STRIP_CELLS)
        self.cells = cells
        self.first_mode = _MODES.index(mode)

    @property
    def impartial(self) -> bool:  # type: ignore[override]
        return self.first_mode != _CHOOSE

    def start(self) -> int:
        return self.first_mode

    def tier(self, state: int) -> int:
        return state >> 2

    def moves(self, state: int) -> Iterator[int]:
        if state == _CHOOSE:
            yield _WINNERS
            yield _LOSERS
        else:
            for marks in range(1, min(_MOST_PER_TURN, self.cells - self.tier(state)) + 1):
                yield state + (marks << 2)

    def ending(self, state: int) -> Value | None:
        if self.tier(state) < self.cells:
            return None
        return LOSS if state & 3 == _WINNERS else WIN

    def format(self, state: int) -> str:
        strip = ("X" * self.tier(state)).ljust(self.cells, EMPTY)
        return strip if state == _CHOOSE else f"{strip} {_MODES[state & 3]}"

    def parse(self, text: str) -> int:
        mode = self.first_mode
        for named in _WINNERS, _LOSERS:
            if text.lower().endswith(_MODES[named]):
                text, mode = text[: -len(_MODES[named])], named
                break
        filled = read_board(text, 1, self.cells).rstrip(EMPTY)
        if EMPTY in filled:
            raise PositionError("The filled cells must run from the left end, with no gap.")
        if self.first_mode not in (_CHOOSE, mode):
            raise PositionError(f"This game has mode={_MODES[self.first_mode]}.")
        if filled and mode == _CHOOSE:
            raise PositionError("Say which mode was chosen: put winners or losers after the strip.")
        return len(filled) << 2 | mode

    def move_name(self, state: int, child: int) -> str:
        return _MODES[child] if state == _CHOOSE else str(self.tier(child) - self.tier(state))
