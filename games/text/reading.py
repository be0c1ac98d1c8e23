"""The one reader of positions: the game's own notation first, then the other forms."""

import copy
import heapq
import inspect
import itertools
import threading
from functools import cached_property

from games.kit.errors import MOVES, STATE_BITS, TEXT_LENGTH, PositionError, SolvoxError, quoted
from games.kit.game import ChosenStart, Game, images_of, overrides, state_of, usual_start
from games.kit.notation import EMPTY, MarkError, ShapeError, split_mover, tidy
from games.kit.options import in_order
from games.kit.scoring import result
from games.kit.traits import is_impartial
from games.text.pasted import rewritings, without_remarks
from games.text.position import Position, position_of, start_position, told_mover, write_position

# MERGED
# With no table, a short walk from the start is all that can tell what play never reaches.


_MOST_MOVES = 20_000


class NearStart:
    """It walks the lowest tiers first, and only as far as its questions need.

    Play may begin at any image of the start. Beyond that, it relies only on proved symmetries.
    """

    def __init__(self, game: Game, *, uses_symmetries: bool) -> None:
        self._key = game.canonical if uses_symmetries else int
        self._game, self._moves = game, 0
        self._walking = threading.Lock()
        self._seen: set[int] = set()
        self._waiting: list[tuple[int, int, int]] = []

    def rules_out(self, address: tuple[int, int]) -> bool:
        """Whether play is known never to reach a state, which is given after its tier."""
        tier, key = address[0], self._key(address[1])
        with self._walking:
            if not self._seen:
                for start in images_of(self._game, self._game.start()):
                    self._meet(start)
            while key not in self._seen:
                if not self._waiting or self._waiting[0][0] > tier:
                    return True
                if self._moves > _MOST_MOVES:
                    break
                self._visit(heapq.heappop(self._waiting)[-1])
        return False

    def _visit(self, state: int) -> None:
        game = self._game
        moves = () if result(game, state) else itertools.islice(game.moves(state), MOVES)
        for child in map(state_of, moves):
            self._moves += 1
            self._meet(child)

    def _meet(self, state: int) -> None:
        if (key := self._key(state)) not in self._seen:
            self._seen.add(key)
            heapq.heappush(self._waiting, (self._game.tier(key), self._moves, key))


#: One board, with each player whom its text allows to move. X comes first.
Turns = tuple[Position, ...]


class MoverError(PositionError):
    """A position that does not say who moves, where that matters."""


def read_position(game: Game, text: str, *, to_move: str = "") -> Position:
    """The position that some text stands for. To read many, keep a `Reader`."""
    return Reader(game).position(text, to_move)


class Reader:
    """Reads a game's positions. Only a table can tell for sure whether play reaches one."""

    def __init__(self, game: Game) -> None:
        self._game = game

    def position(self, text: str, to_move: str = "") -> Position:
        """`to_move` is the mover where that is given apart from the text. The two must agree."""
        turns = self.turns(text, to_move)
        if self._mover_matters(turns):
            turns = tuple(filter(self._may_occur, turns)) or turns[:1]
        return self.only(turns)

    def only(self, turns: Turns) -> Position:
        """The one position that is meant. X moves where it makes no difference."""
        if self._mover_matters(turns):
            raise MoverError(
                "This board does not tell who moves, and it could be either player. "
                f"Write {_either(self._game, *turns)}."
            )
        return turns[0]

    def turns(self, text: str, to_move: str = "") -> Turns:
        """The board that some text stands for, with each player who is not ruled out by it."""
        if not isinstance(text, str):
            advice = " solver.query takes a board of numbers as cells=." * hasattr(text, "__len__")
            raise PositionError(f"A position is text, not {type(text).__name__}.{advice}")
        if len(text) > TEXT_LENGTH:
            raise PositionError(
                f"The position is {len(text):,} characters long, and the limit is {TEXT_LENGTH:,}."
            )
        mover = tidy(to_move).upper()
        if mover not in ("", "X", "O"):
            raise PositionError(f"The player to move is X or O, not {quoted(to_move)}.")
        try:
            turns = self._in_notation(tidy(text))
        except PositionError as refusal:
            turns = self._in_other_form(text, mover, refusal)
        return _with_mover(turns, mover, text, "to_move")

    def _in_other_form(self, given: str, mover: str, refusal: PositionError) -> Turns:
        board, said = without_remarks(given)
        texts = [tidy(board), *rewritings(self._game, board)]
        if (said or mover) and self._writes_mover:  # the game's own parser may insist on it
            texts += [f"{text} {said or mover}" for text in texts if not split_mover(text)[1]]
        readings: dict[str, Turns] = {}
        for text in texts:
            try:
                turns = _with_mover(self._in_notation(text), said, text, quoted(given))
            except PositionError as error:
                if isinstance(refusal, MarkError) or not isinstance(error, MarkError):
                    refusal = error  # unless the game's own reader got further
            else:
                readings.setdefault(split_mover(self._game.format(turns[0].state))[0], turns)
        if len(readings) > 1:
            both = _either(self._game, *(turns[0] for turns in readings.values()))
            raise PositionError(f"{quoted(given)} may be {both}. Write the one that you mean.")
        if not readings:
            raise refusal
        return readings.popitem()[1]

    def _in_notation(self, text: str) -> Turns:
        turns = self._read(text)
        if "0" in text:
            self._require_clear_zeros(text, turns[0])
        return turns

    def _read(self, text: str) -> Turns:
        game = self._game
        board, stated = split_mover(text)
        if stated is None:
            return self._each_mover(text, _parse(game, text))
        whole, state = _try_parse(game, text), _try_parse(game, board)
        if isinstance(state, PositionError):
            if isinstance(whole, int):
                return self._each_mover(text, whole)
            is_clearer = isinstance(state, ShapeError) and type(whole) is not ShapeError
            raise whole if is_clearer else state
        if isinstance(whole, int):
            if told_mover(game, whole) == split_mover(game.format(whole))[1] == stated:
                return (Position(whole, stated),)
            if text[-1] == "0" and whole == state and self._writes_mover:  # the parser ignored it
                return self._read(f"{board} O")
            if _owns_last_word(game, text, whole, state):
                return self._each_mover(text, whole)
        position = position_of(game, state, stated)
        if position.to_move != stated:
            raise PositionError(f"On this board it is {position.to_move}'s turn, not {stated}'s.")
        return (position,)

    def _each_mover(self, text: str, state: int) -> Turns:
        """A parser may only have assumed its mover, as Quixo's does for a bare board."""
        game = self._game
        mover = told_mover(game, state)
        if mover is None:
            return Position(state, "X"), Position(state, "O")
        read = Position(state, mover)
        if not self._writes_mover or _marks(text) == _marks(written := game.format(state)):
            return (read,)
        other = "O" if mover == "X" else "X"
        twin = _try_parse(game, f"{text} {other}")
        board = split_mover(written)[0]
        if isinstance(twin, int) and split_mover(game.format(twin)) == (board, other):
            return (read, Position(twin, other)) if mover == "X" else (Position(twin, other), read)
        return (read,)

    def _require_clear_zeros(self, text: str, read: Position) -> None:
        """A 0 is the letter O, but on a board with no empty cell it may well stand for one."""
        written = self._game.format(read.state)
        if "0" in written or EMPTY in written:
            return
        for blanked in text.replace("0", EMPTY), text[:-1].replace("0", EMPTY) + text[-1]:
            try:
                turns = self._read(blanked)
            except PositionError:
                continue
            if read not in turns:
                raise PositionError(
                    f"In {quoted(text)}, 0 may be the letter O or an empty cell. "
                    f"Write {_either(self._game, read, turns[0])}."
                )

    def _mover_matters(self, turns: Turns) -> bool:
        return turns[0].state != turns[-1].state and not is_impartial(self._game)

    def _may_occur(self, position: Position) -> bool:
        return not self._near_start.rules_out((self._game.tier(position.state), position.state))

    @cached_property
    def _near_start(self) -> NearStart:
        return NearStart(self._game, uses_symmetries=False)

    @cached_property
    def _writes_mover(self) -> bool:
        """Whether the game's own notation ends in the player to move."""
        start = usual_start(self._game)
        last_word = split_mover(self._game.format(start))[1]
        return last_word is not None and last_word == told_mover(self._game, start)


def _with_mover(turns: Turns, mover: str, text: str, source: str) -> Turns:
    agreeing = tuple(each for each in turns if each.to_move == mover) if mover else turns
    if not agreeing:
        raise PositionError(
            f"In {quoted(text)} it is {turns[0].to_move}'s turn, but {source} says {mover}."
        )
    return agreeing


def _either(game: Game, *positions: Position) -> str:
    return " or ".join(quoted(write_position(game, each), 200) for each in positions)


def _owns_last_word(game: Game, text: str, whole: int, without: int) -> bool:
    """Whether a last X, O or 0 is part of the game's own notation, which reads with it or without.

    Each state is written back, to see which of them accounts for what was typed.
    """
    board, stated = split_mover(text)
    written = game.format(whole)
    for likeness in _words, _marks:
        if likeness(written) == likeness(text):
            return True
        if likeness(game.format(without)) == likeness(board):
            return False
    if whole != without and text[-1] != "0":
        both = _either(game, position_of(game, whole), position_of(game, without, stated or "X"))
        raise PositionError(
            f"The last {text[-1]} of {quoted(text)} may be a mark or the player to move. "
            f"Write {both}."
        )
    return text[-1] == "0"


def _words(text: str) -> list[str]:
    return text.upper().split()


def _marks(text: str) -> list[str]:
    """The letters and digits in any order, as a parser may sort heaps or ignore spacing."""
    return sorted(filter(str.isalnum, text.upper().replace("0", "O")))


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


# MERGED
# The `start` option: any game, begun at a position that it can read.


def started_at(game: Game, text: str) -> Game:
    """The variant of a game that begins at a position."""
    usual, reader = start_position(game), Reader(game)
    try:
        turns = reader.turns(text)
        # Play need not reach a start, so either player could move on any board but the usual one.
        position = usual if usual in turns else reader.only(turns)
    except PositionError as error:
        raise PositionError(f"The start {quoted(text)} does not read. {error}") from error
    if position == usual:
        return game
    variant = copy.copy(game)
    options = game.options | {"start": write_position(game, position)}
    vars(variant)["options"] = in_order(type(game), options)
    # A user's rules may call self.start(), say for the full board. They must get the usual one.
    vars(variant).update({name: getattr(game, name) for name in _users_methods(type(game))})
    vars(variant)["start"] = ChosenStart(position.state, position.to_move, usual.state)
    return variant


def _users_methods(kind: type[Game]) -> list[str]:
    return [
        name
        for base in kind.__mro__
        if base.__module__.partition(".")[0] != "games"
        for name, member in vars(base).items()
        if not name.startswith("__") and inspect.isroutine(member) and callable(member)
    ]
