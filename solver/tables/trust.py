"""Tables and unfinished work that rest on symmetries which were taken on trust.

Only a run that trusts them too may answer from such a table. Any other checks every row first.
"""

import contextlib
import functools
from dataclasses import replace
from pathlib import Path

from games.kit.errors import ResourceError, TableError
from games.kit.game import Game
from solver.loading.catalogue import has_unproved_symmetry
from solver.rows import Piece
from solver.runtime.job import Resources
from solver.runtime.progress import Stage
from solver.tables.manifest import TRUSTED, read_manifest, write_manifest
from solver.tables.stored import StoredTable


def is_trusted(game: Game, resources: Resources) -> bool:
    """Whether a solve would skip a check that the game needs."""
    return resources.trust_symmetries and has_unproved_symmetry(game)


def with_earlier_trust(game: Game, resources: Resources, work: Path) -> Resources:
    """A solve that was begun on trust is finished on trust, so its table is marked as such."""
    mark = work / TRUSTED
    if is_trusted(game, resources):
        mark.touch()
    return replace(resources, trust_symmetries=mark.exists())


def checked_if_trusted(table: StoredTable, resources: Resources) -> StoredTable:
    """Returns the table. Raises RulesError, with the position, if a symmetry is false."""
    if TRUSTED not in table.manifest.summary or resources.trust_symmetries:
        return table
    resources.progress.notice(
        "This table took the symmetries on trust. Checking them now, as --trust-symmetries is "
        "not given."
    )
    _check_every_row(table, resources)
    record_checked(table)
    return table


def _check_every_row(table: StoredTable, resources: Resources) -> None:
    from solver.rules.checking.symmetry import check_classes, check_start
    from solver.rules.compiling import AdaptiveRules
    from solver.tables.running import running

    def check(piece: Piece) -> None:
        for rows in piece.load():
            check_classes(game, rules, rows.keys)

    game, pieces = table.game, table.pieces(*table.tiers)
    with running(game, resources, Path()) as job:  # the check writes nothing
        check_start(game, game.start())
        rules = AdaptiveRules(game, job.progress)
        stage = Stage("Checking symmetries", len(table), job.progress)
        for index, _ in job.workers.each([functools.partial(check, piece) for piece in pieces]):
            stage.advance(pieces[index].most_rows)


def record_checked(table: StoredTable) -> None:
    """Takes the mark off a table. One that cannot be written now is checked again next time."""
    from solver.tables import workspace

    if TRUSTED not in table.manifest.summary:
        return
    del table.manifest.summary[TRUSTED]
    with (
        contextlib.suppress(OSError, ResourceError, TableError),
        workspace.locked(table.paths, None),
    ):
        if read_manifest([table.folder]).parts == table.manifest.parts:
            write_manifest(table.folder, table.manifest)
