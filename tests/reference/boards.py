"""Boards as strings, `X.O/.X./...`. A cell is its index in the string."""

from string import ascii_lowercase

from tests.reference.naive import Rules

COMPASS = {"N": (-1, 0), "E": (0, 1), "S": (1, 0), "W": (0, -1)}
CORNERS = {"NE": (-1, 1), "SE": (1, 1), "SW": (1, -1), "NW": (-1, -1)}


def put(board, cells, mark):
    for cell in cells:
        board = board[:cell] + mark + board[cell + 1 :]
    return board


def other(mark):
    return "O" if mark == "X" else "X"


class BoardRules(Rules):
    def __init__(self, rows, cols, blocked="", compass=COMPASS):
        self.start = "/".join(["." * cols] * rows)
        self.at = {(r, c): r * (cols + 1) + c for r in range(rows) for c in range(cols)}
        self.name = {cell: ascii_lowercase[c] + str(r + 1) for (r, c), cell in self.at.items()}
        self.blocked = [cell for cell, name in self.name.items() if name in blocked.split("+")]
        self.start = put(self.start, self.blocked, "#")
        self.rows = [[self.at[r, c] for c in range(cols)] for r in range(rows)]
        self.cols = [[self.at[r, c] for r in range(rows)] for c in range(cols)]
        self.beside = {
            cell: {
                way: self.at[r + down, c + across]
                for way, (down, across) in compass.items()
                if (r + down, c + across) in self.at
            }
            for (r, c), cell in self.at.items()
        }

    def all_lines(self, length):
        runs = [
            [self.at.get((r + i * down, c + i * across)) for i in range(length)]
            for r, c in self.at
            for down, across in [(0, 1), (1, 0), (1, 1), (1, -1)]
        ]
        return [run for run in runs if None not in run]

    def empty(self, board):
        return [cell for cell in self.name if board[cell] == "."]

    def turn_by_count(self, board):
        return "O" if sum(map(str.isalpha, board)) % 2 else "X"


def lines_of(board, lines, mark):
    return [
        line for line in lines if board[line[0]] == mark and all(board[i] == mark for i in line)
    ]
