"""Takes over a table that another release made of a user's game, if every row of it is right.

Each release may digest the same rules differently, so such a table lies under another name. It may
also be wrong: releases have miscompiled rules, and have missed edits to them.
"""

import contextlib
import os
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from games.kit.errors import ResourceError, TableError
from games.kit.game import Game
from solver.runtime.files import Damage
from solver.runtime.job import Resources
from solver.tables.folders import TablePaths, tables_in
from solver.tables.identity import Place
from solver.tables.manifest import TRUSTED, Identity, read_manifest, write_manifest
from solver.tables.stored import StoredTable
from solver.version import __version__

_SAME_CHANCE = 1e-12  # far inside the bound, and far outside rounding


def adopted_table(game: Game, place: Place, resources: Resources) -> StoredTable | None:
    """The first older table that passes. One that fails is left where it is."""
    progress = resources.progress
    for paths, identity in older_tables(place):
        from solver.tables.verifying import check_table

        progress.notice(f"An older solvox made {paths.folder}. Checking every row before using it.")
        try:
            table = StoredTable(game, paths, identity, resources.tuning)
            check_table(table, every_row=True, progress=progress)
        except TableError as error:
            progress.notice(f"That table is not used, and is left where it is. {error}")
            continue
        if place.change_in(game):
            return None
        if table.summary.exact is False and not _has_proved_chances(table, resources):
            return _solved_again(game, place, resources)
        table.manifest.summary.pop(TRUSTED, None)
        try:
            _move(table, place)
        except (OSError, ResourceError):
            progress.notice(f"It cannot be moved to {place.paths.folder}, so each run checks it.")
            return StoredTable(game, paths, read_manifest(paths.homes()).identity, resources.tuning)
        return StoredTable(game, place.paths, place.identity, resources.tuning)
    return None


def older_tables(place: Place) -> Iterator[tuple[TablePaths, Identity]]:
    """The tables that may be for these rules: all but the digest of the source is the same."""
    ours, folder = place.identity, place.paths.folder
    if ours.source is None:
        return
    stem = folder.name.rpartition("_")[0]
    with contextlib.suppress(OSError):
        for paths in tables_in(folder.parent):
            if paths.folder.name.rpartition("_")[0] != stem:
                continue
            try:
                manifest = read_manifest(paths.homes())
            except (Damage, TableError):
                continue
            theirs = manifest.identity
            # The first two releases both call themselves 1.0.0, and wrote a shorter digest.
            is_older = manifest.solvox != __version__ or len(theirs.source or "") < len(ours.source)
            if theirs == ours or (is_older and theirs._replace(source=ours.source) == ours):
                yield paths, theirs


def _has_proved_chances(table: StoredTable, resources: Resources) -> bool:
    """Earlier releases had no bound on the chance of a draw, and only a solve can find one."""
    from solver.engines.general.engine import GeneralEngine
    from solver.tables.running import running_briefly

    with running_briefly(table.game, replace(resources, cluster=None)) as job:
        engine = GeneralEngine(table.game, job)
        for rows in table.chunks():
            shape, proved = rows.keys.shape, engine.lookup(rows.tier, rows.keys)[1]
            old = table.valuation.arrays(rows, shape)["chances"]
            new = engine.valuation.arrays(proved, shape)["chances"]
            if not np.allclose(old, new, rtol=0, atol=_SAME_CHANCE, equal_nan=True):
                return False
    return True


def _solved_again(game: Game, place: Place, resources: Resources) -> StoredTable:
    """The table that takes the place of an older one, whose other numbers are right."""
    from solver.tables.building import new_table, temporary_table

    resources.progress.notice("Some of its chances have no proved bound, so it is made again.")
    if os.access(place.paths.folder.parent, os.W_OK):
        return new_table(game, place, resources, force=False)
    return temporary_table(game, place, resources)


def _move(table: StoredTable, place: Place) -> None:
    """If it is stopped between its two steps, the next run checks the table and ends the move."""
    from solver.tables import workspace

    with workspace.locked(place.paths, None), workspace.locked(table.paths, None):
        if not place.paths.has_table():  # another process may just have moved it
            manifest = replace(table.manifest, solvox=__version__, identity=place.identity)
            write_manifest(table.folder, manifest)
            os.rename(table.folder, place.paths.folder)
