"""Checks that what solvox would print about a game reads back."""

import reprlib
from numbers import Integral

from games.kit.errors import RulesError, UsageError, quoted
from games.kit.game import Game, Move, Step, is_write_only, overrides, simplest, state_of
from games.kit.notation import tidy
from games.text.position import Position, position_of, write_position
from games.text.reading import read_position
from solver.rules.checking.probe import Facts, Probe


def require_parse(game: Game) -> None:
    if is_write_only(game):
        raise RulesError(
            f"{type(game).__name__} has format() but no parse(), so the positions that it prints "
            "cannot be read back. Add parse(self, text), which returns the state that format() "
            "wrote."
        )


def check_notation(probe: Probe, state: int, facts: Facts, most_moves: int) -> None:
    mover = _mover(probe, state)
    if not is_write_only(probe.game):
        for to_move in [mover] if mover else ["X", "O"]:
            _check_reads_back(probe, Position(state, to_move))
    if mover:
        _check_next_movers(probe, state, mover, facts, most_moves)
    if facts.children:
        _check_move_names(probe, state, facts)


def _check_next_movers(probe: Probe, state: int, mover: str, facts: Facts, most_moves: int) -> None:
    """Checks that the players alternate, except after a move that gives an extra turn."""
    extra_turns = [step for step in facts.steps if step.again]
    for step in facts.steps[:most_moves] + extra_turns[:most_moves]:
        child = step.state
        if (then := _mover(probe, child)) and (then == mover) != step.again:
            teller = (
                "mover()"
                if probe.call("mover", child)
                else "format(), whose final lone X or O names the mover,"
            )
            complaint = (
                f"{then} moves next, but the move is a Step with again=True, so {mover} does."
                if step.again
                else f"{mover} moves twice running, but players must alternate. For an extra "
                "turn, yield Step(state, again=True)."
            )
            raise probe.fault(state, f"{teller} says that {complaint}", after_the_move=child)


def _mover(probe: Probe, state: int) -> str | None:
    """Returns who moves, if the state or its text tells."""
    mover, text = probe.call("mover", state), probe.call("format", state)
    if mover not in ("X", "O", None):
        raise probe.fault(
            state, f'mover() returned {reprlib.repr(mover)}. Return "X", "O" or None.'
        )
    if not isinstance(text, str):
        raise probe.fault(state, f"format() returned {reprlib.repr(text)}. Return a str.")
    return position_of(probe.game, state, "").to_move or None


def _check_reads_back(probe: Probe, position: Position) -> None:
    game, state = probe.game, position.state
    text = write_position(game, position)
    complaint = f"The notation does not read back: given {quoted(text, 200)}, parse()"
    way_out = "format() must write all of the state, and parse() must undo it."
    try:
        read = read_position(game, text)
    except UsageError as error:
        raise probe.fault(state, f"{complaint} fails. {error} {way_out}") from error
    except Exception as error:
        raise probe.fault(state, f"{complaint} gives a bad state ({error}). {way_out}") from error
    if read != position:
        raise probe.fault(
            state, f"{complaint} gives another position. {way_out}", read_as=read.state
        )


def _check_move_names(probe: Probe, state: int, facts: Facts) -> None:
    moves = probe.listed("named_moves", state)
    if not all(isinstance(move, Move) for move in moves):
        raise probe.fault(
            state, "named_moves() must yield a games.Move(name, state) for each move."
        )
    names = set()
    for name, *_ in moves:
        if not isinstance(name, str) or tidy(name).split() != [name]:
            raise probe.fault(
                state,
                f"The move name {reprlib.repr(name)} would not read back. "
                "A name is a str of one word, with no spaces and no quotes around it.",
            )
        if name in names:
            raise probe.fault(state, f"Two moves are named {name!r}. Give each its own name.")
        names.add(name)
    throws = probe.game.throws or [None]
    legal = {(c, throw) for throw, offer in zip(throws, facts.offers, strict=True) for c in offer}
    named = {
        (Step(int(m.state)) if isinstance(m.state, Integral) else m.state, m.throw) for m in moves
    }
    if unmatched := legal ^ named:
        step, _ = unmatched.pop()
        has_steps = any(isinstance(simplest(each), Step) for each, _ in legal | named)
        raise probe.fault(
            state,
            "named_moves() and moves() must list the same moves, but only one of them has this."
            + (" Each must give the same `again` and `points`." if has_steps else ""),
            after_the_move=state_of(step),
        )


def require_distinct_names(probe: Probe, state: int, facts: Facts) -> None:
    """Refuses two different moves to one state, to which `move_name` would give one name."""
    if not overrides(probe.game, "move_name") or overrides(probe.game, "named_moves"):
        return
    for offer in facts.offers:
        first: dict[int, Step] = {}
        for step in offer:
            other = first.setdefault(step.state, step)
            if other != step and probe.call("move_name", state, step.state):
                raise probe.fault(
                    state,
                    f"Two moves lead to one state but differ: {other} and {step}. move_name() "
                    "cannot tell them apart. If both are meant, name them in named_moves().",
                    after_the_move=step.state,
                )
