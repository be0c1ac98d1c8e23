"""Outcomes as the page shows them: a badge, a phrase, a sentence and a height on the graph."""

from fractions import Fraction
from typing import Any

from solver.analysis.answer import Answer, MoveAnswer, is_mistake
from solver.results import Chances

_VERBS = {"win": "wins", "draw": "draws", "loss": "loses"}
_SIGNS = {"win": 1, "draw": 0, "loss": -1}
_TONES = {sign: value for value, sign in _SIGNS.items()}
_LEAST_HEIGHT = 0.3  # of a win on the graph, however far off
_HALF_HEIGHT_PLIES = 5


def describe_outcome(outcome: Answer | MoveAnswer) -> dict[str, Any]:
    value, remoteness, chances = outcome.value, outcome.remoteness, outcome.chances
    if chances and remoteness is None:
        edge = chances.win - chances.loss
        tone, brief, words = _TONES[(edge > 0) - (edge < 0)], _percent(chances.win), _odds(chances)
    else:
        tone = str(value)
        brief = tone[0].upper() + ("\u221e" if remoteness is None else str(remoteness))
        words = _VERBS[tone] + (" by endless play" if remoteness is None else f" in {remoteness:,}")
    return {"tone": tone, "brief": brief, "words": words, "remoteness": remoteness}


def sentence(answer: Answer) -> str:
    if answer.chances:
        return f"Before the throw, {answer.to_move} {_odds(answer.chances)}"
    return str(answer)


def ending_sentence(mover: str, value: str) -> str:
    winner = mover if value == "win" else "XO".replace(mover, "")
    return "The game is drawn" if value == "draw" else f"{winner} has won"


def mistake(answer: Answer, move: MoveAnswer) -> str | None:
    """What the move throws away, if anything."""
    if not is_mistake(answer, move):
        return None
    return "gave away chances" if answer.chances else f"threw away the {answer.value}"


def standing(answer: Answer) -> float:
    """From -1, where O has won, to 1, where X has."""
    if answer.chances:
        for_mover = float(answer.chances.win - answer.chances.loss)
    else:
        nearness = _HALF_HEIGHT_PLIES / (_HALF_HEIGHT_PLIES + (answer.remoteness or 0))
        for_mover = _SIGNS[str(answer.value)] * (_LEAST_HEIGHT + (1 - _LEAST_HEIGHT) * nearness)
    return for_mover if answer.to_move == "X" else -for_mover


def _odds(chances: Chances) -> str:
    win, draw, loss = map(_percent, (chances.win, chances.draw, chances.loss))
    return f"wins {win}, draws {draw}, loses {loss}"


def _percent(chance: Fraction) -> str:
    """Only what is certain is rounded to 0% or 100%."""
    return f"{int(100 * chance) if chance in (0, 1) else min(max(round(100 * chance), 1), 99)}%"
