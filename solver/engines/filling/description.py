"""What the engine knows of a game."""

from collections.abc import Iterable
from dataclasses import dataclass

from games.kit.errors import RulesError
from games.kit.game import DRAW, Game, Value, images_of
from games.kit.grid import Grid, bits

#: A table has at least this many cells, so that it holds whole blocks. No move fills a spare one.
FEWEST_CELLS = 16


@dataclass(frozen=True)
class Filling:
    """A game on its *live* cells, those that play can change, renumbered from 0 in their order.

    A set of live cells is an *index*. Indexes sort as the states that they stand for do.
    """

    #: For each symmetry, the identity first, the bit of the state that each live cell goes to.
    images: tuple[tuple[int, ...], ...]
    #: The bits that every state has.
    always_filled: int
    masks: tuple[int, ...]
    #: The indexes of the start's images, ascending.
    starts: tuple[int, ...]
    #: For a player whom no mask fits.
    stuck_value: Value

    @property
    def live_cells(self) -> int:
        return len(self.images[0])

    @property
    def table_cells(self) -> int:
        return max(self.live_cells, FEWEST_CELLS)

    @property
    def reaches_every_index(self) -> bool:
        single_cells = sum(mask.bit_count() == 1 for mask in self.masks)
        return self.starts == (0,) and single_cells == self.table_cells

    def state(self, index: int) -> int:
        live = (bit for cell, bit in enumerate(self.images[0]) if index >> cell & 1)
        return self.always_filled | sum(live)


def describe(
    game: Game, rows: int, cols: int, masks: Iterable[int], stuck_value: Value, start: int
) -> Filling | None:
    """None if the engine cannot express the game: it ends in draws, or has other symmetries than
    turns of the grid. `stuck_value` has `misere` applied. Raises `RulesError` for a faulty mask.
    """
    grid, masks = Grid(rows, cols, layers=1), set(masks)
    for mask in masks:
        if not 0 < mask <= grid.full:
            raise RulesError(
                f"The mask {mask} is not a set of cells of the {rows}x{cols} grid. "
                f"A mask is a number from 1 to {grid.full}."
            )
    if stuck_value == DRAW or not 0 <= start <= grid.full:
        return None
    if not (turns := _symmetric_turns(game, grid, start)):
        return None

    starts = {grid.turn(start, turn) for turn in turns}
    masks = {mask for mask in masks if any(not mask & each for each in starts)}
    _require_symmetric(masks, grid, turns)
    changing = 0
    for cells in (*masks, *(start ^ each for each in starts)):
        changing |= cells
    live = list(bits(changing))

    def indexes(states: set[int]) -> tuple[int, ...]:
        return tuple(
            sum(1 << cell for cell, bit in enumerate(live) if state & bit)
            for state in sorted(states)
        )

    images = tuple(tuple(grid.turn(bit, turn) for bit in live) for turn in turns)
    return Filling(images, start & ~changing, indexes(masks), indexes(starts), stuck_value)


def _symmetric_turns(game: Game, grid: Grid, start: int) -> list[int]:
    """The grid's turns that give the game's images, or none if they do not give them all.

    The first one or two cells of a grid are a shape that tells any two groups of turns apart.
    """
    shapes = [start, *bits(grid.full), *(2 * bit - 1 for bit in bits(grid.full))]
    classes = {shape: set(images_of(game, shape)) for shape in shapes}
    turns = [
        turn
        for turn in range(grid.turns)
        if all(grid.turn(shape, turn) in images for shape, images in classes.items())
    ]
    for shape, images in classes.items():
        turned = {grid.turn(shape, turn) for turn in turns}
        if turned != images or game.canonical(shape) != min(images):
            return []
    return turns


def _require_symmetric(masks: set[int], grid: Grid, turns: list[int]) -> None:
    for mask in sorted(masks):
        for turn in turns:
            if (image := grid.turn(mask, turn)) not in masks:
                raise RulesError(
                    f"A symmetry takes the mask {grid.write(X=mask)} to {grid.write(X=image)}, "
                    "which is not a mask. Add that mask, or leave the symmetry out of symmetries()."
                )
