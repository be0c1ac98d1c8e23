from games import Game, Grid, Points, Step, bits


class DotsAndBoxes(Game):
    """Draw an edge between two dots. Completing a box scores a point, and you must move again."""

    title = "Dots and Boxes"
    scored = True

    def __init__(self, rows=2, cols=2):
        # The grid has a cell for each dot, edge and box. A state is the edges that are drawn.
        self.grid = grid = Grid(2 * rows + 1, 2 * cols + 1, layers=1)
        centres = [grid.bit(2 * r + 1, 2 * c + 1) for r in range(rows) for c in range(cols)]
        self.boxes, self.edges = [grid.beside(c) for c in centres], grid.beside(sum(centres))
        self.dots = grid.full - self.edges - sum(centres)
        self.across = sum(map(sum, grid.straights()[: grid.rows : 2]))  # the rows that have dots

    def start(self):
        return 0

    def moves(self, state):
        for edge in bits(self.edges & ~state):
            completed = sum(box & ~state == edge for box in self.boxes)
            yield Step(state | edge, again=completed > 0, points=completed)

    def ending(self, state):
        return Points(0) if state == self.edges else None

    def tier(self, state):
        return state.bit_count()

    def symmetries(self, state):
        yield from self.grid.images(state)

    def format(self, state):
        across = state & self.across
        return self.grid.write(**{"+": self.dots, "-": across, "|": state - across})

    def parse(self, text):
        return self.grid.read(text.replace("|", "-"), marks="-+")[0]  # it would skip a bar

    def move_name(self, state, child):
        return self.grid.name(child - state)
