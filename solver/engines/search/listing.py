"""Lists a position's moves for the search. These kernels are translated with the game.

plain_listing.py does the same in Python, for any position at which they raise or overflow.
"""

from typing import Any

from games.kit.errors import MOVES
from games.kit.game import Game
from solver.engines.search.operands import ending_code, moves_again, points_in, state_after
from solver.engines.search.scores import (
    AGAIN,
    FORBIDDEN,
    KEY,
    MOST,
    ORDER,
    POINTS,
    RANGE,
    SCORE,
    SETTLED,
    SIGN,
    STATE,
    SYMMETRIC,
    TOP,
)
from solver.rows import Ints
from solver.rules.compile.containers import whole
from solver.rules.compile.primitive import stop_if_wrapped

_REPLIES_PER_POINT = 8
_WINS_AT_ONCE = -1


def by_priority(game: Any, frame: Ints, terms: Ints, room: Ints) -> int:
    state = frame[STATE]
    count = _list_moves(game, state, terms, room)
    for index in range(count):
        row = room[index]
        if row[KEY] != SETTLED:
            child = row[STATE]
            row[KEY] = _key(game, child, terms)
            row[ORDER] = whole(game.priority(state, child))
    stop_if_wrapped()
    return count


def by_replies(game: Game, frame: Ints, terms: Ints, room: Ints) -> int:
    """For a game with no `priority`: a move is promising if it leaves the opponent little."""
    count = _list_moves(game, frame[STATE], terms, room)
    for index in range(count):
        row = room[index]
        if row[KEY] != SETTLED:
            child = row[STATE]
            replies = _weigh_replies(game, child, terms)
            if replies == _WINS_AT_ONCE:
                row[KEY], row[SCORE] = SETTLED, MOST
            else:
                row[KEY] = _key(game, child, terms)
                row[ORDER] = row[POINTS] * MOVES + (replies if row[AGAIN] else -replies)
    stop_if_wrapped()
    return count


def _key(game: Game, state: int, terms: Ints) -> int:
    if terms[SYMMETRIC]:
        return state_after(whole(game.canonical(state)))
    return state


def _list_moves(game: Game, state: int, terms: Ints, room: Ints) -> int:
    """A move that wins at once is listed alone."""
    count = 0
    for move in game.moves(state):
        child, again = state_after(move), moves_again(move)
        ending = game.ending(child)
        score = _score(ending_code(ending), points_in(ending), terms)
        wins = score == (TOP if again else -TOP)
        row = room[0 if wins else count]
        row[STATE], row[KEY], row[SCORE] = child, SETTLED if ending_code(ending) else 0, score
        row[AGAIN], row[POINTS] = again, _as_played(points_in(move), terms)
        if wins:
            return 1
        count += 1
    return count


def _weigh_replies(game: Game, state: int, terms: Ints) -> int:
    """The moves that do not lose at once. Those that gain points count for more."""
    weight = count = 0
    for move in game.moves(state):
        ending = game.ending(state_after(move))
        score = _score(ending_code(ending), points_in(ending), terms)
        own = score if moves_again(move) else -score
        if own == TOP:
            return _WINS_AT_ONCE
        weight += (own != -TOP) + _REPLIES_PER_POINT * max(0, _as_played(points_in(move), terms))
        count += 1  # noqa: SIM113
        if count > MOVES:
            raise ValueError
    return weight


def _score(code: int, points: int, terms: Ints) -> int:
    score = terms[code]
    if score == FORBIDDEN:
        raise ValueError
    return score + _as_played(points, terms)


def _as_played(points: int, terms: Ints) -> int:
    if points == 0:
        return 0
    if terms[SIGN] == 0 or not -RANGE < points < RANGE:
        raise ValueError
    return points * terms[SIGN]
