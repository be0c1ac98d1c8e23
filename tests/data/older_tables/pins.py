from games import LOSS, Game, Grid, bits


class Pins(Game):
    """Knock down one pin, or two that stand side by side. Whoever fells the last one wins."""

    def __init__(self, pins=6):
        self.row = Grid(1, pins, layers=1)

    def start(self):
        return self.row.full

    def moves(self, state):
        for pin in bits(state):
            yield state - pin
            if state & pin << 1:
                yield state - 3 * pin

    def ending(self, state):
        return None if state else LOSS

    def tier(self, state):
        return self.row.cells - state.bit_count()

    def symmetries(self, state):
        yield from self.row.images(state)
