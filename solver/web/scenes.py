"""A position as the page draws it. A game with no table has values only where analysed."""

from collections.abc import Iterator
from typing import Any, NamedTuple

from games.kit.appearance import Board, Turn, appearance_of, board_in
from games.kit.errors import PositionError, TableError, UsageError
from games.kit.game import Game, is_scored
from games.kit.scoring import result, sign_of_play
from games.text.position import (
    Position,
    after,
    follow_moves,
    knows_score,
    legal_moves,
    start_position,
    write_position,
)
from games.text.reading import read_position
from solver.analysis.query import (
    Answer,
    MoveAnswer,
    ask,
    mistake,
    overall,
    read_question,
    refuse_if_plainly_unreachable,
)
from solver.loading.user_files import users_code
from solver.web import wording
from solver.web.endings import explain_ending
from solver.web.library import Variant
from solver.web.pasted import position_or_record
from solver.web.stages import Offer, stages_of

_MOST_ANALYSED_AT_ONCE = 1000  # they must fit on a command line


class _Sight(NamedTuple):
    """A position in one variant, with whatever its table or an analysis says."""

    game: Game
    position: Position
    answer: Answer | None = None
    problem: str | None = None  # with a table that is there, but cannot be used
    is_from_table: bool = False


@users_code()
def scenes(
    variant: Variant,
    text: str,
    move: str,
    beside: Variant | None,
    lead: int = 0,
    partial: bool = False,
) -> dict[str, Any]:
    """The position, or the one after `move`; and the same board in the variant `beside`.

    In a scored game, `lead` is the mover's, and is `partial` if it lacks earlier points.
    """
    position = _with_lead(variant.game, _read(variant.game, text), lead, partial)
    if not move:
        return _ply(variant, None, position, beside)
    return _ply(variant, *next(follow_moves(variant.game, position, [move])), beside)


@users_code()
def line_of_play(
    variant: Variant, text: str, moves: str, later: str, beside: Variant | None, pasted: str = ""
) -> dict[str, Any]:
    """The scenes from a position through `moves` and `later`, as far as those can be played.

    `pasted` is a position or a record, and stands in for the position and `moves`.
    """
    if pasted.strip():
        text, moves = position_or_record(variant.game, pasted)
    position = _read(variant.game, text)
    plies, problem, at = [_ply(variant, None, position, beside)], None, 0
    try:
        for names, is_played in (moves, True), (later, False):
            for name, reached in follow_moves(variant.game, position, names):
                plies.append(_ply(variant, name, reached, beside))
                position, at = reached, at + is_played
    except UsageError as error:
        problem = str(error)
    return {"plies": plies, "at": at, "problem": problem}


@users_code()
def states_to_analyse(variant: Variant, text: str, moves: str) -> list[int]:
    """Those of a line that lack values. The last comes first: it is quickest, and aids the rest."""
    game = variant.game
    first = _read(game, text)
    refuse_if_plainly_unreachable(game, first)
    line = [first, *(reached for _, reached in follow_moves(game, first, moves))]
    states = dict.fromkeys(position.state for position in reversed(line))
    wanted = [state for state in states if not variant.findings.covers(state)]
    return wanted[:_MOST_ANALYSED_AT_ONCE]


def _read(game: Game, text: str) -> Position:
    position = read_position(game, text) if text.strip() else start_position(game)
    return read_question(game, position, ())[0]


def _with_lead(game: Game, position: Position, lead: int, partial: bool) -> Position:
    return position._replace(lead=lead, is_lead_partial=partial) if is_scored(game) else position


def _ply(
    variant: Variant, move: str | None, position: Position, beside: Variant | None
) -> dict[str, Any]:
    game = variant.game
    first, second, refusal = _look(variant, position), None, None
    if beside:
        try:
            same = read_position(beside.game, write_position(game, position))
            lead = (position.lead or 0) * sign_of_play(game) * sign_of_play(beside.game)
            partial = not knows_score(game, position)
            second = _look(beside, _with_lead(beside.game, same, lead, partial))
        except PositionError as error:
            refusal = str(error)
    differing = _differing(first, second) if second else set()
    return {
        "move": move,
        "scene": _scene(first, differing),
        "beside": second and _scene(second, differing),
        "beside_refusal": refusal,
    }


def _look(variant: Variant, position: Position) -> _Sight:
    game, problem = variant.game, None
    if variant.is_solved():
        try:
            return _Sight(game, position, ask(variant.table(), position), is_from_table=True)
        except TableError as error:
            problem = str(error)
    if (findings := variant.findings).covers(position.state):
        return _Sight(game, position, ask(findings, position), problem)
    if result(game, position.state):  # the one verdict that takes no work
        refuse_if_plainly_unreachable(game, position)
    return _Sight(game, position, problem=problem)


def _differing(one: _Sight, other: _Sight) -> set[str]:
    """The boards that moves reach with another value in the other variant, or in only one."""
    if not (one.answer and other.answer):
        return set()
    ours, theirs = (
        {(_identity(board_in(m.position)), m.value, m.chances, m.margin) for m in answer.moves}
        for answer in map(overall, (one.answer, other.answer))
    )
    return {board for board, *_ in ours ^ theirs}


def _identity(reached: Board) -> str:
    """Two games may have different names for one move, so it is known by its result."""
    return reached.cells + reached.caption


def _scene(sight: _Sight, differing: set[str]) -> dict[str, Any]:
    game, position, answer = sight.game, sight.position, sight.answer
    look, is_over = appearance_of(game), result(game, position.state) is not None
    text = write_position(game, position)
    board, whole = board_in(text), answer and overall(answer)
    offers: dict[str, list[Offer]] = {}
    moves = []
    for number, move in enumerate(whole.moves if whole else _unvalued_moves(game, position)):
        # The throw is on show, so a name need not say which one it follows.
        name = move.move.removesuffix("-".join(f"@{move.throw}".split()))
        turn = Turn(name, position.to_move, board, board_in(move.position))
        differs = _identity(turn.after) in differing
        offer = Offer(number, name, look.gesture(turn), board.changes(turn.after), differs)
        offers.setdefault(move.throw or "", []).append(offer)
        moves.append(_move(move, whole) | {"reaches": _identity(turn.after), "differs": differs})
    stages: dict[str, Any] = {}
    for throw, offered in offers.items():
        stages |= stages_of(board, offered, throw)
    verdict = answer and wording.sentence(answer)
    return {
        "position": text,
        "to_move": position.to_move,
        "board": board._asdict(),
        "is_over": is_over,
        "ending": explain_ending(game, position, board) if is_over else None,
        "is_scored": is_scored(game),
        "has_chance": bool(game.throws),
        "verdict": wording.final_sentence(game, position) if is_over else verdict,
        "lead": position.lead,
        "partial": not knows_score(game, position),
        "outcome": whole and wording.describe_outcome(whole),
        "standing": answer and wording.standing(answer),
        "has_table": sight.is_from_table,
        "problem": sight.problem,
        "moves": moves,
        "throws": [
            {"name": name, "weight": weight, "faces": look.die.get(name, ()), "stage": name}
            for name, weight in game.throws.items()
            if name in offers
        ],
        "stages": stages,
    }


def _unvalued_moves(game: Game, position: Position) -> Iterator[MoveAnswer]:
    for move in legal_moves(game, position.state):
        reached = write_position(game, after(game, position, move))
        yield MoveAnswer(move.name, reached, None, None, best=False, throw=move.throw)


def _move(move: MoveAnswer, answer: Answer | None) -> dict[str, Any]:
    return {
        "move": move.move,
        "throw": move.throw,
        "outcome": answer and wording.describe_outcome(move),
        "best": move.best,
        "mistake": answer and mistake(answer, move),
    }
