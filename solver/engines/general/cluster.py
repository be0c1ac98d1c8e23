"""Runs the units of work on Dask. Workers get compiled rules, and exchange files in scratch."""

import contextlib
import logging
import re
import secrets
from collections.abc import Callable, Generator, Iterator, Sequence
from concurrent import futures
from pathlib import Path
from typing import Any, TypeVar

from games.errors import ResourceError, UsageError, quoted
from solver.engines.general.budget import Budget, keep_freed_memory
from solver.engines.job import Job
from solver.extras import require
from solver.faults import ResumableError
from solver.version import __version__
from solver.workers import Workers

T = TypeVar("T")

_ADDRESS = re.compile(r"((tcp|tls|wss?)://)?(\[[0-9a-fA-F:]+\]|[\w.-]+):[0-9]{1,5}", re.ASCII)
_CONNECT_SECONDS = 10
_WORKER_SECONDS = 60
_POLL_SECONDS = 1
_WORKER_BASE_BYTES = 400 << 20  # Python, Dask, numba and the compiler


@contextlib.contextmanager
def cluster_workers(address: str, job: Job, budget: Budget) -> Iterator[Workers]:
    """`address` is a scheduler's, or "local" for a process on this machine for each thread."""
    if address.lower() != "local" and not _ADDRESS.fullmatch(address):
        raise UsageError(
            f"{quoted(address)} is not a scheduler's address. "
            "Give --cluster local, or an address such as tcp://127.0.0.1:8786."
        )
    try:
        distributed = require("distributed", "cluster")
    except ResourceError as error:
        raise ResumableError(*error.args) from None
    job.scratch.mkdir(exist_ok=True)
    with contextlib.ExitStack() as stack:
        target = address
        if address.lower() == "local":
            target = stack.enter_context(_local_cluster(distributed, job))
        client = stack.enter_context(_connect(distributed, target))
        workers = _DaskWorkers(distributed, client, job)
        budget.share_with(workers.threads, workers.memory_each)
        yield workers


def _local_cluster(distributed: Any, job: Job) -> Any:
    return distributed.LocalCluster(
        n_workers=job.workers.threads,
        threads_per_worker=1,
        host="127.0.0.1",
        dashboard_address=None,
        scheduler_kwargs={"dashboard": False, "dashboard_address": "127.0.0.1:0"},
        memory_limit=0,  # the budget sizes the units, so Dask has nothing to spill
        local_directory=str(job.scratch.absolute()),
        silence_logs=logging.CRITICAL,
    )


def _connect(distributed: Any, target: Any) -> Any:
    try:
        return distributed.Client(target, timeout=_CONNECT_SECONDS, set_as_default=False)
    except OSError:
        raise ResumableError(
            f"No Dask scheduler answers at {quoted(target)}. Start one with `dask scheduler`."
        ) from None


class _DaskWorkers(Workers):
    def __init__(self, distributed: Any, client: Any, job: Job) -> None:
        self._distributed, self._client, self._job = distributed, client, job
        self._wait_for_a_worker()
        self._require_shared(job.scratch.absolute())
        workers = client.scheduler_info(n_workers=-1)["workers"].values()
        self.threads = sum(worker["nthreads"] for worker in workers)
        self.memory_each = min(
            (worker["memory_limit"] * 3 // 4 - _WORKER_BASE_BYTES) // worker["nthreads"]
            if worker["memory_limit"]
            else job.memory
            for worker in workers
        )

    def each(self, units: Sequence[Callable[[], T]]) -> Generator[tuple[int, T], None, None]:
        """Dask runs a unit again if its worker dies, which is harmless: see `Scratch`."""
        if len(units) == 1:
            yield 0, units[0]()
            return
        executor = self._client.get_executor(pure=False)
        try:
            with self._if_unreachable():
                pending = {executor.submit(_run, _Opaque(u)): i for i, u in enumerate(units)}
            while pending:
                finished, _ = futures.wait(pending, _POLL_SECONDS, futures.FIRST_COMPLETED)
                for future in finished:
                    yield pending.pop(future), future.result()
                if not finished:
                    self._wait_for_a_worker()
        except (self._distributed.KilledWorker, futures.CancelledError) as error:
            raise self._lost(type(error).__name__) from error
        finally:
            with contextlib.suppress(Exception):
                executor.shutdown(wait=False)

    def _wait_for_a_worker(self) -> None:
        with self._if_unreachable():
            if not self._client.nthreads():
                self._job.progress.notice("The cluster has no workers. Waiting for one.")
                self._client.wait_for_workers(1, timeout=_WORKER_SECONDS)

    @contextlib.contextmanager
    def _if_unreachable(self) -> Iterator[None]:
        try:
            yield
        except (OSError, RuntimeError, self._distributed.client.ClosedClientError) as error:
            raise self._lost(str(error) or type(error).__name__) from error

    def _require_shared(self, folder: Path) -> None:
        token = folder / secrets.token_hex(8)
        token.touch()
        try:
            with self._if_unreachable():
                answers = self._client.run(_inspect, token)
        except ImportError as error:
            raise ResumableError(
                f"Install solvox {__version__} on every worker: {error}."
            ) from None
        finally:
            token.unlink()
        for worker, (version, sees_token) in answers.items():
            if version != __version__:
                raise ResumableError(
                    f"The worker {worker} has solvox {version}, not {__version__}."
                )
            if not sees_token:
                raise ResumableError(
                    f"The worker {worker} cannot see {folder}. "
                    "Give --tables a folder that every machine has at the same path."
                )

    @staticmethod
    def _lost(why: str) -> ResumableError:
        return ResumableError(
            f"The cluster failed ({why}). Restore it, and run the command again to resume."
        )


class _Opaque:
    """Keeps Dask from searching a unit's many arguments for tasks of its own."""

    def __init__(self, unit: Callable[[], Any]) -> None:
        self.unit = unit


def _run(wrapped: _Opaque) -> Any:
    keep_freed_memory()
    return wrapped.unit()


def _inspect(token: Path) -> tuple[str, bool]:
    return __version__, token.exists()
