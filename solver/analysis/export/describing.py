"""Turns picked rows into readable positions with their best moves."""

import numpy as np

from games.kit.scoring import ending_of
from games.text.position import LegalMove, legal_moves, position_of, write_position
from solver.analysis.export.result import ExportRow
from solver.loading.user_files import users_code
from solver.oracle import judge
from solver.results import Outcome
from solver.rows import Rows
from solver.rules.plain import PlainRules, Rules
from solver.tables.stored import StoredTable

_MOVES_AT_ONCE = 1 << 18
_LETTERS_AT_ONCE = 1 << 24
_WIN_AT_ONCE = Outcome("win", 1)


@users_code()
def describe_rows(
    table: StoredTable, rules: Rules, picks: Rows, unique_best: bool
) -> tuple[int, list[ExportRow]]:
    """Takes as many of the first picks as make one batch. Returns how many, and their rows."""
    game, valuation = table.game, table.valuation
    longest = max(1, _LETTERS_AT_ONCE // (1 + len(game.format(game.start()))))
    # Reading scattered rows is the slow part, so what is known without them is noted here.
    known: dict[int, Outcome | None] = {}
    moves: list[list[LegalMove]] = []
    count = 0
    for index, key in enumerate(picks.keys[:longest].tolist()):
        known[key], legal = valuation.outcome_at(picks, index), legal_moves(game, key)
        if isinstance(rules, PlainRules):  # a larger export reads most row groups in any case
            for move in legal:
                if move.state not in known and (ending := ending_of(game, move.state)):
                    known[move.state] = valuation.ending(ending)
            if known[key] == _WIN_AT_ONCE and not unique_best:
                legal = [move for move in legal if move.state in known]
        moves.append(legal)
        if (count := count + len(legal) + 1) >= _MOVES_AT_ONCE:
            break

    def outcomes_of(states: list[int]) -> list[Outcome | None]:
        unknown = [state for state in dict.fromkeys(states) if state not in known]
        keys = rules.canonical(np.array(unknown, np.int64))
        found = table.outcomes(np.stack([rules.tiers(keys), keys], 1))
        known.update(zip(unknown, found, strict=True))
        return [known[state] for state in states]

    keys, rows = picks.keys[: len(moves)], []
    judgements = judge(table, keys.tolist(), moves, outcomes_of)
    facts = np.stack([rules.tiers(keys), keys, rules.class_sizes(keys)], 1).tolist()
    for (tier, key, size), (outcome, judged) in zip(facts, judgements, strict=True):
        if unique_best and sum(each.outcome.value == outcome.value for each in judged) != 1:
            continue
        position = position_of(game, key)
        best = " ".join(each.move.name for each in judged if each.best)
        about = {"best_moves": best, "tier": tier, "key": key, "positions": size}
        about |= vars(outcome) | {"exact": None}  # as in the files, which have no such column
        rows.append(ExportRow(write_position(game, position), position.to_move, **about))
    return len(moves), rows
