"""Games as users might write them, with traits that no built-in game has."""

from games import DRAW, LOSS, WIN, Game, Grid, bits
from games.tictactoe import TicTacToe

LINES = (7, 56, 448, 73, 146, 292, 273, 84)


class Interleaved(Game):
    """Tic-tac-toe with two bits a cell, and with no symmetries, tiers or mover."""

    def start(self):
        return 0

    def _cells(self, state, mark):
        return sum(1 << cell for cell in range(9) if state >> 2 * cell & 3 == mark)

    def moves(self, state):
        for cell in range(9):
            if not state >> 2 * cell & 3:
                yield state | 1 + state.bit_count() % 2 << 2 * cell

    def ending(self, state):
        last = self._cells(state, 2 - state.bit_count() % 2)
        if any(last & line == line for line in LINES):
            return LOSS
        return DRAW if state.bit_count() == 9 else None

    def format(self, state):
        cells = "".join(".XO"[state >> 2 * cell & 3] for cell in range(9))
        return f"{cells[:3]}/{cells[3:6]}/{cells[6:]}"

    def parse(self, text):
        return sum(".XO".index(mark) << 2 * n for n, mark in enumerate(text.replace("/", "")))


class WriteOnly(Interleaved):
    parse = Game.parse


class Cornered(TicTacToe):
    """With `corner`, a full board goes to whoever holds a1, which leaves one reflection."""

    def __init__(self, corner=False):
        super().__init__()
        self.corner = corner

    def ending(self, state):
        ending = TicTacToe.ending(self, state)
        if self.corner and ending == DRAW:
            return LOSS if state & 1 else WIN
        return ending

    def symmetries(self, state):
        for turn in range(8):
            if not self.corner or self.grid.turn(1, turn) == 1:
                yield self.grid.turn(state, turn)


class Pins(Game):
    """Knock down one pin. The notation ignores the option, but the mirror drops higher pins."""

    def __init__(self, pins=3):
        self.row = Grid(1, pins, layers=1)

    def start(self):
        return self.row.full

    def moves(self, state):
        for pin in bits(state):
            yield state - pin

    def ending(self, state):
        return None if state else LOSS

    def symmetries(self, state):
        yield self.row.turn(state, 1)

    def format(self, state):
        return f"p{state:b}"

    def parse(self, text):
        return int(text[1:], 2)


class Countdown(Game):
    """Take 1 to `most` from the pile. It has no notation and no tiers."""

    def __init__(self, pile=30, most=2):
        if most > 4:
            raise ValueError("most must be small")
        self.pile, self.most = pile, most

    def start(self):
        return self.pile

    def moves(self, state):
        for taken in range(1, min(self.most, state) + 1):
            yield state - taken

    def ending(self, state):
        return None if state else LOSS


class Rings(Game):
    """Play loops among 0 to 3, where it can end level at 4; 5 and 6 loop with no way out.

    7 and 8 loop too, but no game reaches them.
    """

    def __init__(self):
        self.leads_to = ((1, 1), (2, 2), (3, 5), (0, 4), (4, 4), (6, 6), (5, 5), (8, 8), (7, 7))

    def start(self):
        return 0

    def moves(self, state):
        yield self.leads_to[state][0]
        yield self.leads_to[state][1]

    def ending(self, state):
        return DRAW if state == 4 else None
