"""Tic-tac-toe. A state is two bitboards: X's marks, and above them O's."""

from games import DRAW, LOSS, Game, Grid, bits


class TicTacToe(Game):
    """Take turns to mark an empty cell, X first. Three in a row wins."""

    def __init__(self, rows=3, cols=3):
        self.grid = Grid(rows, cols)
        self.lines = self.grid.lines(3)

    def start(self):
        return 0

    def marks(self, state):
        return state & self.grid.full, state >> self.grid.cells

    def moves(self, state):
        crosses, noughts = self.marks(state)
        shift = self.grid.cells if state.bit_count() % 2 else 0
        for cell in bits(self.grid.full & ~(crosses | noughts)):
            yield state | cell << shift

    def ending(self, state):
        crosses, noughts = self.marks(state)
        if self.lines.within(crosses) or self.lines.within(noughts):
            return LOSS  # the opponent has just made a line
        return DRAW if crosses | noughts == self.grid.full else None

    # The rest is optional.

    def tier(self, state):
        return state.bit_count()

    def symmetries(self, state):
        yield from self.grid.images(state)

    def mover(self, state):
        return "XO"[state.bit_count() % 2]

    def format(self, state):
        crosses, noughts = self.marks(state)
        return self.grid.write(X=crosses, O=noughts)

    def parse(self, text):
        crosses, noughts = self.grid.read(text)
        return crosses | noughts << self.grid.cells

    def move_name(self, state, child):
        return self.grid.name(sum(self.marks(state ^ child)))
