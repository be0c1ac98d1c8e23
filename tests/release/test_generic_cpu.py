"""Code compiled for a CPU with no AVX2 gives the same results. test_blocks.py has that engine's."""

import json
import os
import subprocess
import sys

import pytest

import solver

pytestmark = pytest.mark.release

CONNECT_FOUR = "connect-four:cols=4,rows=4"


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("generic")


def on_generic_cpu(folder, *arguments):
    command = [sys.executable, "-m", "solver", *arguments, "--tables", folder, "--json"]
    env = os.environ | {"NUMBA_CPU_NAME": "generic", "NUMBA_CPU_FEATURES": ""}
    return json.loads(subprocess.check_output(command, env=env))


@pytest.mark.parametrize("game", ["quixo:side=3", "diox", CONNECT_FOUR])
def test_the_general_engine_and_verify(folder, game):
    on_generic_cpu(folder, "solve", game)
    generic, native = solver.open_table(game, tables=folder, solve=False), solver.open_table(game)
    assert list(generic) == list(native)
    assert generic.census == native.census
    assert on_generic_cpu(folder, "verify", game, "--all")["checked"] == len(native)


def test_compare(folder):
    games = CONNECT_FOUR, f"{CONNECT_FOUR},misere"
    generic, native = on_generic_cpu(folder, "compare", *games), solver.compare(*games).to_dict()
    assert sum(change["positions"] for change in generic["changes"]) == 161_029
    assert generic["changes"] == native["changes"]
