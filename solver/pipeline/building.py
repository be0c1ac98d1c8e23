"""Runs an engine, and writes what it gives as a table."""

import contextlib
import json
import time
from collections import Counter
from pathlib import Path
from typing import Any

from games.kit.errors import ResourceError
from games.kit.game import Game
from games.loading.catalogue import title_of
from games.loading.spec import name_of
from solver.engines.choose import engine_for
from solver.engines.finding import checked, valuation_in
from solver.model.results import Outcome, count_fields
from solver.pipeline.identity.reads import WatchedPaths
from solver.pipeline.resources import Resources
from solver.pipeline.running import TRY_THE_VALUE, running
from solver.pipeline.trust import is_trusted, with_earlier_trust
from solver.runtime.os_errors import explain_os_errors
from solver.store import workspace
from solver.store.columns import Schema
from solver.store.manifest import TRUSTED, Identity, Manifest, write_manifest
from solver.store.writer import write_parts
from solver.version import __version__


def solve_into(
    paths: WatchedPaths, game: Game, identity: Identity, resources: Resources, force: bool
) -> None:
    with explain_os_errors(paths.folder.parent), workspace.locked(paths, resources.progress):
        if force or not paths.has_table():  # another process may just have solved it
            if paths.has_stale_work():
                workspace.clear_work(paths)
            with (
                workspace.work_folder(paths, _stamp(identity), resources.progress) as work,
                paths.recording() as with_record,
            ):
                table = workspace.finished_table(work)
                table = table or build_table(game, identity, work, resources)
                workspace.publish(with_record(table), paths)


def tidy_leftovers(paths: WatchedPaths, identity: Identity) -> None:
    """Of a solve that was killed. One that is running holds the lock, and is left alone."""
    with contextlib.suppress(OSError, ResourceError), workspace.locked(paths, None):
        if paths.has_stale_work():
            workspace.clear_work(paths)
        workspace.tidy(paths, _stamp(identity))


def _stamp(identity: Identity) -> str:
    return json.dumps([__version__, identity._asdict()])


def build_table(game: Game, identity: Identity, work: Path, resources: Resources) -> Path:
    """Solves the game. Returns the table's folder, which is inside `work`."""
    began = time.perf_counter()
    folder = work / "table"
    resources = with_earlier_trust(game, resources, work)
    with running(game, resources, work, TRY_THE_VALUE) as job:
        engine = engine_for(game, job)
        waves = checked(game, engine, job)
        schema = Schema(valuation_in(game, engine), engine.has_loops())
        parts, census = write_parts(waves, job, work / "drafts", folder, schema)
        start = engine.start()
    by_value: Counter[int] = Counter()
    for (_, value, _), positions in census.items():
        by_value[value] += positions
    summary = {
        **_plain_outcome(start.values.item(0), start.remoteness.item(0)),
        **schema.valuation.summarise(None if start.details is None else start.details[0].tolist()),
        **count_fields(by_value),
        "rows": sum(part.rows for part in parts),
        "seconds": round(time.perf_counter() - began, 3),
    }
    if is_trusted(game, resources):
        summary[TRUSTED] = True
    census_rows = [
        {"tier": tier, **_plain_outcome(value, remoteness), "positions": positions}
        for (tier, value, remoteness), positions in sorted(census.items())
        if positions
    ]
    about = __version__, name_of(game), title_of(game), identity
    write_manifest(folder, Manifest(*about, summary, census_rows, parts, schema.valuation.name))
    return folder


def _plain_outcome(value: int, remoteness: int) -> dict[str, Any]:
    outcome = Outcome.from_row(value, remoteness)
    return {"value": outcome.value, "remoteness": outcome.remoteness}
