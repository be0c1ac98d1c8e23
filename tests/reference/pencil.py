"""The pencil games."""

from fractions import Fraction
from itertools import combinations

from tests.reference.boards import BoardRules, lines_of, other, put
from tests.reference.naive import Rules


class TicTacToe(BoardRules):
    mover = BoardRules.turn_by_count

    def __init__(self, rows, cols, line, blocked=""):
        super().__init__(rows, cols, blocked)
        self.lines = self.all_lines(line)

    def ending(self, board):
        if lines_of(board, self.lines, other(self.mover(board))):
            return "loss"
        return None if "." in board else "draw"

    def moves(self, board):
        return {self.name[i]: put(board, [i], self.mover(board)) for i in self.empty(board)}


class Wildox(TicTacToe):
    def ending(self, board):
        if lines_of(board, self.lines, "X") or lines_of(board, self.lines, "O"):
            return "loss"
        return None if "." in board else "draw"

    def marking(self, board, mark):
        return {self.name[i] + mark: put(board, [i], mark) for i in self.empty(board)}

    def moves(self, board):
        return self.marking(board, "X") | self.marking(board, "O")


class Diox(Wildox):
    def throws(self, board):
        return [(Fraction(1, 6), self.marking(board, "XO"[die % 2])) for die in range(1, 7)]


class Blox(BoardRules):
    mover = BoardRules.turn_by_count

    def ending(self, board):
        return None if self.moves(board) else "loss"

    def moves(self, board):
        mark = self.mover(board)
        return {
            self.name[cell]: put(board, [cell], mark)
            for cell in self.empty(board)
            if all(board[i] != mark for i in self.beside[cell].values())
        }


class Quox(BoardRules):
    def ending(self, board):
        return None if "." in board else "loss"

    def moves(self, board):
        return {
            "+".join(self.name[i] for i in cells): put(board, cells, "X")
            for straight in self.rows + self.cols
            for count in range(1, len(straight) + 1)
            for cells in combinations(straight, count)
            if all(board[i] == "." for i in cells)
        }


class Tactox(BoardRules):
    def ending(self, board):
        return None if "." in board else "win"

    def moves(self, board):
        moves = {}
        for straight in self.rows + self.cols:
            for first, stop in combinations(range(len(straight) + 1), 2):
                run = straight[first:stop]
                if all(board[i] == "." for i in run):
                    ends = run if len(run) == 1 else [run[0], run[-1]]
                    moves["-".join(self.name[i] for i in ends)] = put(board, run, "X")
        return moves


class Oddswins(Rules):
    def __init__(self, cells):
        self.start = "." * cells + " X"

    def mover(self, position):
        return position[-1]

    def ending(self, position):
        strip, mark = position.split()
        if "." in strip:
            return None
        return "win" if strip.count(mark) % 2 else "loss"

    def moves(self, position):
        strip, mark = position.split()
        empty = [i for i, cell in enumerate(strip) if cell == "."]
        nearest = empty if mark == "X" else empty[::-1]
        return {
            str(count): f"{put(strip, nearest[:count], mark)} {other(mark)}"
            for count in (1, 2, 3)
            if count <= len(empty)
        }


class WinnersOrLosers(Rules):
    def __init__(self, cells, mode):
        self.start = "." * cells + ("" if mode == "choose" else f" {mode}")

    def ending(self, position):
        if "." in position:
            return None
        return "loss" if position.endswith("winners") else "win"

    def moves(self, position):
        if " " not in position:
            return {mode: f"{position} {mode}" for mode in ("winners", "losers")}
        return {
            str(count): position.replace(".", "X", count)
            for count in (1, 2, 3)
            if count <= position.count(".")
        }
