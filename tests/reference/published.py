"""Connect Four, Quixo and Othello."""

from functools import cache
from itertools import pairwise

from tests.reference.boards import COMPASS, CORNERS, BoardRules, lines_of, other, put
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


class Othello(BoardRules):
    """It is played for points, so it has a `score` and a `margin` in place of an ending."""

    def __init__(self, size, winner_gets_empties=True):
        super().__init__(size, size, compass=COMPASS | CORNERS)
        low, high = size // 2 - 1, size // 2
        board = put(self.start, [self.at[low, low], self.at[high, high]], "O")
        self.start = put(board, [self.at[low, high], self.at[high, low]], "X") + " X"
        self.winner_gets_empties = winner_gets_empties
        self.margin = cache(self._margin)

    def placings(self, board, mark):
        placings = {}
        for cell in self.empty(board):
            flipped = []
            for way, end in self.beside[cell].items():
                run = []
                while board[end] == other(mark) and way in self.beside[end]:
                    run.append(end)
                    end = self.beside[end][way]
                if board[end] == mark:
                    flipped += run
            if flipped:
                placings[self.name[cell]] = f"{put(board, [cell, *flipped], mark)} {other(mark)}"
        return placings

    def moves(self, position):
        """There are none once the game is over."""
        board, mark = position.split()
        if placings := self.placings(board, mark):
            return placings
        return {"pass": f"{board} {other(mark)}"} if self.placings(board, other(mark)) else {}

    def score(self, position):
        board, mark = position.split()
        mine, theirs = board.count(mark), board.count(other(mark))
        bonus = board.count(".") if self.winner_gets_empties else 0
        return mine - theirs + bonus * ((mine > theirs) - (mine < theirs))

    def _margin(self, position):
        children = self.moves(position).values()
        return max(-self.margin(child) for child in children) if children else self.score(position)
