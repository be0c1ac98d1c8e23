"""Reads every row, and holds the manifest's census and summary against them."""

import functools
from collections import Counter
from collections.abc import Iterator, Sequence

import numpy as np

from games.kit.game import WIN
from solver.analysis.scanning import Scan, rules_for
from solver.model.results import VALUE_NAMES, Outcome, outcome_fields
from solver.model.rows import NO_REMOTENESS, Piece
from solver.rules.plain import Rules
from solver.runtime.progress import Progress
from solver.store.stored_table import StoredTable

Tally = Counter[tuple[int, str | None, int | None]]

_UNIT_ROWS = 1 << 21
_CODE_COUNT = WIN + 1  # of values, NO_VALUE included


def read_every_row(
    table: StoredTable, pieces: Sequence[Piece], progress: Progress
) -> tuple[Tally, dict[Piece, int]]:
    """The rows' own census, and each piece's last key. Reading refuses keys out of order."""
    count = functools.partial(_count, table, rules_for(table.game, len(table), progress))
    tally: Tally = Counter()
    last_keys = {}
    for some, keys in Scan("Counting rows", len(table), progress).over(pieces, count, _UNIT_ROWS):
        tally.update(some)
        last_keys.update(keys)
    return tally, last_keys


def census_faults(table: StoredTable, tally: Tally) -> Iterator[str]:
    census: Tally = Counter()
    for row in table.census:
        census[row.tier, row.value, row.remoteness] += row.positions
    for kind in sorted(census.keys() | tally.keys(), key=lambda kind: (kind[0], str(kind))):
        if census[kind] != tally[kind]:
            yield (
                f"The census counts {census[kind]:,} positions in tier {kind[0]} with value "
                f"{kind[1]} and remoteness {kind[2]}, but the rows stand for {tally[kind]:,}."
            )
    summary = table.summary
    for name, value in ("wins", "win"), ("losses", "loss"), ("draws", "draw"), ("positions", None):
        counted = sum(count for kind, count in tally.items() if value in (None, kind[1]))
        if (stated := getattr(summary, name)) != counted:
            yield f"The summary counts {stated:,} {name}, but the rows stand for {counted:,}."


def stated_start(table: StoredTable) -> Outcome:
    return Outcome(**outcome_fields(table.summary))


def _count(table: StoredTable, rules: Rules, pieces: list[Piece]) -> tuple[Tally, dict[Piece, int]]:
    tally: Tally = Counter()
    last_keys = {}
    for piece in pieces:
        for rows in piece.load():
            last_keys[piece] = int(rows.keys[-1])
            least, most = int(rows.remoteness.min()), int(rows.remoteness.max())
            if least < NO_REMOTENESS or most >= len(table):  # no best line meets a row twice
                raise table.fault(
                    f"{table.folder} has an impossible remoteness in tier {piece.tier}: "
                    f"{least if least < NO_REMOTENESS else most:,}."
                )
            kinds = (rows.remoteness - np.int64(least)) * _CODE_COUNT + rows.values
            positions = np.bincount(kinds, rules.class_sizes(rows.keys))
            for kind in np.flatnonzero(positions).tolist():
                plies, code = least + kind // _CODE_COUNT, kind % _CODE_COUNT
                remoteness = None if plies == NO_REMOTENESS else plies
                tally[piece.tier, VALUE_NAMES[code], remoteness] += int(positions[kind])
    return tally, last_keys
