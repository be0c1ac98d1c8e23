"""Runs an engine, and writes what it gives as a table. The heavy imports wait until then."""

import contextlib
import tempfile
import time
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from games.kit.game import DRAW, LOSS, WIN, Game
from games.loading.catalogue import title_of
from games.loading.spec import name_of
from games.loading.user_file import users_code
from solver.model.oracle import Oracle
from solver.model.results import Outcome, Summary
from solver.model.rows import Engine, Piece
from solver.model.valuations import valuation_of
from solver.runtime.job import Job
from solver.runtime.machine import memory_budget, thread_count, threads_within
from solver.runtime.os_errors import explain_os_errors
from solver.runtime.progress import QUIET, Progress
from solver.runtime.tuning import Tuning
from solver.runtime.workers import Workers
from solver.store.columns import Schema
from solver.store.manifest import Identity, Manifest, write_manifest
from solver.version import __version__


@dataclass(frozen=True)
class Resources:
    """What a solve may use. None stands for whatever the machine has."""

    threads: int | None = None
    memory: str | int | None = None
    cluster: str | None = None
    progress: Progress = QUIET
    tuning: Tuning = field(default_factory=Tuning)

    def __post_init__(self) -> None:
        """A wrong setting is refused even if the table is there, and before any work is touched."""
        if self.threads is not None:
            thread_count(self.threads)
        if self.memory is not None:
            memory_budget(self.memory)


def build_table(game: Game, identity: Identity, work: Path, resources: Resources) -> Path:
    """Solves the game. Returns the table's folder, which is inside `work`."""
    from solver.store.writer import write_parts

    began = time.perf_counter()
    folder = work / "table"
    with _running(game, resources, work) as (engine, job):
        waves = _checked_waves(game, engine, job) or engine.waves()
        schema = Schema(valuation_of(game), engine.has_loops())
        parts, census = write_parts(waves, job, work / "drafts", folder, schema)
        start = engine.start()
    by_value: Counter[int] = Counter()
    for (_, value, _), positions in census.items():
        by_value[value] += positions
    summary = {
        **_plain_outcome(start.values.item(0), start.remoteness.item(0)),
        **schema.valuation.summarise(None if start.details is None else start.details[0].tolist()),
        "positions": by_value.total(),
        **{"wins": by_value[WIN], "losses": by_value[LOSS], "draws": by_value[DRAW]},
        "rows": sum(part.rows for part in parts),
        "seconds": _seconds_since(began),
    }
    census_rows = [
        {"tier": tier, **_plain_outcome(value, remoteness), "positions": positions}
        for (tier, value, remoteness), positions in sorted(census.items())
        if positions
    ]
    about = __version__, name_of(game), title_of(game), identity
    write_manifest(folder, Manifest(*about, summary, census_rows, parts, schema.valuation.name))
    return folder


def solve_start(game: Game, resources: Resources, tables: Path) -> Summary:
    """The start's value alone, with no table."""
    began = time.perf_counter()
    # Workers on other machines share the tables folder, and not the temporary one.
    shared = None if resources.cluster in (None, "local") else tables
    with _temporary_folder(shared) as work, _running(game, resources, work) as (engine, job):
        for _ in _checked_waves(game, engine, job) or ():
            pass
        start = engine.start()
    return Summary(
        name_of(game),
        dict(game.options),
        **vars(valuation_of(game).outcome_at(start, 0)),
        **dict.fromkeys(("positions", "wins", "losses", "draws", "rows", "table")),
        seconds=_seconds_since(began),
    )


@contextlib.contextmanager
def oracle_below(game: Game, state: int, progress: Progress) -> Iterator[Oracle]:
    """Solves the positions that can follow a state, and stores nothing."""
    with (
        _temporary_folder() as work,
        _running(game, Resources(progress=progress), work, state) as (engine, job),
    ):
        for _ in _checked_waves(game, engine, job) or ():
            pass
        assert isinstance(engine, Oracle)  # only such an engine takes a job with a root
        yield engine


@contextlib.contextmanager
def _temporary_folder(parent: Path | None = None) -> Iterator[Path]:
    """Inside `parent`, or else the system's folder for such things."""
    place = (parent, "--tables") if parent else (Path(tempfile.gettempdir()), "$TMPDIR")
    with explain_os_errors(*place):
        place[0].mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(prefix=".solvox-", dir=parent) as folder:
            yield Path(folder)


@contextlib.contextmanager
def _running(
    game: Game, resources: Resources, work: Path, root: int | None = None
) -> Iterator[tuple[Engine, Job]]:
    from solver.engines.choose import engine_for
    from solver.rules.checking import quick_check

    memory = memory_budget(resources.memory)
    threads = threads_within(thread_count(resources.threads), memory)
    try:
        with users_code(), Workers(threads) as workers:
            quick_check(game)
            progress = _Relay(resources.progress)
            scratch, tuning = work / "scratch", resources.tuning
            job = Job(workers, memory, scratch, progress, resources.cluster, root, tuning)
            yield engine_for(game, job), job
    except _Stopped as stopped:
        raise stopped.args[0] from None


def _checked_waves(game: Game, engine: Engine, job: Job) -> Iterator[Sequence[Piece]] | None:
    """The engine's waves, with a user's symmetries checked at their rows. None if it has none."""
    from solver.rules.checking.solved import checked_waves, has_unproved_symmetry

    if not has_unproved_symmetry(game):
        return None
    return checked_waves(game, engine.waves(), job.workers, job.progress)


class _Stopped(BaseException):
    """Carries a caller's exception past the handlers that would blame the game's rules."""


class _Relay(Progress):
    def __init__(self, progress: Progress) -> None:
        self._progress = progress

    def update(self, stage: str, done: float, total: float | None) -> None:
        self._call(self._progress.update, stage, done, total)

    def notice(self, message: str) -> None:
        self._call(self._progress.notice, message)

    @staticmethod
    def _call(method: Callable[..., None], *arguments: Any) -> None:
        try:
            method(*arguments)
        except Exception as error:
            raise _Stopped(error) from None


def _plain_outcome(value: int, remoteness: int) -> dict[str, Any]:
    outcome = Outcome.from_row(value, remoteness)
    return {"value": outcome.value, "remoteness": outcome.remoteness}


def _seconds_since(began: float) -> float:
    return round(time.perf_counter() - began, 3)
