"""The one reader of positions: the game's own notation first, then the other forms."""

from games.kit.errors import PositionError, SolvoxError, quoted
from games.kit.game import Game, overrides
from games.kit.limits import STATE_BITS, TEXT_LENGTH
from games.kit.notation import EMPTY, MarkError, ShapeError, split_mover, tidy
from games.text.pasted import rewritings, without_remarks
from games.text.position import Notice, Position, position_of, told_mover, write_position


def read_position(
    game: Game, text: str, notice: Notice | None = None, *, to_move: str = ""
) -> Position:
    """The position that some text stands for. Only a table can tell whether play reaches it.

    `to_move` is the mover where that is given apart from the text. The two must agree.
    """
    if not isinstance(text, str):
        advice = " solver.query takes a board of numbers as cells=." * hasattr(text, "__len__")
        raise PositionError(f"A position is text, not {type(text).__name__}.{advice}")
    if len(text) > TEXT_LENGTH:
        raise PositionError(
            f"The position is {len(text):,} characters long, and the limit is {TEXT_LENGTH:,}."
        )
    to_move = tidy(to_move)
    text, position, names_mover = _read_any_form(game, text)
    has_zero_for_o = notice is not None and (to_move == "0" or _zero_is_o(game, text, position))
    if to_move:
        position = _with_mover(game, text, position, names_mover, to_move)
    if notice and has_zero_for_o:
        notice(
            f"0 was read as the letter O, so {quoted(text)} is the position "
            f"{quoted(write_position(game, position))}. For an empty cell, write a dot."
        )
    return position


def _read_any_form(game: Game, given: str) -> tuple[str, Position, bool]:
    """As `_read`, after the text that was read. The game's own notation always comes first."""
    try:
        return tidy(given), *_read(game, tidy(given))
    except PositionError as error:
        refusal = error
    board, mover = without_remarks(given)
    texts = [*[tidy(board)] * (board != given), *rewritings(game, board)]
    readings: dict[Position, tuple[str, Position, bool]] = {}
    for text in texts:
        try:
            position, names_mover = _read(game, text)
            if mover:
                position = _with_mover(game, text, position, names_mover, mover, quoted(given))
            readings[position] = text, position, names_mover or bool(mover)
        except PositionError as error:
            if isinstance(refusal, MarkError) or not isinstance(error, MarkError):
                refusal = error  # unless the game's own reader got further
    if len(readings) > 1:
        both = " or ".join(quoted(write_position(game, each), 200) for each in readings)
        raise PositionError(f"{quoted(given)} may be {both}. Write the one that you mean.")
    if not readings:
        raise refusal
    return readings.popitem()[1]


def _read(game: Game, text: str) -> tuple[Position, bool]:
    """The position, and whether the text's last word was taken for the mover."""
    board, stated = split_mover(text)
    if stated is None:
        return position_of(game, _parse(game, text)), False
    whole, state = _try_parse(game, text), _try_parse(game, board)
    if isinstance(whole, int) and (
        isinstance(state, PositionError) or _owns_last_word(game, text, whole, state)
    ):
        return position_of(game, whole), False
    if isinstance(state, PositionError):
        is_clearer = isinstance(state, ShapeError) and type(whole) is not ShapeError
        raise whole if isinstance(whole, PositionError) and is_clearer else state
    position = position_of(game, state, stated)
    if position.to_move != stated:
        raise PositionError(f"On this board it is {position.to_move}'s turn, not {stated}'s.")
    return position, True


def _owns_last_word(game: Game, text: str, whole: int, without: int) -> bool:
    """Whether a last X, O or 0 is part of the game's own notation, which reads with it or without.

    Each state is written back, to see which of them accounts for what was typed.
    """
    board, stated = split_mover(text)
    written = game.format(whole)
    if told_mover(game, whole) == split_mover(written)[1] == stated:
        return True
    for likeness in _words, _marks:
        if likeness(written) == likeness(text):
            return True
        if likeness(game.format(without)) == likeness(board):
            return False
    if whole != without and text[-1] != "0":
        raise PositionError(
            f"The last {text[-1]} of {quoted(text)} may be a mark or the player to move. Write "
            f"{quoted(write_position(game, position_of(game, whole)))} or "
            f"{quoted(write_position(game, position_of(game, without, stated or 'X')))}."
        )
    return text[-1] == "0"


def _words(text: str) -> list[str]:
    return text.upper().split()


def _marks(text: str) -> list[str]:
    """The letters and digits in any order, as a parser may sort heaps or ignore spacing."""
    return sorted(filter(str.isalnum, text.upper().replace("0", "O")))


def _with_mover(
    game: Game, text: str, read: Position, names_mover: bool, word: str, source: str = "to_move"
) -> Position:
    mover = {"X": "X", "O": "O", "0": "O"}.get(word.upper())
    if mover is None:
        raise PositionError(f"The player to move is X or O, not {quoted(word)}.")
    if mover == read.to_move:
        return read
    if not names_mover:
        if not told_mover(game, read.state):
            return Position(read.state, mover)
        # The parser may only have assumed its mover, as Quixo's does for a bare board.
        board, written_mover = split_mover(game.format(read.state))
        is_stated = written_mover and _marks(text) == _marks(game.format(read.state))
        other = _try_parse(game, f"{text} {mover}")
        if (
            not is_stated
            and isinstance(other, int)
            and (told_mover(game, other), split_mover(game.format(other))[0]) == (mover, board)
        ):
            return Position(other, mover)
    raise PositionError(
        f"In {quoted(text)} it is {read.to_move}'s turn, but {source} says {mover}."
    )


def _zero_is_o(game: Game, text: str, position: Position) -> bool:
    """Tried on the first and last zeros, since a game's own parser may do the reading."""
    if "0" not in text or text.count("0") <= write_position(game, position).count("0"):
        return False

    def reads_alike(index: int, mark: str) -> bool:
        try:
            return _read(game, text[:index] + mark + text[index + 1 :])[0] == position
        except PositionError:
            return False

    zeros = {text.index("0"), text.rindex("0")}
    return any(reads_alike(index, "O") and not reads_alike(index, EMPTY) for index in zeros)


def _try_parse(game: Game, text: str) -> int | PositionError:
    try:
        return _parse(game, text)
    except PositionError as error:
        return error


def _parse(game: Game, text: str) -> int:
    if overrides(game, "format") and not overrides(game, "parse"):
        raise PositionError("This game has format() but no parse(), so it cannot read positions.")
    try:
        state = game.parse(text)
    except SolvoxError:
        raise
    except Exception as error:  # a user's own parse() need not check its input
        raise PositionError(
            f"Cannot read the position {quoted(text)} ({error}). "
            f"The start is written {quoted(game.format(game.start()))}."
        ) from error
    if not isinstance(state, int) or state < 0 or state >> STATE_BITS:
        raise PositionError(f"{quoted(text)} is not a position of this game.")
    return state
