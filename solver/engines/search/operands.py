"""Primitives that take apart what the rules give: a state or a `Step`, and any kind of ending."""

from typing import Any

from numba import types

from games.kit.game import Value
from solver.engines.search.scores import BY_POINTS
from solver.rules.compile.containers import POINTS, STEP, member
from solver.rules.compile.primitive import WORD, Code, Operand, is_whole, primitive, refusal


@primitive
def state_after(move: Any) -> Any:
    def emit(code: Code, move: Operand) -> Any:
        state = member(code, move, "state") if move.kind == STEP else code.whole(move)
        code.flag_overflow(code.test("<", state, 0))
        return state

    if not is_whole(move) and move != STEP:
        raise refusal("take {} for a state", move, advice="A state is an int.")
    return types.int64, emit


@primitive
def moves_again(move: Any) -> Any:
    def emit(code: Code, move: Operand) -> Any:
        return (
            code.builder.zext(member(code, move, "again"), WORD) if move.kind == STEP else WORD(0)
        )

    return types.int64, emit


def _points_in(move_or_ending: Any) -> Any:
    def emit(code: Code, given: Operand) -> Any:
        is_none, given = code.split(given)
        if given.kind not in (STEP, POINTS):
            return WORD(0)
        points = member(code, given, "points" if given.kind == STEP else "n")
        return code.builder.select(is_none, WORD(0), points)

    return types.int64, emit


def _ending_code(ending: Any) -> Any:
    """0 for None. What is neither `Points` nor WIN, LOSS or DRAW is for Python to judge."""

    def emit(code: Code, ending: Operand) -> Any:
        is_none, result = code.split(ending)
        if result.kind == POINTS:
            return code.builder.select(is_none, WORD(0), WORD(BY_POINTS))
        if getattr(result.kind, "instance_class", None) is Value:
            return code.builder.select(is_none, WORD(0), result.value)
        code.give_up(code.builder.not_(is_none))
        return WORD(0)

    return types.int64, emit


points_in = primitive(_points_in, "points_in", takes_none=True)
ending_code = primitive(_ending_code, "ending_code", takes_none=True)
