"""A cluster that goes wrong gives an error that names the cause, and costs no finished work."""

import os
import socket
import subprocess
import sys
from functools import partial
from pathlib import Path

import distributed
import httpx
import pytest

import solver
from solver.engines.general.budget import Budget
from solver.engines.general.cluster import cluster_workers
from solver.engines.general.scratch import ScratchDamagedError
from solver.runtime.job import Job
from solver.runtime.workers import Workers

pytestmark = [pytest.mark.full, pytest.mark.flagship, pytest.mark.timeout(300)]

GAME = "connect-four:cols=5,rows=4"
MEMORY = 8 << 30


@pytest.fixture(scope="module")
def client(tmp_path_factory):
    """Connects to a cluster on this machine, whose one worker is restarted if it dies."""
    folder = tmp_path_factory.mktemp("dask")
    options = {"host": "127.0.0.1", "dashboard_address": None, "threads_per_worker": 1}
    with (
        distributed.LocalCluster(n_workers=1, local_directory=folder, **options) as cluster,
        distributed.Client(cluster, set_as_default=False) as client,
    ):
        yield client


def run_on(address, folder, unit):
    with Workers(1) as threads:
        job = Job(threads, MEMORY, folder / "scratch", solver.Progress())
        with cluster_workers(address, job, Budget(MEMORY, 1)) as workers:
            return workers.run([unit, partial(int, 7)])


@pytest.mark.skipif(sys.platform != "linux", reason="needs /proc")
def test_a_late_worker_without_the_folder_is_named_and_the_work_is_kept(
    client, tmp_path, monkeypatch
):
    tables = "/proc/self/cwd/tables"  # one path, which only processes in `tmp_path` find
    monkeypatch.chdir(tmp_path)
    client.run(os.chdir, tmp_path)
    (tmp_path / "elsewhere").mkdir()
    address, late, notices = client.scheduler.address, [], []
    early = set(client.nthreads())

    class AddsAWorker(solver.Progress):
        def update(self, stage, done, total):
            if done > 20_000 and not late:
                command = [sys.executable, "-m", "distributed.cli.dask_worker", address]
                command += ["--host=127.0.0.1", "--no-nanny", "--no-dashboard", "--nthreads=1"]
                env = os.environ | {"PYTHONPATH": str(Path(solver.__file__).parents[1])}
                late.append(subprocess.Popen(command, cwd="elsewhere", env=env))
                client.wait_for_workers(2, timeout=120)

    class Listens(solver.Progress):
        def notice(self, message):
            notices.append(message)

    try:
        with pytest.raises(solver.ResourceError, match="cannot see") as caught:
            solver.solve(GAME, tables=tables, cluster=address, progress=AddsAWorker())
        (name,) = set(client.nthreads()) - early
        assert name in str(caught.value)
    finally:
        for process in late:
            process.terminate()
            process.wait()
    assert solver.solve(GAME, tables=tables, progress=Listens()).positions == 3_945_711
    assert notices == ["Resuming from the work of an earlier solve."]


def test_only_this_machine_can_find_the_work_damaged(client, tmp_path):
    here = os.getpid()

    def read(is_damaged):
        if is_damaged or os.getpid() != here:
            raise ScratchDamagedError

    address = client.scheduler.address
    with pytest.raises(ScratchDamagedError):
        run_on(address, tmp_path, partial(read, True))
    with pytest.raises(solver.ResourceError, match=r"The worker tcp://\S+ cannot read") as caught:
        run_on(address, tmp_path, partial(read, False))
    assert not isinstance(caught.value, ScratchDamagedError)


def test_a_unit_s_own_error_is_not_blamed_on_the_cluster(client, tmp_path):
    with pytest.raises(FileNotFoundError):
        run_on(client.scheduler.address, tmp_path, (tmp_path / "missing").read_text)


def test_a_unit_that_raises_when_it_is_run_again_gives_its_error(client, tmp_path):
    class DiesWhenFetched:
        def __reduce__(self):
            os._exit(1)

    def unit():
        (tmp_path / "once").touch(exist_ok=False)
        return DiesWhenFetched()

    with pytest.raises(FileExistsError):
        run_on(client.scheduler.address, tmp_path, unit)


def test_tls_without_certificates_is_explained(tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as server:
        address = f"tls://127.0.0.1:{server.getsockname()[1]}"
        with pytest.raises(solver.ResourceError, match="certificates"):
            run_on(address, tmp_path, int)


def test_a_local_cluster_admits_no_one_without_its_credentials(tmp_path):
    with Workers(1) as threads:
        job = Job(threads, MEMORY, tmp_path / "scratch", solver.Progress())
        with cluster_workers("local", job, Budget(MEMORY, 1)) as workers:
            ours = workers._client
            scheduler = ours.scheduler.address
            assert all(
                each.startswith("tls://127.0.0.1:") for each in [scheduler, *ours.nthreads()]
            )
            with pytest.raises((OSError, distributed.comm.core.FatalCommClosedError)):
                distributed.Client(scheduler, security=True, timeout=2, set_as_default=False)
            with pytest.raises(OSError):
                distributed.Client(scheduler.replace("tls", "tcp"), timeout=2, set_as_default=False)
            pages = f"http://127.0.0.1:{ours.cluster.scheduler.http_server.port}"
            assert httpx.get(f"{pages}/json/identity.json", trust_env=False).status_code == 404
            assert workers.run([partial(int, 6), partial(int, 7)]) == [6, 7]
