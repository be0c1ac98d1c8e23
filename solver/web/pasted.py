"""Tells a pasted position from a pasted record of moves, by which of them can be read."""

from games.kit.errors import PositionError, UsageError, quoted
from games.kit.game import Game
from games.text.position import follow_moves, start_position
from games.text.reading import read_position


def position_or_record(game: Game, text: str) -> tuple[str, str]:
    """The text as a position or as moves from the start, with the other left empty."""
    played, refusal = [], None
    try:
        for step in follow_moves(game, start_position(game), text):
            played.append(step)
    except UsageError as error:
        refusal = error
    is_record = bool(played) and refusal is None
    try:
        position = read_position(game, text)
    except PositionError as error:
        if is_record:
            return "", text
        if refusal is None:
            raise
        both = f"As a position: {error}\nAs a record: {refusal}"
        raise (refusal if len(played) > 1 else PositionError(both)) from None
    if is_record and played[-1][1].state == position.state:  # as Connect Four's digits are
        return "", text
    if is_record:
        numbered = " ".join(["1.", *(name for name, _ in played)])
        raise PositionError(
            f"{quoted(text)} may be a position or a record. For the position, write "
            f"{quoted(f'{text.strip()} {position.to_move}')}. For the moves, write "
            f"{quoted(numbered)}."
        )
    return text, ""
