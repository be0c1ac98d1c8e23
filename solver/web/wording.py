"""Outcomes as the page shows them: a badge, a phrase, a sentence and a height on the graph."""

from typing import Any

from games.kit.game import Game, Points, Value
from games.kit.scoring import ending_of
from games.text.position import Position, knows_score
from solver.analysis.query import Answer, MoveAnswer, ending_sentence, overall, scope_of_points
from solver.values import valuation_behind


def describe_outcome(outcome: Answer | MoveAnswer) -> dict[str, Any]:
    """In a scored game, give it an answer or a move as `overall` has it."""
    valuation = valuation_behind(outcome)
    lead = valuation.standing(outcome)
    return {
        "tone": "win" if lead > 0 else "loss" if lead < 0 else "draw",
        "brief": valuation.abbreviate(outcome),
        "words": valuation.phrase(outcome),
        "remoteness": outcome.remoteness,
    }


def sentence(answer: Answer) -> str:
    if any(move.throw for move in answer.moves):
        return f"Before the throw, {answer.to_move} {valuation_behind(answer).phrase(answer)}"
    return str(answer)


def final_sentence(game: Game, position: Position) -> str:
    """Of a finished position, which needs no table."""
    ending = ending_of(game, position.state)
    if not isinstance(ending, Points):
        return ending_sentence(position.to_move, str(ending))
    margin = (position.lead or 0) + ending.n
    sentence = ending_sentence(position.to_move, str(Value.of_margin(margin)), margin)
    return sentence if knows_score(game, position) else sentence + scope_of_points(position.lead)


def standing(answer: Answer) -> float:
    """From -1, where O has won, to 1, where X has."""
    for_mover = valuation_behind(answer).standing(overall(answer))
    return for_mover if answer.to_move == "X" else -for_mover
