"""A strategy's first plies, as a tree that is small enough to draw."""

from games.kit.appearance import board_in
from games.kit.game import Game
from games.kit.scoring import result
from games.text.position import LegalMove, after, legal_moves, start_position, write_position
from solver.analysis.strategy.move_tree import Branch, MoveTree
from solver.analysis.strategy.turns import OPPONENT
from solver.loading.user_files import users_code
from solver.rows import Ints

_MOST_LEAVES = 20
_MOST_CELLS_ACROSS = 120
_MOST_FIRST_REPLIES = 40
_MOST_PLIES = 9


class _Chooser:
    def __init__(self, game: Game, side: str, rows: Ints) -> None:
        self.game, self.side, self._unread = game, side, iter(rows)
        self._children: dict[int, int] = {}  # by key

    def moves(self, branch: Branch) -> list[LegalMove]:
        """The strategy's move, or one of the opponent's for each class that they lead to."""
        game, position = self.game, branch.position
        by_class: dict[int, LegalMove] = {}
        for move in legal_moves(game, position.state):
            key = game.canonical(move.state)
            by_class.setdefault(key if move.again else ~key, move)
        if position.to_move != self.side or not by_class:
            return list(by_class.values())
        # The first plies are in the first rows, so the rest are never read.
        while (key := game.canonical(position.state)) not in self._children:
            state, child = next(self._unread).tolist()
            self._children[game.canonical(state)] = child
        child = self._children[key]
        return [by_class[game.canonical(child) if child >= 0 else ~game.canonical(~child)]]


@users_code()
def opening_tree(game: Game, side: str, rows: Ints, title: str) -> MoveTree:
    chooser, start = _Chooser(game, side, rows), start_position(game)
    root = Branch(start, write_position(game, start))
    level, leaves, seen = [root], 1, {(game.canonical(start.state), start.to_move)}
    most_leaves = min(_MOST_LEAVES, _MOST_CELLS_ACROSS // max(1, board_in(root.text).cols))
    for _ in range(_MOST_PLIES):
        offers = [chooser.moves(branch) for branch in level]
        wider = leaves + sum(len(moves) - 1 for moves in offers if moves)
        if wider > max(leaves, most_leaves) and leaves > 1:
            break
        leaves, parents, level = wider, level, []
        for branch, moves in zip(parents, offers, strict=True):
            branch.left_out = max(0, len(moves) - _MOST_FIRST_REPLIES)
            for move in moves[:_MOST_FIRST_REPLIES]:
                reached = after(game, branch.position, move)
                child = Branch(reached, write_position(game, reached), move.name)
                branch.children.append(child)
                known = game.canonical(reached.state), reached.to_move
                if ending := result(game, reached.state):
                    winner = reached.to_move if str(ending) == "win" else OPPONENT[reached.to_move]
                    child.note = "draw" if str(ending) == "draw" else f"{winner} wins"
                elif known in seen and reached.to_move != side:
                    child.note = "as before"
                else:
                    seen.add(known)
                    level.append(child)
    for branch in level:
        branch.note = "\u2026"
    return MoveTree(title, side, root)
