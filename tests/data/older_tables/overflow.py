from games import LOSS, WIN, Game

SIDE = 150


class Overflow(Game):
    """X picks a row, and O wins by picking the same column, unless a large product forbids it.

    The first release compiled that product in 64 bits, and so found that O always wins.
    """

    def start(self):
        return 0

    def moves(self, state):
        for number in range(1, SIDE):
            yield state * SIDE + number

    def ending(self, state):
        row, column = state // SIDE, state % SIDE
        if row == 0:
            return None
        if row == column == 77 and state * 6364136223846793005 % 11 == 0:
            return WIN
        return LOSS if row == column else WIN

    def tier(self, state):
        return (state > 0) + (state >= SIDE)
