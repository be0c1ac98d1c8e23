"""Kayles, the game that the tutorial builds. Bit n of a state is 1 if pin n + 1 is standing."""

from games import LOSS, Game, Grid, bits


class Kayles(Game):
    """Take turns to knock down one pin, or two that stand side by side.

    Whoever knocks down the last pin wins.
    """

    notation = "A position is the row, with I for a pin: II.II X. A move is its pins: a1 or a1+b1."
    impartial = True  # both players have the same moves

    def __init__(self, pins=9):
        self.row = Grid(rows=1, cols=pins, layers=1)

    def start(self):
        return self.row.full

    def moves(self, state):
        for pin in bits(state):
            yield state - pin
            if state & (pin << 1):
                yield state - pin - (pin << 1)

    def ending(self, state):
        return LOSS if state == 0 else None

    def format(self, state):
        return self.row.write(I=state)

    def parse(self, text):
        return self.row.read(text, marks="I")[0]

    def move_name(self, state, child):
        return "+".join(self.row.name(pin) for pin in bits(state - child))

    def tier(self, state):
        return self.row.cells - state.bit_count()

    def symmetries(self, state):
        yield from self.row.images(state)
