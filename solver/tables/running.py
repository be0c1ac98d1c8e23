"""Sets a job up: checks the rules, starts the threads, and relays progress."""

import contextlib
import tempfile
from collections.abc import Callable, Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

from games.kit.game import Game
from solver.loading.user_files import users_code
from solver.rules.checking import quick_check
from solver.runtime.files import draft_in
from solver.runtime.job import Job, Resources
from solver.runtime.machine import memory_budget, thread_count, threads_within
from solver.runtime.os_errors import TooLargeError, explain_os_errors
from solver.runtime.progress import Progress, TimeLimit
from solver.runtime.workers import Workers
from solver.tables.identity import prepare_rules

#: What else to try when a job is refused for its size.
TRY_A_POSITION = (
    "A smaller board may fit. `solvox query GAME POSITION --search` or `--from-here` needs no "
    "table."
)
TRY_THE_VALUE = f"{TRY_A_POSITION} `solvox solve GAME --value-only` seeks the start's value alone."
TRY_LATER = "Give a later position, or use --search in place of --from-here."


@contextlib.contextmanager
def running(game: Game, resources: Resources, work: Path, advice: str = "") -> Iterator[Job]:
    """The job keeps its files in `work`. A refusal for size ends with the `advice`."""
    memory = memory_budget(resources.memory)
    # Rules that change their own data would change it under each other on several threads.
    wanted = thread_count(resources.threads) if prepare_rules(game) else 1
    threads = threads_within(wanted, memory)
    try:
        with users_code(), Workers(threads, wanted - threads) as workers:
            quick_check(game)
            yield Job(
                workers,
                memory,
                work / "scratch",
                _Relay(resources.progress, resources.time_limit),
                resources.cluster,
                tuning=resources.tuning,
                time_limit=resources.time_limit,
                trust_symmetries=resources.trust_symmetries,
            )
    except _Stopped as stopped:
        raise stopped.args[0] from None
    except TooLargeError as refusal:
        refusal.advice = advice
        raise


@contextlib.contextmanager
def running_briefly(
    game: Game,
    resources: Resources,
    advice: str = "",
    *,
    tables: Path | None = None,
    root: int | None = None,
) -> Iterator[Job]:
    """As `running`, in a temporary folder."""
    parent, setting = temporary_home(resources, tables)
    with explain_os_errors(parent, setting):
        parent.mkdir(parents=True, exist_ok=True)
        with draft_in(parent) as work:
            work.mkdir(mode=0o700)
            with running(game, resources, work, advice) as job:
                yield replace(job, root=root, disk_setting=setting)


def temporary_home(resources: Resources, tables: Path | None) -> tuple[Path, str]:
    """Where a job's temporary folder belongs, and the setting that chooses that."""
    # Workers on other machines share the tables folder, and not the system's temporary one.
    if tables and resources.cluster not in (None, "local"):
        return tables, "--tables"
    return Path(tempfile.gettempdir()), "$TMPDIR"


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
