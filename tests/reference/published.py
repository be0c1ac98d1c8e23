"""Connect Four and Quixo."""

from itertools import pairwise

from tests.reference.boards import BoardRules, lines_of, other, put
from tests.reference.pencil import TicTacToe


class ConnectFour(TicTacToe):
    def moves(self, board):
        return {
            str(number): put(board, room[-1:], self.mover(board))
            for number, column in enumerate(self.cols, 1)
            if (room := [cell for cell in column if board[cell] == "."])
        }


class Quixo(BoardRules):
    def __init__(self, side):
        super().__init__(side, side)
        self.start += " X"
        self.lines = self.all_lines(side)
        self.border = {*self.rows[0], *self.rows[-1], *self.cols[0], *self.cols[-1]}

    def mover(self, position):
        return position[-1]

    def ending(self, position):
        board, mark = position.split()
        if lines_of(board, self.lines, mark):
            return "win"
        return "loss" if lines_of(board, self.lines, other(mark)) else None

    def moves(self, position):
        board, mark = position.split()
        moves = {}
        for straight in self.rows + self.cols:
            for cells in straight, straight[::-1]:
                for distance, taken in enumerate(cells):
                    if distance and taken in self.border and board[taken] in (".", mark):
                        pushed = put(board, cells[:1], mark)
                        for source, target in pairwise(cells[: distance + 1]):
                            pushed = put(pushed, [target], board[source])
                        name = f"{self.name[taken]}-{self.name[cells[0]]}"
                        moves[name] = f"{pushed} {other(mark)}"
        return moves
