"""What a cluster's worker does with a unit of work."""

import os
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from games.kit.errors import ResourceError
from solver.engines.general.budget import keep_freed_memory
from solver.version import __version__


@dataclass(frozen=True)
class Failure:
    """A unit's own error, returned so that it is never taken for one of the cluster's."""

    worker: str
    error: Exception


class Task:
    """A plain class, or Dask would search a unit's many arguments for tasks of its own."""

    def __init__(self, unit: Callable[[], Any], token: Path, version: str) -> None:
        self.unit, self.token, self.version = unit, token, version


def run_task(task: Task) -> Any:
    from distributed import get_worker

    worker = get_worker()
    require_setup(task.token, task.version, worker)  # each time: workers may join at any moment
    keep_freed_memory()
    try:
        return task.unit()
    except Exception as error:
        require_setup(task.token, task.version, worker)
        return Failure(worker.address, error)


def require_setup(token: Path, version: str, dask_worker: Any) -> None:
    """Runs on a worker. `Client.run` supplies the last argument, which it knows by its name."""
    name = f"The worker {dask_worker.address}"
    if version != __version__:
        raise ResourceError(f"{name} has solvox {__version__}, not {version}.")
    if not os.path.exists(token):
        raise ResourceError(
            f"{name} cannot see {token.parent}. "
            "Give --tables a folder that every machine has at the same path."
        )
