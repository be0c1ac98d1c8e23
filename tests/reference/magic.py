"""Rubik's Magic. A capital is a tile face up."""

from tests.reference.boards import COMPASS, CORNERS, BoardRules, lines_of, other, put


class RubiksMagic(BoardRules):
    mover = BoardRules.turn_by_count

    def __init__(
        self, rows, cols, line, locked_only, blocked="", optional_flip=False, diagonal_flips=False
    ):
        super().__init__(rows, cols, blocked, COMPASS | CORNERS if diagonal_flips else COMPASS)
        self.lines = self.all_lines(line)
        self.locked_only = locked_only
        self.optional_flip = optional_flip

    def has_line(self, board, owner, must_be_locked):
        lines = lines_of(board, self.lines, owner) + lines_of(board, self.lines, owner.lower())
        return any(not must_be_locked or self.is_locked(board, line) for line in lines)

    def is_locked(self, board, line):
        return all(board[i] != "." for cell in line for i in self.beside[cell].values())

    def ending(self, board):
        mark = self.mover(board)
        if self.has_line(board, mark, must_be_locked=self.locked_only):
            return "win"
        if self.has_line(board, other(mark), must_be_locked=True):
            return "loss"
        return None if "." in board else "draw"

    def moves(self, board):
        mark = self.mover(board)
        flips = {
            self.name[tile] + way: put(put(board, [tile], "."), [cell], board[tile].swapcase())
            for tile in self.name
            if board[tile].upper() == other(mark)
            for way, cell in self.beside[tile].items()
            if board[cell] == "."
        }
        if self.optional_flip or not flips:
            flips[""] = board
        return {
            flip + self.name[cell] + face: put(flipped, [cell], tile)
            for flip, flipped in flips.items()
            for cell in self.empty(flipped)
            for face, tile in [("U", mark), ("D", mark.lower())]
        }
