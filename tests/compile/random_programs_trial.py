"""Runs one random program plain and compiled, on edge values of the state."""

import ast
import contextlib
import random
import re
import sys
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from random_programs_writer import Program

from games.kit.errors import MOVES, RulesError
from solver.keys import as_ints, as_keys, key_type
from solver.loading.user_files import load_game_class
from solver.rules.compile.compiled import CompiledRules
from solver.rules.plain import PlainRules, Rules, UncompilableError

AGREES, NOT_COMPILED, DIFFERS = "agrees", "not compiled", "differs"
_EDGES = [0, 1, 2, 3, 7, 63, 64, 255, 256, 2**31 - 1, 2**31, 2**32, 2**53 + 1, 2**62, 2**63 - 1]
_RANDOM_BITS = [6] * 4 + [10] * 8 + [16] * 8 + [30] * 6 + [45, 56, 60, 62, 63, 63]
_WORD_EDGES = (64, 65, 127, 128, 129, 191, 192, 193, 255, 256)


class Trial(NamedTuple):
    outcome: str
    reason: str
    positions: Counter[str]


@np.errstate(over="ignore")  # NumPy warns when a narrow int wraps
def try_program(program: Program, folder: Path) -> Trial:
    file = folder / f"program_{program.seed}.py"
    file.write_text(program.source)
    game = load_game_class(str(file))()
    generator = random.Random(program.seed)
    states = _EDGES + [generator.getrandbits(n) for n in _RANDOM_BITS]
    for bits in (each for each in _WORD_EDGES if each <= program.bits):
        states += 2**bits - 1, 2 ** (bits - 1), 2 ** (bits - 1) + 1
        states += (generator.getrandbits(bits) for _ in range(3))
    states = list(dict.fromkeys(states))
    expected = {state: _results(PlainRules(game), program, [state]) for state in states}
    raising = [state for state in states if isinstance(expected[state], str)]
    positions = Counter(run=len(states), raising=len(raising))
    positions["overflowing"] = len(_overflowing(program, states))
    try:
        rules = _compiled(game, program)
    except UncompilableError as error:
        has_place = re.search(rf"{re.escape(file.name)}, line \d+", str(error))
        return Trial(NOT_COMPILED if has_place else DIFFERS, str(error), positions)

    # One batch too, since a position must not be affected by those around it.
    sound = [state for state in states if state not in raising]
    with _states_run_plain(file) as reworked:
        together = _results(rules, program, sound)
    positions.update(compiled=len(sound), reworked=len(reworked))
    for state in states:
        found = _results(rules, program, [state])
        if found != expected[state]:
            reason = f"At {state}, plain: {expected[state]}; compiled: {found}"
            return Trial(DIFFERS, reason, positions)
    if together != [expected[state][0] for state in sound]:
        return Trial(DIFFERS, f"In one batch, compiled: {together}", positions)
    return Trial(AGREES, "", positions)


def _compiled(game: Any, program: Program) -> Rules:
    """Compiles only the kernels that the rule needs, which `prepared` would triple."""
    rules = CompiledRules(game, bits=program.bits)
    try:
        _apply(rules, program, [])
    except Exception:
        rules.prepared()  # gives the refusal that a user would see
        raise
    return rules


def _apply(rules: Rules, program: Program, states: list[int]) -> list[Any]:
    batch = as_keys(states, key_type(program.bits))
    if program.rule == "tier":
        return rules.tiers(batch).tolist()
    moves = rules.expand(batch, np.empty(MOVES, batch.dtype))
    groups = (as_ints(group) for group in np.split(moves.children, moves.ends))
    return list(zip(moves.endings.tolist(), groups, strict=False))


def _results(rules: Rules, program: Program, states: list[int]) -> list[Any] | str:
    """A result for each state, or the error's message, which has Python's own and its line."""
    try:
        return _apply(rules, program, states)
    except RulesError as error:
        return str(error)


@contextlib.contextmanager
def _states_run_plain(file: Path) -> Iterator[set[int]]:
    """Rules that hand every position back to Python would agree, and prove nothing."""
    states: set[int] = set()

    def note(frame: Any, event: str, _: Any) -> None:
        if frame.f_code.co_name in ("tier", "moves") and frame.f_code.co_filename == str(file):
            states.add(frame.f_locals["state"])

    sys.setprofile(note)
    try:
        yield states
    finally:
        sys.setprofile(None)


def _overflowing(program: Program, states: list[int]) -> set[int]:
    """The states at which some operator's or call's result is wider than compiled code holds."""
    found: set[int] = set()
    limit = 2 ** (max(program.bits, 128) + 63 if program.is_wide else 63)

    def watch(value: Any) -> Any:
        if isinstance(value, int) and not -limit <= value < limit:
            found.add(state)
        return value

    tree = ast.fix_missing_locations(_Watched().visit(ast.parse(program.source)))
    names: dict[str, Any] = {"watch": watch}
    exec(compile(tree, "<watched>", "exec"), names)
    rule = getattr(names["RandomGame"](), program.rule)
    for state in states:
        with contextlib.suppress(Exception):  # errors are counted from the plain rules
            list(rule(state)) if program.rule == "moves" else rule(state)
    return found


class _Watched(ast.NodeTransformer):
    def visit_BinOp(self, node: ast.expr) -> ast.expr:
        return ast.Call(ast.Name("watch", ast.Load()), [self.generic_visit(node)], [])

    visit_UnaryOp = visit_Call = visit_BinOp

    def visit_AugAssign(self, node: ast.AugAssign) -> list[ast.AST]:
        after = ast.parse(f"watch({ast.unparse(node.target)})").body
        return [self.generic_visit(node), *after]
