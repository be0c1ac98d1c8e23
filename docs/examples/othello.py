from games import Fields, Game, Grid, Points, UsageError, bits


class Othello(Game):
    """Place a disc so that a straight run of the opponent's lies between it and one of yours.
    Every such run turns over. If you cannot, you pass. X is Black, and goes first.

    Once neither player can move, the one with more discs wins, and gets the empty cells too."""

    scored = True
    notation = (
        "A position is the cells along the rows from a1, top left, then a space and the player to "
        "move. Anything after a semicolon is ignored. A move is a cell, or pass."
    )

    def __init__(self, size: int = 8):
        if size not in (2, 4, 6, 8):
            raise UsageError(f"size must be 2, 4, 6 or 8, not {size}.")
        self.size, self.grid = size, Grid(size, size)
        full = self.grid.full
        self.fields = Fields(mine=full, theirs=full, turn=1)  # `mine` are the mover's discs
        # Each direction has a step in bits, and the cells in which a run can lie. Leaving out the
        # first and last columns stops a run from wrapping round to another row.
        inner = sum(self.grid.bit(row, col) for row in range(size) for col in range(1, size - 1))
        self.directions = (1, inner), (size - 1, inner), (size, full), (size + 1, inner)

    def start(self):
        bit, low, high = self.grid.bit, self.size // 2 - 1, self.size // 2
        return self.fields.pack(bit(low, high) | bit(high, low), bit(low, low) | bit(high, high), 0)

    def runs(self, ends, discs, step):
        """Returns the unbroken runs of discs that lead up from any of the ends, and down."""
        up, down = ends << step & discs, ends >> step & discs
        for _ in range(self.size - 3):
            up |= up << step & discs
            down |= down >> step & discs
        return up, down

    def open_cells(self, mine, theirs):
        """Returns the empty cells at the far end of a run that begins beside one of my discs."""
        empty, cells = self.grid.full ^ (mine | theirs), 0
        for step, room in self.directions:
            up, down = self.runs(mine, theirs & room, step)
            cells |= up << step & empty | down >> step & empty
        return cells

    def flips(self, mine, theirs, cell):
        """Returns the runs that begin beside the cell and end at one of my discs."""
        flipped = 0
        for step, room in self.directions:
            up, down = self.runs(cell, theirs & room, step)
            flipped |= up if up << step & mine else 0
            flipped |= down if down >> step & mine else 0
        return flipped

    def moves(self, state):
        mine, theirs, turn = self.fields.unpack(state)
        cells = self.open_cells(mine, theirs)
        if not cells:
            yield self.fields.pack(theirs, mine, turn ^ 1)
        for cell in bits(cells):
            flipped = self.flips(mine, theirs, cell)
            yield self.fields.pack(theirs ^ flipped, mine | flipped | cell, turn ^ 1)

    def ending(self, state):
        mine, theirs, _ = self.fields.unpack(state)
        if self.open_cells(mine, theirs) or self.open_cells(theirs, mine):
            return None
        lead, empty = mine.bit_count() - theirs.bit_count(), self.grid.cells - self.tier(state)
        return Points(lead + empty if lead > 0 else lead - empty if lead < 0 else 0)

    def discs(self, state):
        mine, theirs, _ = self.fields.unpack(state)
        return mine | theirs

    def tier(self, state):
        return self.discs(state).bit_count()

    def symmetries(self, state):
        yield from self.grid.images(state)

    def mover(self, state):
        return "XO"[self.fields.unpack(state).turn]

    def format(self, state):
        mine, theirs, turn = self.fields.unpack(state)
        board = self.grid.write(X=theirs, O=mine) if turn else self.grid.write(X=mine, O=theirs)
        return f"{board} {self.mover(state)}"

    def parse(self, text):
        text = text.partition(";")[0].strip().upper()
        black, white = self.grid.read(text[:-2] if text.endswith((" X", " O")) else text)
        if text.endswith(" O"):
            return self.fields.pack(white, black, 1)
        return self.fields.pack(black, white, 0)

    def move_name(self, state, child):
        cell = self.discs(child) ^ self.discs(state)
        return self.grid.name(cell) if cell else "pass"
