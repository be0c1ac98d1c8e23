"""A file system without `flock` still lets in one solve at a time."""

import contextlib
import errno
import os
import runpy
import subprocess
import sys
from unittest.mock import Mock

import pytest

import solver
from solver.runtime import files as locking
from solver.runtime.files import try_lock

fcntl = pytest.importorskip("fcntl")


@pytest.fixture(params=[errno.ENOSYS, errno.ENOLCK, errno.EOPNOTSUPP])
def no_flock(request, monkeypatch):
    def refuse(*_):
        raise OSError(request.param, os.strerror(request.param))

    monkeypatch.setattr(fcntl, "flock", refuse)


def test_it_solves_and_leaves_only_the_table(no_flock, tables):
    assert solver.solve("tictactoe").positions == 5478
    assert [path.name for path in tables.iterdir()] == ["tictactoe"]


def test_the_lock_still_keeps_others_out(no_flock, tmp_path):
    with contextlib.ExitStack() as held:
        assert [try_lock(tmp_path / "a.lock", held) for _ in range(3)] == [True, False, False]
    assert not list(tmp_path.iterdir())


def test_a_dead_holders_lock_is_broken(no_flock, tmp_path):
    script = (
        "import filelock, os, sys; lock = filelock.SoftFileLock(sys.argv[1]); "
        "lock.acquire(); os._exit(0)"
    )
    subprocess.run([sys.executable, "-c", script, tmp_path / "a.held"], check=True)
    with contextlib.ExitStack() as held:
        assert any(try_lock(tmp_path / "a.lock", held) for _ in range(2))


def test_a_network_share_on_macos_counts_as_having_no_flock(tmp_path, monkeypatch):
    monkeypatch.setattr(errno, "ENOTSUP", 45)  # there it differs from EOPNOTSUPP
    monkeypatch.setattr(fcntl, "flock", Mock(side_effect=OSError(45, "Operation not supported")))
    on_macos = runpy.run_path(locking.__file__)["try_lock"]
    with contextlib.ExitStack() as held:
        assert [on_macos(tmp_path / "a.lock", held) for _ in range(2)] == [True, False]
