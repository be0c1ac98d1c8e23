"""Numbers the layouts of a tier, in the order of their keys, with no search and no big table.

X's tiles are turned to their least image. Each such set then has a block for *every* way of adding
O's tiles. Where X's tiles are symmetric some of those blocks are images of each other, which costs
a few percent more work and saves looking at O's tiles to choose the turn.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from games.kit.grid import bits
from games.rubiks_magic import RubiksMagic
from solver.engines.blocks.vectors import LANES
from solver.rules.compile.intrinsics import bit_count
from solver.runtime.jit import inlined_no_alloc

MOST_CELLS = 16

Bytes = NDArray[np.uint8]
Ints = NDArray[np.int64]


class Board(NamedTuple):
    """The board and the rules, as kernels read them. The tables are indexed by a set of cells."""

    cells: int
    locked_only: bool
    lines: Ints  # a plain list
    holds_line: NDArray[np.bool_]
    beside: Ints
    images: NDArray[np.uint16]  # [turn, cells]
    least_turn: NDArray[np.int8]  # a turn that gives the least image
    least_rank: Ints  # the place of that image among the least images of its size
    rank: Ints  # the set's place among all the sets of its size
    squeezed: Bytes  # [among, cells]: `squeeze` for eight cells
    spread: Bytes  # its inverse


class Tier(NamedTuple):
    """The layouts with one number of tiles, and the shape of their blocks."""

    tiles: int
    crosses: Ints  # least images
    noughts: Ints  # a bit for each cell that X has left
    rows: int
    cols: int
    pitch: int  # bytes from one row to the next: whole vectors
    area: int  # bytes in a block

    @property
    def layouts(self) -> int:
        return len(self.crosses) * len(self.noughts)

    @property
    def size(self) -> int:
        """Bytes in all the blocks."""
        return self.layouts * self.area

    def cut(self, size: int, within: range | None = None) -> list[range]:
        """The layouts, or some of them, in runs whose blocks take at most `size` bytes."""
        whole = range(self.layouts) if within is None else within
        step = size // self.area
        return [whole[start : start + step] for start in range(0, len(whole), step)]


def survey(game: RubiksMagic) -> tuple[Board, list[Tier]]:
    """The game's board, and its tiers from the empty board to the full one."""
    grid = game.grid
    sets = np.arange(grid.full + 1, dtype=np.int64)
    images = np.zeros((grid.turns, len(sets)), np.int64)
    beside = np.zeros_like(sets)
    for cell in bits(grid.full):
        beside[cell : 2 * cell] = beside[:cell] | grid.beside(cell)
        for turn in range(grid.turns):
            images[turn, cell : 2 * cell] = images[turn, :cell] | grid.turn(cell, turn)

    least, sizes = images.min(axis=0), np.bitwise_count(sets)
    of_size = [sets[sizes == size] for size in range((grid.cells + 1) // 2 + 1)]
    least_of_size = [each[least[each] == each] for each in of_size]
    squeezed, spread = _squeezings()
    board = Board(
        cells=grid.cells,
        locked_only=game.locked_only,
        lines=np.array(game.lines.masks, np.int64),
        holds_line=np.any([sets & line == line for line in game.lines.masks], axis=0),
        beside=beside,
        images=images.astype(np.uint16),
        least_turn=images.argmin(axis=0).astype(np.int8),
        least_rank=_ranks(least_of_size, len(sets))[least],
        rank=_ranks(of_size, len(sets)),
        squeezed=squeezed,
        spread=spread,
    )

    def tier(tiles: int) -> Tier:
        xs, os = (tiles + 1) // 2, tiles // 2
        noughts = of_size[os][of_size[os] <= grid.full >> xs]
        rows, cols = 1 << max(xs - 1, 0), 1 << max(os - 1, 0)
        pitch = max(cols, LANES)
        return Tier(tiles, least_of_size[xs], noughts, rows, cols, pitch, rows * pitch)

    return board, [tier(tiles) for tiles in range(grid.cells + 1)]


def _ranks(groups: list[Ints], sets: int) -> Ints:
    ranks = np.zeros(sets, np.int64)
    for group in groups:
        ranks[group] = np.arange(len(group))
    return ranks


def _squeezings() -> tuple[Bytes, Bytes]:
    among, cells = np.indices((256, 256), np.uint8)
    squeezed, spread = np.zeros_like(cells), np.zeros_like(cells)
    for cell in range(8):
        counts, place = among >> cell & 1, np.bitwise_count(among & (1 << cell) - 1)
        squeezed |= (cells >> cell & counts) << place
        spread |= (cells >> place & counts) << cell
    return squeezed, spread


@inlined_no_alloc
def turned(board: Board, cells: int, turn: int) -> int:
    """The image of a set of cells. It is made signed, or numba would mix it into floats."""
    return np.int64(board.images[turn, cells])  # type: ignore[return-value]


@inlined_no_alloc
def layout_at(board: Board, tier: Tier, index: int) -> tuple[int, int]:
    """The crosses and noughts of a layout."""
    crosses, noughts = (
        tier.crosses[index // len(tier.noughts)],
        tier.noughts[index % len(tier.noughts)],
    )
    low_cells, high_cells = ~crosses & 255, ~crosses >> 8 & 255
    low = board.spread[low_cells, noughts & 255]
    high = board.spread[high_cells, noughts >> bit_count(low_cells) & 255]
    return crosses, high * 256 + low


@inlined_no_alloc
def index_of(board: Board, tier: Tier, crosses: int, noughts: int) -> int:
    """The inverse of `layout_at`."""
    o_rank = board.rank[squeeze(board, noughts, ~crosses)]
    return board.least_rank[crosses] * len(tier.noughts) + o_rank


@inlined_no_alloc
def squeeze(board: Board, cells: int, among: int) -> int:
    """A bit for each of `among`, set for those that are in `cells`."""
    low = board.squeezed[among & 255, cells & 255]
    high = board.squeezed[among >> 8 & 255, cells >> 8 & 255]
    return high * (1 << bit_count(among & 255)) + low
