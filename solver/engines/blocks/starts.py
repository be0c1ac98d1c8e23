"""Where play begins in the blocks of its tier."""

from games.rubiks_magic import RubiksMagic
from solver.engines.blocks.layouts import BoardTables, Tier, renumbered


def start_bytes(game: RubiksMagic, board: BoardTables, tier: Tier) -> list[int]:
    """The byte of each image of the start that the tier holds, ascending."""
    found = set()
    for image in map(game.tiles.unswapped, game.symmetries(game.start())):
        crosses, noughts = (renumbered(game, tiles) for tiles in game.tiles.owners(image))
        if crosses in tier.crosses:
            free = [cell for cell in range(board.cells) if not crosses >> cell & 1]
            among_free = sum((noughts >> cell & 1) << place for place, cell in enumerate(free))
            layout = board.least_rank[crosses] * len(tier.noughts) + board.rank[among_free]
            row, col = divmod(image % (1 << board.key_width), tier.cols)
            found.add(int(layout) * tier.area + row * tier.pitch + col)
    return sorted(found)
