"""Games in which whose mark fills a cell makes no difference, so a state is the filled cells."""

from collections.abc import Collection, Iterator, Set
from functools import cached_property
from numbers import Integral
from typing import Any

from games.kit.appearance import Appearance
from games.kit.errors import RulesError, quoted
from games.kit.game import LOSS, WIN, Game, Value
from games.kit.grid import BlockedGrid, Grid, bits
from games.kit.traits import keeps_rules_of

POSITION_NOTATION = (
    "A position is the board's rows from the top, with / between them, . for an empty cell and "
    "X or O for a filled one; then a space and the player to move. Cell a1 is top left."
)


class FillingGame(Game):
    """A game in which a move fills one of a fixed list of cell masks, the same for both players.

    Set `self.grid` and `self.masks` in `__init__`. A mask fits if all its cells are empty. A player
    for whom none fits loses, or wins if the class sets `last_move_loses = True`.
    """

    notation = POSITION_NOTATION + " A move is its cells joined by +, as in a1+b1."
    appearance = Appearance(pieces="counters")
    impartial = True
    last_move_loses = False

    grid: Grid
    masks: Collection[int]
    _free_to_override = ("__init__", "grid", "masks", "last_move_loses")

    def start(self) -> int:
        return 0

    def moves(self, state: int) -> Iterator[int]:
        for mask in self._checked_masks:
            if not state & mask:
                yield state | mask

    def ending(self, state: int) -> Value | None:
        for mask in self._checked_masks:
            if not state & mask:
                return None
        return self._stuck_value

    def tier(self, state: int) -> int:
        return state.bit_count()

    def symmetries(self, state: int) -> Iterator[int]:
        for turn in self._symmetric_turns:
            yield self.grid.turn(state, turn)

    def format(self, state: int) -> str:
        return self._checked_grid().write(X=state)

    def parse(self, text: str) -> int:
        return sum(self._checked_grid().read(text))

    def move_name(self, state: int, child: int) -> str:
        return "+".join(map(self.grid.name, bits(state ^ child)))

    @cached_property
    def _checked_masks(self) -> tuple[int, ...]:
        grid, masks = self._checked_grid(), getattr(self, "masks", None)
        if not isinstance(masks, Collection):
            raise self._unset("self.masks to a list of ints, each the cells that one move fills")
        for mask in masks:
            if not isinstance(mask, Integral) or not 0 < int(mask) <= grid.full:
                raise RulesError(
                    f"The mask {quoted(mask)} is not a set of cells of the {grid.rows}x{grid.cols} "
                    f"grid. A mask is an int from 1 to {grid.full}: a sum of grid.bit(row, col)."
                )
        return tuple(dict.fromkeys(map(int, sorted(masks) if isinstance(masks, Set) else masks)))

    @cached_property
    def _symmetric_turns(self) -> tuple[int, ...]:
        """Lists the rotations and reflections that take every mask to a mask."""
        masks = set(self._checked_masks)
        return tuple(
            turn
            for turn in range(self.grid.turns)
            if all(self.grid.turn(mask, turn) in masks for mask in masks)
        )

    @cached_property
    def _stuck_value(self) -> Value:
        if not isinstance(loses := self.last_move_loses, bool):
            raise self._unset(f"last_move_loses to True or False, not {quoted(loses)}")
        return WIN if loses else LOSS

    def _checked_grid(self) -> Grid:
        if not isinstance(getattr(self, "grid", None), Grid):
            raise self._unset("self.grid = Grid(rows, cols, layers=1)")
        return self.grid

    def _unset(self, setting: str) -> RulesError:
        return RulesError(f"{type(self).__name__}.__init__ must set {setting}.")


def is_plain_filling_game(game: Game) -> bool:
    """Tells whether a game's rules and symmetries follow from its masks, by the kit's own code."""
    turn = getattr(getattr(game, "grid", None), "turn", None)
    has_usual_turns = getattr(turn, "__func__", None) in (Grid.turn, BlockedGrid.turn)
    return has_usual_turns and keeps_rules_of(game, FillingGame)


class SourceOfMasks:
    """An attribute that a game makes its `masks` from. Setting it discards the earlier masks."""

    def __set_name__(self, kind: type, name: str) -> None:
        self._name = name

    def __set__(self, game: FillingGame, value: Any) -> None:
        vars(game)[self._name] = value
        vars(game).pop("masks", None)
