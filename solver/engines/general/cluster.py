"""Runs the units of work on Dask. Workers get compiled rules, and exchange files in scratch."""

import contextlib
import logging
import os
import queue
import re
import secrets
from collections.abc import Callable, Generator, Iterator, Sequence
from concurrent.futures import CancelledError
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar

from games.kit.errors import ResourceError, UsageError, quoted
from solver.engines.general.budget import Budget, keep_freed_memory
from solver.engines.general.scratch import ScratchDamagedError
from solver.runtime.job import Job
from solver.runtime.machine import require
from solver.runtime.workers import Workers
from solver.version import __version__

T = TypeVar("T")

_ADDRESS = re.compile(r"((tcp|tls|wss?)://)?(\[[0-9a-fA-F:]+\]|[\w.-]+):[0-9]{1,5}", re.ASCII)
_CONNECT_SECONDS = 10
_WORKER_SECONDS = 60
_POLL_SECONDS = 1
_FETCH_SECONDS = 15
_WORKER_BASE_BYTES = 400 << 20  # for Python, Dask, numba and the compiler


@contextlib.contextmanager
def cluster_workers(address: str, job: Job, budget: Budget) -> Iterator[Workers]:
    """Connects to a scheduler. The address "local" starts a process here for each thread."""
    if address.lower() != "local" and not _ADDRESS.fullmatch(address):
        raise UsageError(
            f"{quoted(address)} is not a scheduler's address. "
            "Give --cluster local, or an address such as tcp://127.0.0.1:8786."
        )
    distributed = require("distributed", "cluster")
    job.scratch.mkdir(exist_ok=True)
    with contextlib.ExitStack() as stack:
        target = address
        if address.lower() == "local":
            target = stack.enter_context(_local_cluster(distributed, job))
        client = stack.enter_context(_connect(distributed, target))
        token = job.scratch.absolute() / secrets.token_hex(8)  # proves that a worker has the folder
        token.touch()
        stack.callback(token.unlink, missing_ok=True)
        workers = _DaskWorkers(distributed, client, job, token)
        budget.share_with(workers.threads, workers.memory_each)
        yield workers


@contextlib.contextmanager
def _local_cluster(distributed: Any, job: Job) -> Iterator[Any]:
    """Starts a cluster that other users of the machine cannot enter, as Dask runs what it is sent.

    Each connection needs credentials that are made for this solve. Dask's web pages ask for none,
    so they are turned off.
    """
    require("cryptography", "cluster")
    no_pages = {f"distributed.{role}.http.routes": list[str]() for role in ("scheduler", "worker")}
    with (
        require("dask.config", "cluster").set(no_pages),
        distributed.LocalCluster(
            n_workers=job.workers.threads,
            threads_per_worker=1,
            host="127.0.0.1",
            security=True,
            dashboard_address=None,
            scheduler_kwargs={"dashboard": False, "dashboard_address": "127.0.0.1:0"},
            memory_limit=0,  # the budget sizes the units, so Dask has nothing to spill
            local_directory=str(job.scratch.absolute()),
            silence_logs=logging.CRITICAL,
        ) as cluster,
    ):
        yield cluster


def _connect(distributed: Any, target: Any) -> Any:
    try:
        return distributed.Client(target, timeout=_CONNECT_SECONDS, set_as_default=False)
    except OSError:
        raise ResourceError(
            f"No Dask scheduler answers at {quoted(target)}. Start one with `dask scheduler`."
        ) from None
    except (TypeError, distributed.comm.core.FatalCommClosedError) as error:
        if not str(target).startswith(("tls:", "wss:")):
            raise
        raise ResourceError(
            f"Cannot connect securely to {quoted(target)}. Give Dask its certificates, in the "
            "settings under distributed.comm.tls."
        ) from error


class _DaskWorkers(Workers):
    def __init__(self, distributed: Any, client: Any, job: Job, token: Path) -> None:
        self._distributed, self._client, self._job = distributed, client, job
        self._token = token
        self._wait_for_a_worker()
        with self._explaining_failures():
            client.run(_require_setup, token, __version__)
        workers = client.scheduler_info(n_workers=-1)["workers"].values()
        self.threads = sum(worker["nthreads"] for worker in workers)
        self.memory_each = min(
            (worker["memory_limit"] * 3 // 4 - _WORKER_BASE_BYTES) // worker["nthreads"]
            if worker["memory_limit"]
            else job.memory
            for worker in workers
        )

    def each(self, units: Sequence[Callable[[], T]]) -> Generator[tuple[int, T], None, None]:
        """Dask runs a unit again if its worker dies, which is harmless, as `scratch` explains."""
        if len(units) == 1:
            yield 0, units[0]()
            return
        # These are Dask's own futures. Its executor's never resolve if a unit's second run raises.
        pending: dict[Any, int] = {}
        finished: queue.SimpleQueue[Any] = queue.SimpleQueue()
        try:
            with self._explaining_failures():
                for index, unit in enumerate(units):
                    task = _Task(unit, self._token, __version__)
                    future = self._client.submit(_run_task, task, pure=False)
                    pending[future] = index
                    future.add_done_callback(finished.put)
            while pending:
                try:
                    future = finished.get(timeout=_POLL_SECONDS)
                except queue.Empty:
                    self._wait_for_a_worker()
                else:
                    index = pending.pop(future)
                    yield index, self._result(future, units[index])
        finally:
            if pending:
                with contextlib.suppress(Exception):
                    self._client.cancel(list(pending))

    def _result(self, future: Any, unit: Callable[[], T]) -> T:
        while True:
            # The result may have died with the last worker, and then it waits for a new one.
            with self._explaining_failures(), contextlib.suppress(TimeoutError):
                outcome = future.result(timeout=_FETCH_SECONDS)
                break
            self._wait_for_a_worker()
        if not isinstance(outcome, _Failure):
            return outcome
        if isinstance(outcome.error, ScratchDamagedError):
            unit()  # work is discarded as damaged only if it fails on this machine too
            raise ResourceError(
                f"The worker {outcome.worker} cannot read files in {self._token.parent} that are "
                "sound here. Check its mount of that folder, or stop it."
            )
        raise outcome.error

    def _wait_for_a_worker(self) -> None:
        with self._explaining_failures():
            if not self._client.nthreads():
                self._job.progress.notice("The cluster has no workers. Waiting for one.")
                self._client.wait_for_workers(1, timeout=_WORKER_SECONDS)

    @contextlib.contextmanager
    def _explaining_failures(self) -> Iterator[None]:
        dask_errors = self._distributed.KilledWorker, self._distributed.client.ClosedClientError
        try:
            yield
        except ImportError as error:
            raise ResourceError(
                f"Install solvox {__version__} on the scheduler and every worker: {error}."
            ) from error
        except (OSError, RuntimeError, CancelledError, *dask_errors) as error:
            why = str(error).partition("\n")[0].rstrip(".") or type(error).__name__
            raise ResourceError(
                f"The cluster failed ({why}). Check that its scheduler and workers are running, "
                f"and have solvox {__version__}."
            ) from error


@dataclass(frozen=True)
class _Failure:
    """A unit's own error. It is returned and not raised, so that the cluster is not blamed."""

    worker: str
    error: Exception


class _Task:
    """Hides a unit from Dask, which would search the arguments of a tuple or a dataclass."""

    def __init__(self, unit: Callable[[], Any], token: Path, version: str) -> None:
        self.unit, self.token, self.version = unit, token, version


def _run_task(task: _Task) -> Any:
    """Runs on a worker. Its setup is checked each time, as workers may join at any moment."""
    from distributed import get_worker

    worker = get_worker()
    _require_setup(task.token, task.version, worker)
    keep_freed_memory()
    try:
        return task.unit()
    except Exception as error:
        _require_setup(task.token, task.version, worker)
        return _Failure(worker.address, error)


def _require_setup(token: Path, version: str, dask_worker: Any) -> None:
    """Runs on a worker. `Client.run` supplies the last argument, which it knows by its name."""
    name = f"The worker {dask_worker.address}"
    if version != __version__:
        raise ResourceError(f"{name} has solvox {__version__}, not {version}.")
    if not os.path.exists(token):
        raise ResourceError(
            f"{name} cannot see {token.parent}. "
            "Give --tables a folder that every machine has at the same path."
        )
