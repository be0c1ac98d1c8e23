"""Cram, as a filling game: the class needs only a grid, and the cells that each move fills."""

from itertools import pairwise

from games import FillingGame, Grid


class Cram(FillingGame):
    """Take turns to put a domino on two empty cells that share an edge.

    A player who cannot move loses.
    """

    def __init__(self, rows=4, cols=4):
        self.grid = Grid(rows, cols, layers=1)
        self.masks = [a | b for cells in self.grid.straights() for a, b in pairwise(cells)]
