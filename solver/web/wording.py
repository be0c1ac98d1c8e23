"""Outcomes as the page shows them: a badge, a phrase, a sentence and a height on the graph."""

from typing import Any

from solver.model.results import Chances
from solver.present.answer import Answer, MoveAnswer, is_mistake
from solver.present.wording import VERBS, abbreviate, percent

_SIGNS = {"win": 1, "draw": 0, "loss": -1}
_TONES = {sign: value for value, sign in _SIGNS.items()}
_LEAST_HEIGHT = 0.3  # of a win on the graph, however far off
_HALF_HEIGHT_PLIES = 5


def describe_outcome(outcome: Answer | MoveAnswer) -> dict[str, Any]:
    value, remoteness, chances = outcome.value, outcome.remoteness, outcome.chances
    if chances and remoteness is None:
        edge = chances.win - chances.loss
        tone, words = _TONES[(edge > 0) - (edge < 0)], _odds(chances)
    else:
        tone = str(value)
        words = VERBS[tone] + (" by endless play" if remoteness is None else f" in {remoteness:,}")
    return {"tone": tone, "brief": abbreviate(outcome), "words": words, "remoteness": remoteness}


def sentence(answer: Answer) -> str:
    if answer.chances:
        return f"Before the throw, {answer.to_move} {_odds(answer.chances)}"
    return str(answer)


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
    win, draw, loss = map(percent, (chances.win, chances.draw, chances.loss))
    return f"wins {win}, draws {draw}, loses {loss}"
