"""Each opening move's value in each game, and where on the board it is played."""

from games.kit.appearance import Turn, appearance_of, board_in
from games.kit.errors import BOARD_SIDE
from games.kit.game import overrides
from solver.analysis.compare.result import Opening, OpeningBoard
from solver.analysis.query import ask
from solver.results import outcome_fields
from solver.tables.stored import StoredTable


def opening_board(table: StoredTable) -> OpeningBoard:
    start = ask(table)
    board = board_in(start.position)
    moves: list[Opening] = []
    at: dict[int, Opening] = {}
    labelled, is_partial = {}, False
    # Otherwise moves are numbered, and a variant with other moves has other numbers.
    has_names = overrides(table.game, "move_name") or overrides(table.game, "named_moves")
    for move in sorted(start.moves, key=lambda move: not move.best):
        moves.append(Opening(start.game, move.move, best=move.best, **outcome_fields(move)))
        labelled[move.move if has_names else f"to {move.position!r}"] = moves[-1]
        turn = Turn(move.move, start.to_move, board, board_in(move.position))
        if len(cells := appearance_of(table.game).gesture(turn).last_cells()) == 1:
            at.setdefault(cells[0], moves[-1])
        is_partial |= len(cells) > 1
    if not at:
        return OpeningBoard(start.game, [], moves, labelled, is_partial=False)
    shown = board.cols if board.cols <= BOARD_SIDE // 2 else max(c % board.cols for c in at) + 2
    rows = [
        [at.get(cell, board.cells[cell]) for cell in range(first, first + min(shown, board.cols))]
        for first in range(0, len(board.cells), board.cols)
    ]
    return OpeningBoard(start.game, rows, moves, labelled, is_partial)
