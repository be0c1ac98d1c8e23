"""Turns picked rows into readable positions with their best moves."""

import numpy as np

from games.loading.user_file import users_code
from games.text.position import LegalMove, legal_moves, position_of, write_position
from solver.analysis.export.picking import Picks
from solver.model.rows import Ints
from solver.model.walk import judge
from solver.present.export_file import ExportRow
from solver.rules.plain import Rules
from solver.store.stored_table import StoredTable

_MOVES_AT_ONCE = 1 << 18
_LETTERS_AT_ONCE = 1 << 24


@users_code()
def describe_rows(
    table: StoredTable, rules: Rules, picks: Picks, unique_best: bool
) -> tuple[int, list[ExportRow]]:
    """Takes as many of the first picks as make one batch. Returns how many, and their rows."""
    game = table.game
    longest = max(1, _LETTERS_AT_ONCE // (1 + len(game.format(game.start()))))
    moves: list[list[LegalMove]] = []
    count = 0
    for key in picks["key"][:longest].tolist():
        moves.append(legal_moves(game, key))
        if (count := count + len(moves[-1]) + 1) >= _MOVES_AT_ONCE:
            break
    picks = picks[: len(moves)]

    def addresses_of(states: Ints) -> Ints:
        keys = rules.canonical(states)
        return np.stack([rules.tiers(keys), keys], 1)

    keys, tiers = picks["key"].tolist(), picks["tier"].tolist()
    sizes, rows = rules.class_sizes(picks["key"]).tolist(), []
    judgements = judge(table, keys, moves, addresses_of)
    for tier, key, size, (outcome, judged) in zip(tiers, keys, sizes, judgements, strict=True):
        if unique_best and sum(each.outcome.value == outcome.value for each in judged) != 1:
            continue
        position = position_of(game, key)
        best = " ".join(each.move.name for each in judged if each.best)
        about = {"best_moves": best, "tier": tier, "key": key, "positions": size}
        about |= vars(outcome) | {"exact": None}  # as in the files, which have no such column
        rows.append(ExportRow(write_position(game, position), position.to_move, **about))
    return len(moves), rows
