"""Symmetries may move the start, as those of Edward de Bono's L game do."""

import itertools

import pytest

import solver
from games import LOSS, Game, Grid, bits

GRID = Grid(4, 4, layers=3)
FIRST_L, SECOND_L, COINS = 0x0446, 0x6220, 0x8001


class LGame(Game):
    """A state is three bitboards: the mover's L, the other L and the two coins."""

    def __init__(self):
        one = Grid(4, 4, layers=1)
        placed = (0x0311 << 4 * row + col for row in range(2) for col in range(3))
        self.places = tuple(sorted({image for each in placed for image in one.images(each)}))

    def start(self):
        return FIRST_L | SECOND_L << 16 | COINS << 32

    def moves(self, state):
        mine, theirs, coins = state & 0xFFFF, state >> 16 & 0xFFFF, state >> 32
        for place in self.places:
            if place != mine and not place & (theirs | coins):
                yield theirs | place << 16 | coins << 32
                for coin in bits(coins):
                    for cell in bits(0xFFFF & ~(place | theirs | coins)):
                        yield theirs | place << 16 | (coins ^ coin ^ cell) << 32

    def ending(self, state):
        for _ in self.moves(state):
            return None
        return LOSS

    def symmetries(self, state):
        yield from GRID.images(state)


class Nim(Game):
    """Three heaps, of two bits each."""

    def start(self):
        return 0b11_01_00

    def moves(self, state):
        for shift in (0, 2, 4):
            for taken in range(1, (state >> shift & 3) + 1):
                yield state - (taken << shift)

    def ending(self, state):
        return None if state else LOSS

    def symmetries(self, state):
        heaps = state & 3, state >> 2 & 3, state >> 4
        for a, b, c in ((0, 1, 2), (0, 2, 1), (1, 0, 2), (1, 2, 0), (2, 0, 1), (2, 1, 0)):
            yield heaps[a] | heaps[b] << 2 | heaps[c] << 4


@pytest.mark.slow
def test_the_l_game_has_its_published_positions():
    game = LGame()
    solver.check(game, playouts=2)
    table = solver.open_table(game)
    summary = table.summary
    assert (summary.value, summary.rows, summary.positions) == ("draw", 2296, 18368)
    assert (summary.wins, summary.losses) == (8 * 1006, 8 * 29)
    for image in game.symmetries(game.start()):
        assert solver.query(game, str(image)).value == "draw"


def test_positions_count_what_any_image_of_the_start_reaches():
    fitting = [
        heaps
        for heaps in itertools.product(range(4), repeat=3)
        if all(heap <= most for heap, most in zip(sorted(heaps), (0, 1, 3), strict=True))
    ]
    summary = solver.solve(Nim)
    assert summary.positions == len(fitting)
    assert summary.losses == sum(a ^ b ^ c == 0 for a, b, c in fitting)
    assert solver.verify(Nim).checked == summary.rows
    for from_here in False, True:
        assert solver.query(Nim, str(0b00_01_11), from_here=from_here).value == "win"
        with pytest.raises(solver.PositionError):
            solver.query(Nim, str(0b01_01_01), from_here=from_here)
