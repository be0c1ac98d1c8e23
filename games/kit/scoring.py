"""A game's endings and points, checked and with `misere` applied. No other code applies it."""

from games.kit.errors import POINTS, RulesError
from games.kit.game import Game, Points, Step, Value


def result(game: Game, state: int) -> Value | None:
    """Returns WIN, LOSS or DRAW for the player to move, or None if play goes on."""
    return value_of(ending_of(game, state))


def value_of(ending: Value | Points | None) -> Value | None:
    """Returns an ending as WIN, LOSS or DRAW. Points count by their sign."""
    return Value.of_margin(ending.n) if isinstance(ending, Points) else ending


def ending_of(game: Game, state: int) -> Value | Points | None:
    """Returns what the game's `ending` does, checked and with `misere` applied."""
    ending = game.ending(state)
    if ending is None:
        return None
    if advice := flaw_in_ending(game, ending):
        raise RulesError(f"ending() returned {ending!r} for the state {state}. {advice}")
    if isinstance(ending, Points):
        return Points(ending.n * sign_of_play(game))
    return as_played(game, ending)


def step_of(game: Game, state: int, move: int | Step) -> Step:
    """Returns a move that the rules yielded for a state, checked and with `misere` applied."""
    if not isinstance(move, Step):
        return Step(move)
    if move.points and (advice := flaw_in_points(game, move.points)):
        raise RulesError(f"A move from the state {state} has points={move.points}. {advice}")
    return Step(move.state, again=move.again, points=move.points * sign_of_play(game))


def sign_of_play(game: Game) -> int:
    """Returns -1 in misère play and otherwise 1. The rules' points are multiplied by it."""
    return -1 if game.options["misere"] else 1


def as_played(game: Game, ending: Value) -> Value:
    """Returns an ending of the rules, reversed if the game is played misère."""
    return ending if sign_of_play(game) > 0 else ending.opposite


def require_points_or_chance(game: Game) -> None:
    """Refuses a game that has both points and chance."""
    if game.scored and game.throws:
        raise RulesError(
            f"{type(game).__name__} is scored and has throws, but a scored game cannot have "
            "chance. Keep the score in the state, and end with WIN, LOSS or DRAW."
        )


def flaw_in_ending(game: Game, ending: object) -> str | None:
    """Returns advice if the game may not end with this, and None if it may."""
    if isinstance(ending, Points):
        return flaw_in_points(game, ending.n)
    if game.scored:
        return "In a scored game, return Points(n) (imported from games), or None."
    if isinstance(ending, Value):
        return None
    return (
        "Return WIN, LOSS or DRAW (imported from games) for the player to move, or None while "
        "play goes on."
    )


def flaw_in_points(game: Game, points: int) -> str | None:
    """Returns advice if the game may not give these points, and None if it may."""
    if not game.scored:
        return f"Only a scored game has points: set `scored = True` in {type(game).__name__}."
    return f"The limit is {POINTS:,} points either way." if abs(points) > POINTS else None
