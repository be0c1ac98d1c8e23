"""Turns picked rows into readable positions with their best moves."""

from functools import partial

import numpy as np
from numpy.typing import NDArray

from games.kit.errors import SolvoxError
from games.kit.game import LOSS, WIN, Game
from games.kit.scoring import result
from games.loading.user_file import users_code
from games.text.position import LegalMove, legal_moves, position_of, write_position
from solver.analysis.export.picking import Picks
from solver.model.oracle import Oracle
from solver.model.rows import Ints, Rows
from solver.model.walk import judge
from solver.present.export_file import ExportRow
from solver.rules.plain import PlainRules, Rules
from solver.runtime.machine import thread_count
from solver.runtime.workers import Workers
from solver.store.stored_table import StoredTable

_MOVES_AT_ONCE = 1 << 18
_LETTERS_AT_ONCE = 1 << 24
_GROUPS_WORTH_THREADS = 16


@users_code()
def describe_rows(
    table: StoredTable, rules: Rules, picks: Picks, unique_best: bool
) -> tuple[int, list[ExportRow]]:
    """Takes as many of the first picks as make one batch. Returns how many, and their rows."""
    game = table.game
    longest = max(1, _LETTERS_AT_ONCE // (1 + len(game.format(game.start()))))
    moves: list[list[LegalMove]] = []
    count = 0
    # Where a move wins at once, no other is best. Leaving those out spares reading their rows.
    trims = isinstance(rules, PlainRules) and table.valuation.is_forced and not unique_best
    for key in picks["key"][:longest].tolist():
        legal = legal_moves(game, key)
        moves.append((trims and _winning_at_once(game, legal)) or legal)
        if (count := count + len(moves[-1]) + 1) >= _MOVES_AT_ONCE:
            break
    picks = picks[: len(moves)]

    def addresses_of(states: Ints) -> Ints:
        keys = rules.canonical(states)
        return np.stack([rules.tiers(keys), keys], 1)

    keys, tiers = picks["key"].tolist(), picks["tier"].tolist()
    sizes, rows = rules.class_sizes(picks["key"]).tolist(), []
    judgements = judge(_Threaded(table), keys, moves, addresses_of)
    for tier, key, size, (outcome, judged) in zip(tiers, keys, sizes, judgements, strict=True):
        if unique_best and sum(each.outcome.value == outcome.value for each in judged) != 1:
            continue
        position = position_of(game, key)
        best = " ".join(each.move.name for each in judged if each.best)
        about = {"best_moves": best, "tier": tier, "key": key, "positions": size}
        about |= vars(outcome) | {"exact": None}  # as in the files, which have no such column
        rows.append(ExportRow(write_position(game, position), position.to_move, **about))
    return len(moves), rows


def _winning_at_once(game: Game, moves: list[LegalMove]) -> list[LegalMove]:
    return [move for move in moves if result(game, move.state) == (WIN if move.again else LOSS)]


class _Threaded(Oracle):
    """A table whose large tiers are read on every core, each taking a range of the keys."""

    def __init__(self, table: StoredTable) -> None:
        super().__init__(table.game)
        self._table, self.valuation = table, table.valuation

    def disagreement(self, position: str) -> SolvoxError:
        return self._table.disagreement(position)

    def lookup(self, tier: int, keys: Ints) -> tuple[NDArray[np.bool_], Rows]:
        table, threads = self._table, thread_count(None)
        if table.tiers.get(tier, 0) < _GROUPS_WORTH_THREADS * table.tuning.group_rows:
            return table.lookup(tier, keys)
        found, rows = np.zeros(len(keys), np.bool_), self.valuation.blank(tier, len(keys))
        shares = np.array_split(keys.argsort(), threads)
        with Workers(threads) as workers:
            answers = workers.run([partial(table.lookup, tier, keys[share]) for share in shares])
        for share, (is_there, some) in zip(shares, answers, strict=True):
            found[share] = is_there
            rows.fill(share, some)
        return found, rows
