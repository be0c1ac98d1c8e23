"""A solver that follows the definitions of value and remoteness word for word."""

from fractions import Fraction
from functools import cache
from itertools import count

OPPOSITE = {"win": "loss", "draw": "draw", "loss": "win"}


class Rules:
    """A game on strings: `start`, `ending(position)` and `moves(position)`.

    An ending is "win", "loss" or "draw" for the mover, or None. Moves are a dict from a name to
    a position. A game of chance has `throws(position)`: a list of (probability, moves).
    """

    throws = None

    def mover(self, position):
        """None where a position does not tell."""
        return None


def result(rules, position, misere):
    ending = rules.ending(position)
    return OPPOSITE[ending] if ending and misere else ending


def solve(rules, misere=False, root=None):
    """The (value, remoteness) of every position that can be reached."""
    solved, children = _explore(rules, misere, rules.start if root is None else root)

    def having(value, plies):
        return {position for position, outcome in solved.items() if outcome == (value, plies)}

    won = set()
    for plies in count(1):
        won |= having("win", plies - 1)
        just_lost = having("loss", plies - 1)
        found = {
            position: ("loss" if won.issuperset(replies) else "win", plies)
            for position, replies in children.items()
            if position not in solved
            and (won.issuperset(replies) or not just_lost.isdisjoint(replies))
        }
        if not found:
            break
        solved |= found

    for plies in count(1):
        if not (just_drawn := having("draw", plies - 1)):
            break
        solved |= {
            position: ("draw", plies)
            for position, replies in children.items()
            if position not in solved and not just_drawn.isdisjoint(replies)
        }
    return dict.fromkeys(children, ("draw", None)) | solved


def _explore(rules, misere, root):
    """The finished positions with their results, and the others with their children."""
    finished, children = {}, {}
    seen, waiting = {root: root}, [root]
    while waiting:
        position = waiting.pop()
        if ending := result(rules, position, misere):
            finished[position] = ending, 0
            continue
        replies = set(rules.moves(position).values())
        waiting += [reply for reply in replies if reply not in seen]
        children[position] = [seen.setdefault(reply, reply) for reply in replies]
    return finished, children


def solve_chances(rules, misere=False):
    """The mover's exact (win, draw, loss) chances before the throw, at every position."""
    solved = {}

    @cache
    def chances(position):
        if ending := result(rules, position, misere):
            total = [Fraction(ending == value) for value in ("win", "draw", "loss")]
        else:
            total = [0, 0, 0]
            for probability, moves in rules.throws(position):
                outcomes = [chances(child)[::-1] for child in moves.values()]
                best = max(outcomes, key=preference)
                total = [so_far + probability * p for so_far, p in zip(total, best, strict=True)]
        solved[position] = tuple(total)
        return solved[position]

    chances(rules.start)
    return solved


def preference(chances):
    win, _, loss = chances
    return win - loss, win
