"""Naive solvers for games with extra turns and points. They call a game's methods as Python."""

from fractions import Fraction
from functools import cache
from itertools import count

from games import Step

OPPOSITE = {"win": "loss", "draw": "draw", "loss": "win"}


def steps(moves):
    return [move if isinstance(move, Step) else Step(move) for move in moves]


def margins(game):
    """The margin of every position that can be reached."""
    sign, solved = -1 if game.options["misere"] else 1, {}

    def margin(state):
        if state not in solved:
            if ending := game.ending(state):
                solved[state] = sign * ending.n
            else:
                solved[state] = max(
                    sign * step.points + (1 if step.again else -1) * margin(step.state)
                    for step in steps(game.moves(state))
                )
        return solved[state]

    margin(game.start())
    return solved


def _ending(game, state):
    ending = game.ending(state)
    return ending and (OPPOSITE[str(ending)] if game.options["misere"] else str(ending))


def values(game):
    """The (value, remoteness) of every position that can be reached."""
    solved, moves, waiting = {}, {}, [game.start()]
    while waiting:
        state = waiting.pop()
        if ending := _ending(game, state):
            solved[state] = ending, 0
        elif state not in moves:
            moves[state] = steps(game.moves(state))
            waiting += [step.state for step in moves[state]]

    def worths(state):
        for step in moves[state]:
            value, plies = solved.get(step.state, (None, None))
            yield (value if step.again else OPPOSITE.get(value)), plies

    def decided(state, plies):
        if ("win", plies - 1) in worths(state):
            return "win"
        return "loss" if all(value == "loss" for value, _ in worths(state)) else None

    def drawn(state, plies):
        return "draw" if ("draw", plies - 1) in worths(state) else None

    for judge in decided, drawn:
        for plies in count(1):
            judged = {state: judge(state, plies) for state in moves.keys() - solved.keys()}
            if not any(judged.values()):
                break
            solved |= {state: (value, plies) for state, value in judged.items() if value}
    return dict.fromkeys(moves, ("draw", None)) | solved


def chances(game):
    """The mover's (win, draw, loss) chances at every position that can be reached."""
    solved, total = {}, sum(game.throws.values())

    @cache
    def at(state):
        ending = _ending(game, state)
        shares = [Fraction(ending == value) for value in ("win", "draw", "loss")]
        for throw, weight in enumerate(() if ending else game.throws.values()):
            offers = [
                at(step.state)[:: 1 if step.again else -1]
                for step in steps(game.moves_after(state, throw))
            ]
            best = max(offers, key=lambda each: (each[0] - each[2], each[0]))
            shares = [a + b * Fraction(weight, total) for a, b in zip(shares, best, strict=True)]
        solved[state] = tuple(shares)
        return solved[state]

    at(game.start())
    return solved
