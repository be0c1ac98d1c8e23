"""Reads every row, and verifies the manifest's census and summary against them."""

import functools
from collections import Counter
from collections.abc import Iterator

import numpy as np

from games.kit.game import WIN
from solver.analysis.scanning import rules_for, scan
from solver.results import VALUE_NAMES
from solver.rows import NO_REMOTENESS, Piece
from solver.rules.plain import Rules
from solver.runtime.progress import Progress
from solver.tables.stored import StoredTable

#: Positions by tier, value and remoteness.
Counts = Counter[tuple[int, str | None, int | None]]

_CODE_COUNT = WIN + 1  # of values, NO_VALUE included


def read_every_row(
    table: StoredTable, pieces: list[Piece], progress: Progress
) -> tuple[Counts, dict[Piece, int]]:
    """The rows' own census, and each piece's last key. Reading refuses keys out of order."""
    count = functools.partial(_count, table, rules_for(table, len(table), progress))
    counts: Counts = Counter()
    last_keys = {}
    for some, keys in scan("Counting rows", pieces, count, table.tuning.scan_rows, progress):
        counts.update(some)
        last_keys.update(keys)
    return counts, last_keys


def census_faults(table: StoredTable, counts: Counts) -> Iterator[str]:
    census: Counts = Counter()
    for row in table.census:
        census[row.tier, row.value, row.remoteness] += row.positions
    for kind in sorted(census.keys() | counts.keys(), key=lambda kind: (kind[0], str(kind))):
        if census[kind] != counts[kind]:
            yield (
                f"The census counts {census[kind]:,} positions in tier {kind[0]} with value "
                f"{kind[1]} and remoteness {kind[2]}, but the rows stand for {counts[kind]:,}."
            )
    summary = table.summary
    for name, value in ("wins", "win"), ("losses", "loss"), ("draws", "draw"), ("positions", None):
        counted = sum(count for kind, count in counts.items() if value in (None, kind[1]))
        if (stated := getattr(summary, name)) != counted:
            yield f"The summary counts {stated:,} {name}, but the rows stand for {counted:,}."


def _count(
    table: StoredTable, rules: Rules, pieces: list[Piece]
) -> tuple[Counts, dict[Piece, int]]:
    counts: Counts = Counter()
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
                counts[piece.tier, VALUE_NAMES[code], remoteness] += int(positions[kind])
    return counts, last_keys
