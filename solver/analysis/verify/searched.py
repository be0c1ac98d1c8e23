"""Checks a sample of rows by a search, which sees no other row and shares no engine's code."""

import numpy as np

from games.kit.errors import ResourceError, quoted
from games.text.position import position_of, write_position
from solver.analysis.verify.blame import blame_table
from solver.oracle import Address
from solver.results import Outcome
from solver.rows import count_rows
from solver.runtime.job import Resources
from solver.runtime.progress import Progress, TimeLimit
from solver.tables.stored import StoredTable
from solver.tables.tableless import searching
from solver.values import describe

_ROWS = 2000
_PIECES_READ = 8  # of each tier
_SHARE_OF_TIME = 0.5  # of what checking every row may take


def check_by_search(table: StoredTable, seed: int, progress: Progress) -> int:
    """Returns how many rows were searched. Late ones go first, as the time may not reach to all."""
    sample = _sample(table, np.random.default_rng(seed))
    limit = TimeLimit(table.tuning.verify_seconds * _SHARE_OF_TIME)
    with searching(table.game, Resources(progress=progress, time_limit=limit)) as search:
        found = search.outcomes_in_time(list(sample))
    searched = 0
    for (address, stored), outcome in zip(sample.items(), found, strict=True):
        if isinstance(outcome, str):
            continue
        searched += 1
        if outcome is None or not _agrees(stored, outcome):
            name = quoted(write_position(table.game, position_of(table.game, address.key)))
            finding = describe(outcome) if outcome else "that no game reaches it"
            fault = f"It gives {name} as {describe(stored)}, but a search finds {finding}."
            raise blame_table(table, [fault])
    if not searched:
        raise ResourceError("A search could answer none of the sampled rows in time.")
    if searched < len(sample):
        progress.notice(f"{len(sample) - searched:,} sampled rows took too long to search.")
    return searched


def _agrees(stored: Outcome, found: Outcome) -> bool:
    is_unknown = found.value == "draw" and found.remoteness is None and stored.remoteness != 0
    same_length = is_unknown or stored.remoteness == found.remoteness
    return same_length and (stored.value, stored.margin) == (found.value, found.margin)


def _sample(table: StoredTable, random: np.random.Generator) -> dict[Address, Outcome]:
    """An equal share from each tier, as far as it has rows."""
    sample: dict[Address, Outcome] = {}
    tiers = sorted(
        (table.pieces(tier) for tier in random.permutation(list(table.tiers)).tolist()),
        key=count_rows,
    )
    for left, pieces in zip(range(len(tiers), 0, -1), tiers, strict=True):
        share = (_ROWS - len(sample)) // left
        chosen = random.permutation(len(pieces))[: min(share, _PIECES_READ)]
        for index in chosen:
            (rows,) = pieces[index].load()
            count = min(len(rows.keys), share // len(chosen))
            for at in random.choice(len(rows.keys), count, replace=False).tolist():
                address = Address(rows.tier, rows.keys.item(at))
                sample[address] = table.valuation.outcome_at(rows, at)
    return dict(sorted(sample.items(), key=lambda row: row[0], reverse=True))
