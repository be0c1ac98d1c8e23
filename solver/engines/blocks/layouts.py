"""Numbers the layouts of a tier, in the order of their keys, with no search and no big table.

X's tiles are turned to their least image. Each such set then has a block for *every* way of adding
O's tiles. Where X's tiles are symmetric some of those blocks are images of each other, which costs
a few percent more work and saves looking at O's tiles to choose the turn.

Blocked cells are left out, and the others are numbered from 0 in their order.
"""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from games.kit.grid import bits
from games.rubiks_magic import RubiksMagic
from solver.engines.blocks.shuffles import LANES
from solver.engines.vectors import CACHE_LINE, count_bits
from solver.rows import Ints
from solver.runtime.jit import inlined_no_alloc

MOST_CELLS = 16

Bytes = NDArray[np.uint8]


class BoardTables(NamedTuple):
    """The board and the rules, as kernels read them. The tables are indexed by a set of cells."""

    cells: int
    key_width: int  # the cells with the blocked ones: the width of each field of a key
    in_key: Ints  # the set as a key holds it
    locked_only: bool
    optional_flip: bool
    lines: Ints  # a plain list
    holds_line: NDArray[np.bool_]
    beside: Ints  # where a flip can reach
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
    area: int  # bytes in a block: whole cache lines

    @property
    def layouts(self) -> int:
        return len(self.crosses) * len(self.noughts)

    @property
    def size(self) -> int:
        """Bytes in all the blocks."""
        return self.layouts * self.area

    def cut(self, size: int, within: range | None = None) -> list[range]:
        """The layouts, or some of them, in ranges whose blocks take at most `size` bytes."""
        whole = range(self.layouts) if within is None else within
        step = size // self.area
        return [whole[start : start + step] for start in range(0, len(whole), step)]


def survey(game: RubiksMagic) -> tuple[BoardTables, list[Tier]]:
    """The game's board, and its tiers from the empty board to the full one."""
    grid = game.grid
    cells = grid.full.bit_count()
    sets = np.arange(1 << cells, dtype=np.int64)
    in_key = _unions(list(bits(grid.full)))

    def table_of(cell_map: Callable[[int], int]) -> Ints:
        return _unions([renumbered(game, cell_map(cell)) for cell in bits(grid.full)])

    images = np.stack([table_of(partial(grid.turn, turn=turn)) for turn in range(grid.turns)])
    lines = [renumbered(game, line) for line in game.lines.masks if line & grid.full == line]
    holds_line = np.zeros(len(sets), np.bool_)
    for line in lines:
        holds_line |= sets & line == line

    least, sizes = images.min(axis=0), np.bitwise_count(sets)
    of_size = [sets[sizes == size] for size in range((cells + 1) // 2 + 1)]
    least_of_size = [each[least[each] == each] for each in of_size]
    squeezed, spread = _squeezings()
    board = BoardTables(
        cells=cells,
        key_width=grid.cells,
        in_key=in_key,
        locked_only=game.locked_only,
        optional_flip=game.optional_flip,
        lines=np.array(lines, np.int64),
        holds_line=holds_line,
        beside=table_of(grid.around if game.diagonal_flips else grid.beside),
        images=images.astype(np.uint16),
        least_turn=images.argmin(axis=0).astype(np.int8),
        least_rank=_ranks(least_of_size, len(sets))[least],
        rank=_ranks(of_size, len(sets)),
        squeezed=squeezed,
        spread=spread,
    )

    def tier(tiles: int) -> Tier:
        xs, os = (tiles + 1) // 2, tiles // 2
        noughts = of_size[os][of_size[os] <= sets[-1] >> xs]
        rows, cols = 1 << max(xs - 1, 0), 1 << max(os - 1, 0)
        pitch = max(cols, LANES)
        area = max(rows * pitch, CACHE_LINE)
        return Tier(tiles, least_of_size[xs], noughts, rows, cols, pitch, area)

    return board, [tier(tiles) for tiles in range(cells + 1)]


def renumbered(game: RubiksMagic, cells: int) -> int:
    """A set of the grid's cells, as the engine numbers them."""
    return sum(1 << (game.grid.full & cell - 1).bit_count() for cell in bits(cells))


def _unions(of_cell: list[int]) -> Ints:
    """For each set of cells, the union of its cells' masks."""
    unions = np.zeros(1, np.int64)
    for mask in of_cell:
        unions = np.concatenate([unions, unions | mask])
    return unions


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
def turned(board: BoardTables, cells: int, turn: int) -> int:
    """The image of a set of cells. It is made signed, or numba would mix it into floats."""
    return np.int64(board.images[turn, cells])  # type: ignore[return-value]


@inlined_no_alloc
def layout_at(board: BoardTables, tier: Tier, index: int) -> tuple[int, int]:
    """The crosses and noughts of a layout."""
    crosses, noughts = (
        tier.crosses[index // len(tier.noughts)],
        tier.noughts[index % len(tier.noughts)],
    )
    low_cells, high_cells = ~crosses & 255, ~crosses >> 8 & 255
    low = board.spread[low_cells, noughts & 255]
    high = board.spread[high_cells, noughts >> count_bits(low_cells) & 255]
    return crosses, high * 256 + low


@inlined_no_alloc
def index_of(board: BoardTables, tier: Tier, crosses: int, noughts: int) -> int:
    """The inverse of `layout_at`."""
    o_rank = board.rank[squeeze(board, noughts, ~crosses)]
    return board.least_rank[crosses] * len(tier.noughts) + o_rank


@inlined_no_alloc
def squeeze(board: BoardTables, cells: int, among: int) -> int:
    """A bit for each of `among`, set for those that are in `cells`."""
    low = board.squeezed[among & 255, cells & 255]
    high = board.squeezed[among >> 8 & 255, cells >> 8 & 255]
    return high * (1 << count_bits(among & 255)) + low
