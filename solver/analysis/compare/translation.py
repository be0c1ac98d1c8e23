"""Two games share a position if they write it alike, and do not disagree on who moves."""

import contextlib

from games.kit.errors import PositionError
from games.kit.game import Game
from games.kit.grid import blocked_cells
from games.kit.notation import ShapeError, split_mover
from games.text.position import Position, position_of, write_position
from games.text.reading import read_position
from solver.loading.user_files import users_code
from solver.oracle import Address, address_of


@users_code()
def boards_differ(one: Game, other: Game) -> bool:
    """True only if one game's board does not even have the other's shape."""
    blocked = blocked_cells(one), blocked_cells(other)
    if None not in blocked and blocked[0] != blocked[1]:
        return True
    for writer, reader in (one, other), (other, one):
        try:
            read_position(reader, writer.format(writer.start()))
        except PositionError as error:
            if isinstance(error, ShapeError):
                return True
    return False


def translate(source: Game, state: int, target: Game) -> dict[int, Address]:
    """The states of the target that are the same position, and where their rows would be.

    There are two if only the target's states tell who moves.
    """
    board = split_mover(source.format(state))[0]
    found = {}
    for mover in position_of(source, state, otherwise="").to_move or "XO":
        with contextlib.suppress(PositionError):
            theirs = read_position(target, f"{board} {mover}").state
            # A parser is lenient: Quox reads an O as an X, and a board reads a strip.
            if split_mover(target.format(theirs))[0] == board:
                found[theirs] = address_of(target, theirs)
    return found


def write_for_both(one: Game, state: int, other: Game, other_state: int, otherwise: str) -> str:
    """Text that both games read. `otherwise` moves if neither state tells."""
    mover = position_of(one, state, position_of(other, other_state, otherwise).to_move).to_move
    texts = (write_position(g, Position(s, mover)) for g, s in [(one, state), (other, other_state)])
    return max(texts, key=len)
