r"""Pong Hau K'i: a game with loops, and so with no tiers.

    a       b
    | \   / |
    |   c   |
    | /   \ |
    d ----- e

A state is `turn << 10 | noughts << 5 | crosses`, with one bit a point, and turn 1 if O moves.
"""

from games import LOSS, Game, Grid, PositionError, bits

A, B, C, D, E = 1, 2, 4, 8, 16
EDGES = (A | C, A | D, B | C, B | E, C | D, C | E, D | E)
POINTS = A | B | C | D | E
O_MOVES = 1 << 10
STRIP = Grid(1, 5)


class PongHauKi(Game):
    """Each player has two stones on five points, a to e. Every point is joined to c; d is also
    joined to a and e, and e to b. X starts on a and b, and O on d and e.

    Take turns to slide one of your stones along a line to the empty point. A player who cannot
    move loses. Endless play is a draw.
    """

    title = "Pong Hau K'i"
    notation = (
        "A position is the points a to e, then the player to move: XX.OO X. "
        "A move is the point that the stone leaves."
    )

    def start(self):
        return (D | E) << 5 | A | B

    def empty(self, state):
        return POINTS & ~(state | state >> 5)

    def movable(self, state):
        """The mover's stones that are joined to the empty point."""
        joined = 0
        for edge in EDGES:
            if edge & self.empty(state):
                joined |= edge
        return joined & (state >> 5 if state & O_MOVES else state)

    def moves(self, state):
        shift = 5 if state & O_MOVES else 0
        for stone in bits(self.movable(state)):
            yield state ^ (stone | self.empty(state)) << shift ^ O_MOVES

    def ending(self, state):
        return None if self.movable(state) else LOSS

    def format(self, state):
        board = STRIP.write(X=state & POINTS, O=state >> 5 & POINTS)
        return board + (" O" if state & O_MOVES else " X")

    def parse(self, text):
        board, _, mover = text.partition(" ")
        crosses, noughts = STRIP.read(board)
        if crosses.bit_count() != 2 or noughts.bit_count() != 2:
            raise PositionError("Each player has two stones.")
        return (O_MOVES if mover.strip().upper() == "O" else 0) | noughts << 5 | crosses

    def move_name(self, state, child):
        return "abcde"[self.empty(child).bit_length() - 1]
