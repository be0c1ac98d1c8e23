"""Turns picked rows into readable positions with their best moves."""

import itertools
from collections.abc import Iterator
from dataclasses import dataclass, field, fields

import numpy as np

from games.kit.errors import quoted
from games.kit.game import LOSS, WIN, Move
from games.loading.user_file import users_code
from games.text.position import legal_moves, position_of, write_position
from solver.analysis.export.picking import Picks
from solver.analysis.query import query_table
from solver.compile.rules import Rules
from solver.model.results import OPTIONAL, VALUE_NAMES, Chances, Result, ResultList
from solver.model.rows import NO_REMOTENESS
from solver.pipeline.table import Table, find

_MOVES_AT_ONCE = 1 << 18
_LETTERS_AT_ONCE = 1 << 24


@dataclass(frozen=True)
class ExportRow(Result):
    """A position that stands for its class: the `positions` that are symmetric to it."""

    position: str
    to_move: str
    value: str | None
    remoteness: int | None
    #: With a space between them. In a game of chance, the best for each throw.
    best_moves: str
    tier: int
    key: int
    positions: int
    chances: Chances | None = field(default=None, metadata=OPTIONAL)


class ExportRows(ResultList[ExportRow]):
    def _columns(self) -> list[str]:
        return [each.name for each in fields(ExportRow) if each.metadata != OPTIONAL]


@users_code()
def describe_rows(
    table: Table, rules: Rules, picks: Picks, unique_best: bool
) -> tuple[int, list[ExportRow]]:
    """Takes as many of the first picks as make one batch. Returns how many, and their rows."""
    game = table.game
    longest = max(1, _LETTERS_AT_ONCE // (1 + len(game.format(game.start()))))
    moves: list[list[Move]] = []
    count = 0
    for key in picks["key"][:longest].tolist():
        moves.append(legal_moves(game, key))
        if (count := count + len(moves[-1]) + 1) >= _MOVES_AT_ONCE:
            break
    return len(moves), list(_rows(table, rules, picks[: len(moves)], moves, unique_best))


def _rows(
    table: Table, rules: Rules, picks: Picks, moves: list[list[Move]], unique_best: bool
) -> Iterator[ExportRow]:
    game = table.game
    marks = iter(()) if game.throws else _mark_moves(table, rules, picks, moves)
    sizes = rules.class_sizes(picks["key"]).tolist()
    for (_, tier, key, value, plies), offered, size in zip(
        picks.tolist(), moves, sizes, strict=True
    ):
        marked = list(zip(offered, itertools.islice(marks, len(offered)), strict=False))
        if unique_best and sum(keeps_value for _, (keeps_value, _) in marked) != 1:
            continue
        position = position_of(game, key)
        text = write_position(game, position)
        best, chances = [move.name for move, (_, is_best) in marked if is_best], None
        if game.throws:
            answer = query_table(table, position)
            best, chances = [move.move for move in answer.moves if move.best], answer.chances
        if offered and not best:
            raise table.reader.fault(
                f"The table in {table.folder} disagrees with the rules at {quoted(text)}."
            )
        remoteness = None if plies == NO_REMOTENESS else plies
        yield ExportRow(
            text,
            position.to_move,
            VALUE_NAMES[value],
            remoteness,
            " ".join(best),
            tier,
            key,
            size,
            chances,
        )


def _mark_moves(
    table: Table, rules: Rules, picks: Picks, moves: list[list[Move]]
) -> Iterator[tuple[bool, bool]]:
    """For every move in turn: whether it keeps the value, and whether it is best."""
    states = np.array([move.state for offered in moves for move in offered], np.int64)
    keys = rules.canonical(states)
    found, children = find(table, np.stack([rules.tiers(keys), keys], 1))
    if not found.all():
        lacking = quoted(table.game.format(int(states[found.argmin()])))
        raise table.reader.fault(f"The table in {table.folder} has no row for {lacking}.")
    parents = np.repeat(picks, [len(offered) for offered in moves])
    keeps_value = WIN + LOSS - children.values == parents["value"]
    is_best = keeps_value & (children.remoteness == np.maximum(parents["plies"] - 1, NO_REMOTENESS))
    return zip(keeps_value.tolist(), is_best.tolist(), strict=True)
