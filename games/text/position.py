"""Positions as users write and play them: a state, and whose turn it is.

In some games the state does not say who moves, because it makes no difference to play. The
mover is then carried here, beside the state.
"""

import itertools
import re
from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple

from games.kit.errors import PositionError, SolvoxError, UsageError, quoted
from games.kit.game import Game, Move, is_scored, overrides, result, step_of
from games.kit.limits import STATE_BITS, TEXT_LENGTH
from games.kit.notation import EMPTY, MarkError, ShapeError, split_mover, tidy
from games.kit.start import chosen_start, usual_start
from games.kit.steps import Step, state_of
from games.text.appearance import appearance_of
from games.text.pasted import rewritings, without_mover

#: Told how some text was read, where that may not be what was meant.
Notice = Callable[[str], None]

_MOVES_LISTED = 60
_MOVE_NUMBER = re.compile(r"[0-9]+(?:\.+|\))")
_RESULTS = ("1-0", "0-1", "1/2-1/2", "*")  # the last word of a numbered record


class Position(NamedTuple):
    state: int
    to_move: str
    #: In a scored game, the mover's lead from the moves that were played to get here, if any were.
    lead: int | None = None


class LegalMove(NamedTuple):
    """A named move, with any `Step` that it carries unpacked and `misere` applied."""

    name: str
    state: int
    throw: str | None = None
    again: bool = False
    points: int = 0


def position_of(game: Game, state: int, otherwise: str = "X") -> Position:
    """A state as a position. `otherwise` moves if the state does not tell."""
    return Position(state, _told_mover(game, state) or otherwise)


def start_position(game: Game) -> Position:
    chosen = chosen_start(game)
    return position_of(game, game.start(), chosen.to_move if chosen else "X")


def after(game: Game, position: Position, move: Move | LegalMove) -> Position:
    if isinstance(move, Move):
        move = _legal(game, position.state, move)
    other = "O" if position.to_move == "X" else "X"
    reached = position_of(game, move.state, position.to_move if move.again else other)
    if not is_scored(game):
        return reached
    lead = (position.lead or 0) + move.points
    return reached._replace(lead=lead if move.again else -lead)


def legal_moves(game: Game, state: int) -> list[LegalMove]:
    """The named moves, or none at a finished position."""
    named = () if result(game, state) else game.named_moves(state)
    return [_legal(game, state, move) for move in named]


def _legal(game: Game, state: int, move: Move) -> LegalMove:
    if not isinstance(move.state, Step):
        return LegalMove(move.name, move.state, move.throw)
    step = step_of(game, state, move.state)
    return LegalMove(move.name, step.state, move.throw, step.again, step.points)


def write_position(game: Game, position: Position) -> str:
    text = game.format(position.state)
    return text if _told_mover(game, position.state) else f"{text} {position.to_move}"


def read_position(
    game: Game, text: str, notice: Notice | None = None, *, to_move: str = ""
) -> Position:
    """The position that some text stands for. Only a table can tell whether play reaches it.

    `to_move` is the mover where that is given apart from the text. The two must agree.
    """
    if not isinstance(text, str):
        raise PositionError(f"A position is text, not {type(text).__name__}.")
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


def find_move(game: Game, moves: Iterable[LegalMove], text: str) -> LegalMove | None:
    """The move with this name. Letter case counts only where it tells two moves apart."""
    by_name = {move.name: move for move in moves}
    text = tidy(text)
    if text in by_name:
        return by_name[text]
    joint = appearance_of(game).joint
    wanted = _loosely(text, joint)
    alike = [move for name, move in by_name.items() if _loosely(name, joint) == wanted]
    return alike[0] if len(alike) == 1 else None


def play_moves(
    game: Game, position: Position, moves: str | Iterable[str], notice: Notice | None = None
) -> Position:
    """The position after some named moves, given as a list or as one string."""
    for _, reached in follow_moves(game, position, moves, notice):
        position = reached
    return position


def follow_moves(
    game: Game, position: Position, moves: str | Iterable[str], notice: Notice | None = None
) -> Iterator[tuple[str, Position]]:
    """Each move, as the game spells it, with the position after it, until one is refused."""
    if not isinstance(moves, Iterable):
        raise UsageError(f"Moves are text or a list of names, not {type(moves).__name__}.")
    names = _split_moves(game, position, moves, notice) if isinstance(moves, str) else moves
    number, is_numbered = 0, False
    for name, following in itertools.pairwise(itertools.chain(map(str, names), [None])):
        assert name is not None
        legal = legal_moves(game, position.state)
        move = find_move(game, legal, name)
        if move is None and (counted := _MOVE_NUMBER.match(name)):
            name, is_numbered = name[counted.end() :], True
            move = find_move(game, legal, name)
        if move is None and is_numbered and (not name or (name in _RESULTS and following is None)):
            continue
        number += 1
        if move is None:
            why = f"The legal moves are: {list_moves(legal)}." if legal else "The game is over."
            raise UsageError(
                f"Cannot play move {number}, {quoted(name)}, at "
                f"{quoted(write_position(game, position))}. {why}"
            )
        if notice and name.count("0") > move.name.count("0"):
            notice(f"0 was read as the letter O, so {quoted(name)} is the move {move.name}.")
        position = after(game, position, move)
        yield move.name, position


def list_moves(moves: list[LegalMove]) -> str:
    names = " ".join(move.name for move in moves[:_MOVES_LISTED])
    more = len(moves) - _MOVES_LISTED
    return f"{names} and {more} more" if more > 0 else names


def _split_moves(game: Game, position: Position, text: str, notice: Notice | None) -> list[str]:
    if len(text) > TEXT_LENGTH:
        raise UsageError(f"The list of moves is longer than {TEXT_LENGTH:,} characters.")
    run_of_moves = getattr(game, "_run_of_moves", None)  # where a move's name is one character
    if record := run_of_moves and run_of_moves(tidy(text)):
        if notice and record != tidy(text):
            notice(f"What follows {quoted(record)} was taken for a score, and ignored.")
        return list(record)
    names = "".join(move.name for move in legal_moves(game, position.state))
    text = tidy(text).removeprefix("Best line:")
    if text[:1] + text[-1:] == "[]" and "[" not in names:  # a list, from JSON or Python
        text = text[1:-1]
    return text.translate({ord(gap): " " for gap in ",;" if gap not in names}).split()


def _loosely(name: str, joint: str) -> list[str]:
    """Ignores case, the order of cells around the joint, and a zero for a final O."""
    name = name.lower().replace("\u2013", "-")
    if name[-1:] == "o":
        name = name[:-1] + "0"
    return sorted(name.split(joint))


def _read_any_form(game: Game, given: str) -> tuple[str, Position, bool]:
    """As `_read`, after the text that was read. The game's own notation always comes first."""
    try:
        return tidy(given), *_read(game, tidy(given))
    except PositionError as error:
        refusal = error
    board, mover = without_mover(given)
    texts = [*[tidy(board)] * bool(mover), *rewritings(game, board)]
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
    if _told_mover(game, whole) == split_mover(written)[1] == stated:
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
        if not _told_mover(game, read.state):
            return Position(read.state, mover)
        # The parser may only have assumed its mover, as Quixo's does for a bare board.
        board, written_mover = split_mover(game.format(read.state))
        is_stated = written_mover and _marks(text) == _marks(game.format(read.state))
        other = _try_parse(game, f"{text} {mover}")
        if (
            not is_stated
            and isinstance(other, int)
            and (_told_mover(game, other), split_mover(game.format(other))[0]) == (mover, board)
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


def _told_mover(game: Game, state: int) -> str | None:
    if overrides(game, "mover"):
        return game.mover(state) or None
    last_word = split_mover(game.format(state))[1]
    return last_word if last_word and _format_names_mover(game) else None


def _format_names_mover(game: Game) -> bool:
    """A last X, O or 0 could also be a cell or an empty heap, but a turn changes the mover."""
    start = usual_start(game)
    moves = [] if result(game, start) else list(itertools.islice(game.moves(start), 2))
    first, *then = (game.format(state_of(each)).upper().split()[-1:] for each in (start, *moves))
    return all(word in (["X"], ["O"]) for word in (first, *then)) and all(
        (word == first) == step_of(game, start, move).again
        for word, move in zip(then, moves, strict=True)
    )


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
