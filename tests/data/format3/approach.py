from games import LOSS, Game

CELLS = 36


class Approach(Game):
    """Each player moves a counter one or two cells towards the other's. Whoever cannot has lost.

    A state is a bitboard of the left counter, one of the right counter, and a bit for the turn.
    """

    def start(self):
        return 1 | 1 << 2 * CELLS - 1

    def moves(self, state):
        turn, boards = divmod(state, 1 << 2 * CELLS)
        right, left = divmod(boards, 1 << CELLS)
        for step in 1, 2:
            if left << step >= right:
                break
            if turn:
                yield left | right >> step << CELLS
            else:
                yield left << step | right << CELLS | 1 << 2 * CELLS

    def ending(self, state):
        right, left = divmod(state % (1 << 2 * CELLS), 1 << CELLS)
        return LOSS if left << 1 == right else None
