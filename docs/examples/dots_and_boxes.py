from games import Game, Points, Step, bits


class DotsAndBoxes(Game):
    """Draw an edge between two dots. Completing a box scores a point, and you must move again."""

    scored = True

    def __init__(self, rows: int = 2, cols: int = 2):
        # An edge is known by its midpoint, on a grid where the dots are at even places.
        places = [(y, x) for y in range(2 * rows + 1) for x in range(2 * cols + 1)]
        edge = {at: 1 << n for n, at in enumerate((y, x) for y, x in places if (y + x) % 2)}
        self.all_edges = sum(edge.values())
        self.boxes = [
            edge[y - 1, x] | edge[y + 1, x] | edge[y, x - 1] | edge[y, x + 1]
            for y, x in places
            if y % 2 and x % 2
        ]

    def start(self):
        return 0  # a bit for each edge that is drawn

    def moves(self, state):
        for edge in bits(self.all_edges & ~state):
            completed = sum(box & ~state == edge for box in self.boxes)
            yield Step(state | edge, again=completed > 0, points=completed)

    def ending(self, state):
        return Points(0) if state == self.all_edges else None

    def tier(self, state):
        return state.bit_count()

    def move_name(self, state, child):
        return str((child ^ state).bit_length())  # edges are numbered from 1, in reading order
