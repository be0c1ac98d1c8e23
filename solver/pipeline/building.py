"""Runs an engine, and writes what it gives as a table. The heavy imports wait until then."""

import contextlib
import itertools
import tempfile
import time
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from games.kit.filling import FillingGame
from games.kit.game import DRAW, LOSS, WIN, Game
from games.kit.traits import keeps_rules_of
from games.loading.catalogue import title_of
from games.loading.spec import name_of
from games.loading.user_file import users_code
from solver.model.finding import Finding
from solver.model.oracle import Oracle
from solver.model.results import Outcome, Summary
from solver.model.rows import Engine, Piece
from solver.model.valuations import valuation_of
from solver.model.valuations.base import Valuation
from solver.runtime.job import Job
from solver.runtime.machine import memory_budget, thread_count, threads_within
from solver.runtime.os_errors import (
    BY_POSITION,
    NO_TABLE,
    TooLargeError,
    advice_from_here,
    explain_os_errors,
)
from solver.runtime.progress import QUIET, Progress
from solver.runtime.time_limit import TimeLimit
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
    time_limit: TimeLimit = field(default_factory=TimeLimit)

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
    with running(game, resources, work) as job:
        engine = _engine(game, job)
        waves = _checked_waves(game, engine, job) or engine.waves()
        schema = Schema(_valuation(game, engine), engine.has_loops())
        parts, census = write_parts(waves, job, work / "drafts", folder, schema)
        start = engine.start()
    by_value: Counter[int] = Counter()
    for (_, value, _), positions in census.items():
        by_value[value] += positions
    summary = {
        **_plain_outcome(start.values.item(0), start.remoteness.item(0)),
        **schema.valuation.summarise(None if start.details is None else start.details[0].tolist()),
        **_count_fields(by_value),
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
    """The start's outcome, with no table."""
    began = time.perf_counter()
    with _tableless_job(game, resources, tables) as job:
        outcome = _start_outcome(game, _engine(game, job), job)
    return _summary(game, outcome, None, began)


def solve_value(game: Game, resources: Resources, tables: Path) -> Summary:
    """The start's value by the quickest engine, with no remoteness and no table."""
    from solver.engines.choose import quick_value

    began = time.perf_counter()
    with _tableless_job(game, resources, tables) as job:
        try:
            finding = quick_value(game, job) or _ordinary_value(game, job)
        except TooLargeError as refusal:
            raise TooLargeError(str(refusal).replace(NO_TABLE, BY_POSITION)) from None
    summary = _summary(game, finding.outcome, finding.counts, began)
    return replace(summary, remoteness=None, _value_engine=finding.engine)


def _ordinary_value(game: Game, job: Job) -> Finding:
    engine, counts = _engine(game, job), None
    if isinstance(game, FillingGame):  # it gives its counts whichever engine takes it
        counts = Counter[int]()
        for piece in itertools.chain.from_iterable(engine.waves()):
            for rows in piece.load():
                for (value, _), positions in rows.census.items():
                    counts[value] += positions
    return Finding(engine.name, _start_outcome(game, engine, job), counts)


def _start_outcome(game: Game, engine: Engine, job: Job) -> Outcome:
    for _ in _checked_waves(game, engine, job) or ():
        pass
    return _valuation(game, engine).outcome_at(engine.start(), 0)


def _valuation(game: Game, engine: Engine) -> Valuation:
    return engine.valuation if isinstance(engine, Oracle) else valuation_of(game)


def _summary(game: Game, outcome: Outcome, counts: dict[int, int] | None, began: float) -> Summary:
    return Summary(
        name_of(game),
        dict(game.options),
        **vars(outcome),
        **_count_fields(counts),
        rows=None,
        table=None,
        seconds=_seconds_since(began),
    )


def _count_fields(by_value: dict[int, int] | None) -> dict[str, Any]:
    values = {"wins": WIN, "losses": LOSS, "draws": DRAW}
    if by_value is None:
        return dict.fromkeys(["positions", *values])
    counts = {name: by_value.get(value, 0) for name, value in values.items()}
    return {"positions": sum(by_value.values()), **counts}


@contextlib.contextmanager
def _tableless_job(game: Game, resources: Resources, tables: Path) -> Iterator[Job]:
    # Workers on other machines share the tables folder, and not the temporary one.
    shared = None if resources.cluster in (None, "local") else tables
    with _temporary_folder(shared) as work, running(game, resources, work) as job:
        yield job


@contextlib.contextmanager
def oracle_below(game: Game, state: int, progress: Progress) -> Iterator[Oracle]:
    """Solves the positions that can follow a state, and stores nothing."""
    with (
        advice_from_here(),
        _temporary_folder() as work,
        running(game, Resources(progress=progress), work, state) as job,
    ):
        engine = _engine(game, job)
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
def running(game: Game, resources: Resources, work: Path, root: int | None = None) -> Iterator[Job]:
    from solver.rules.checking import quick_check

    memory = memory_budget(resources.memory)
    threads = threads_within(thread_count(resources.threads), memory)
    try:
        with users_code(), Workers(threads) as workers:
            quick_check(game)
            progress = _Relay(resources.progress, limit := resources.time_limit)
            scratch, tuning = work / "scratch", resources.tuning
            yield Job(workers, memory, scratch, progress, resources.cluster, root, tuning, limit)
    except _Stopped as stopped:
        raise stopped.args[0] from None


def _engine(game: Game, job: Job) -> Engine:
    from solver.engines.choose import engine_for

    return engine_for(game, job)


def _checked_waves(game: Game, engine: Engine, job: Job) -> Iterator[Sequence[Piece]] | None:
    """The engine's waves, with a user's symmetries checked at their rows. None if it has none."""
    from solver.rules.checking.solved import checked_waves, has_unproved_symmetry

    # A filling game's symmetries are proved by its masks.
    if keeps_rules_of(game, FillingGame) or not has_unproved_symmetry(game):
        return None
    return checked_waves(game, engine.waves(), job.workers, job.progress)


class _Stopped(BaseException):
    """Carries a caller's exception past the handlers that would blame the game's rules."""


class _Relay(Progress):
    def __init__(self, progress: Progress, time_limit: TimeLimit) -> None:
        self._progress, self._time_limit = progress, time_limit

    def update(self, stage: str, done: float, total: float | None) -> None:
        self._time_limit.check()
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
