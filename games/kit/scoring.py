"""What a game's endings and points count as. Only here does `misere` act."""

from games.kit.errors import POINTS, RulesError
from games.kit.game import Game, Points, Step, Value, is_scored


def require_points_or_chance(game: Game) -> None:
    """Refuses a game that has both."""
    if is_scored(game) and game.throws:
        raise RulesError(
            f"{type(game).__name__} is scored and has throws, but a scored game cannot have "
            "chance. Keep the score in the state, and end with WIN, LOSS or DRAW."
        )


def result(game: Game, state: int) -> Value | None:
    """The value of a finished position, with `misere` applied."""
    return value_of(ending_of(game, state))


def value_of(ending: Value | Points | None) -> Value | None:
    return Value.of_margin(ending.n) if isinstance(ending, Points) else ending


def ending_of(game: Game, state: int) -> Value | Points | None:
    """The game's ending, with `misere` applied."""
    ending = game.ending(state)
    if ending is None:
        return None
    if advice := flaw_in_ending(game, ending):
        raise RulesError(f"ending() returned {ending!r} for the state {state}. {advice}")
    if isinstance(ending, Points):
        return Points(ending.n * sign_of_play(game))
    return as_played(game, ending)


def step_of(game: Game, state: int, move: int | Step) -> Step:
    """A move that the rules yielded for a state, with `misere` applied."""
    if not isinstance(move, Step):
        return Step(move)
    if move.points and (advice := flaw_in_points(game, move.points)):
        raise RulesError(f"A move from the state {state} has points={move.points}. {advice}")
    return Step(move.state, again=move.again, points=move.points * sign_of_play(game))


def flaw_in_ending(game: Game, ending: object) -> str | None:
    """Of one that is not None."""
    if isinstance(ending, Points):
        return flaw_in_points(game, ending.n)
    if is_scored(game):
        return "In a scored game, return Points(n) (imported from games), or None."
    if isinstance(ending, Value):
        return None
    return (
        "Return WIN, LOSS or DRAW (imported from games) for the player to move, or None while "
        "play goes on."
    )


def flaw_in_points(game: Game, points: int) -> str | None:
    if not is_scored(game):
        return f"Only a scored game has points: set `scored = True` in {type(game).__name__}."
    return f"The limit is {POINTS:,} points either way." if abs(points) > POINTS else None


def sign_of_play(game: Game) -> int:
    """What the rules' points and results are multiplied by."""
    return -1 if game.options["misere"] else 1


def as_played(game: Game, ending: Value) -> Value:
    """What an ending of the rules counts as."""
    return ending if sign_of_play(game) > 0 else ending.opposite
