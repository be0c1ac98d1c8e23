"""Rewrites a table with faults in it, and with checksums and a census that hide them."""

import dataclasses
import itertools
from collections import Counter

import numpy as np

import solver
from solver.keys import as_ints, as_keys
from solver.results import Outcome
from solver.rows import Rows
from solver.tables.manifest import write_manifest
from solver.tables.parquet import Schema
from solver.tables.writer import write_part

_PART_ROWS = 70  # so that a tier has several parts


def forge(game, edit, *, recount=True, group_rows=_PART_ROWS):
    """`edit` changes a dict from (tier, key) to [value code, remoteness, *chances]."""
    table = solver.open_table(game)
    rows = _rows_of(table)
    edit(rows)
    for old in table.folder.glob("*.parquet"):
        old.unlink()
    form = Schema(table.reader.valuation, True, table.reader.key_type)
    parts = []
    for tier, group in itertools.groupby(sorted(rows), lambda address: address[0]):
        while some := list(itertools.islice(group, _PART_ROWS)):
            path = table.folder / f"part-{len(parts):05}.parquet"
            parts.append(write_part(path, [_chunk(tier, some, rows)], form, group_rows))
    manifest = table.reader.manifest
    summary, census = manifest.summary | {"rows": len(rows)}, manifest.census
    if recount:
        census, totals = _census(table.game, rows)
        summary |= totals
    write_manifest(
        table.folder, dataclasses.replace(manifest, parts=parts, summary=summary, census=census)
    )


def forge_as(game, other):
    """Gives a game the rows of another, as a faulty translation of its rules would."""
    theirs = _rows_of(solver.open_table(other))

    def replace(rows):
        rows.clear()
        rows.update(theirs)

    forge(game, replace)


def _rows_of(table):
    return {
        (chunk.tier, key): [int(chunk.values[at]), int(chunk.remoteness[at])]
        + ([] if chunk.details is None else chunk.details[at].tolist())
        for chunk in table.reader.chunks()
        for at, key in enumerate(as_ints(chunk.keys))
    }


def _chunk(tier, addresses, rows):
    keys = as_keys([key for _, key in addresses])
    values, remoteness = np.array([rows[address][:2] for address in addresses], np.int32).T
    details = np.array([rows[address][2:] for address in addresses])
    chances = details if details.size else None
    return Rows(tier, keys, values.astype(np.int8), remoteness, chances)


def _census(game, rows):
    kinds, values = Counter(), Counter()
    for (tier, key), row in rows.items():
        outcome = Outcome.from_row(*row[:2])
        kinds[tier, outcome.value, outcome.remoteness] += game.class_size(key)
        values[outcome.value] += game.class_size(key)
    names = "tier", "value", "remoteness", "positions"
    census = [dict(zip(names, (*kind, count), strict=True)) for kind, count in kinds.items()]
    totals = {"wins": values["win"], "draws": values["draw"], "losses": values["loss"]}
    return census, totals | {"positions": values.total()}
