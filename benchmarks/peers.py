"""Runs other solvers, as whole processes like ours."""

import json
import os
import re
import subprocess
import sys
import tempfile
from pathlib import Path

from benchmarks.timing import Timing, folder_bytes, require, run

BASELINE = "C baseline, values only"

_VALUE_ITERATION = """
import pyspiel
from open_spiel.python.algorithms.value_iteration import value_iteration

game = pyspiel.load_game("connect_four", {"rows": 4, "columns": 4})
# Without cyclic_game it would walk every game, not every position.
values = value_iteration(game, depth_limit=-1, threshold=0.01, cyclic_game=True)
print(len(values), values[str(game.new_initial_state())])
"""
_GAMESMAN_QUIXO_4X4 = ("quixo", "1")
# A pool of 2**24 nodes, as its README gives for this board; then the columns and the rows.
_BOCK_6X4 = ("24", "6", "4")


def build_baseline(folder: Path, name: str) -> Path:
    program = folder / name
    source = Path(__file__).with_name(f"{name}.c")
    compiler = os.environ.get("CC", "cc")
    try:
        subprocess.run(
            [compiler, "-O3", "-march=native", "-fopenmp", source, "-o", program], check=True
        )
    except (OSError, subprocess.CalledProcessError) as error:
        require(False, f"The baseline needs a C compiler with OpenMP, in $CC or as cc: {error}")
    return program


def baseline(program: Path) -> Timing:
    timing = run([program, "3", "0", "0"])
    require(timing.output.split() == ["win", "16"], f"The baseline printed {timing.output!r}.")
    return timing


def open_spiel() -> Timing:
    timing = run([sys.executable, "-c", _VALUE_ITERATION])
    states, value = timing.output.split()[-2:]
    require((states, float(value)) == ("161029", 0), f"OpenSpiel printed {timing.output!r}.")
    return timing


def bock(program: Path) -> Timing:
    """Runs `solve.out` of github.com/markus7800/Connect4-Strong-Solver, on Connect Four 6x4."""
    with tempfile.TemporaryDirectory() as folder:
        timing = run([program, *_BOCK_6X4], folder)
    positions = re.findall(r"Total number of positions.*: (\d+)", timing.output)
    start = re.findall(r"win=\d+ draw=\d+ loss=\d+", timing.output)[-1:]  # it ends at ply 0
    found = positions + start
    require(found == ["94910577", "win=0 draw=0 loss=1"], f"Böck's solver found {found}.")
    return timing


def gamesman_one(program: Path) -> tuple[Timing, int]:
    """Times GamesmanOne on Quixo 4x4. Also returns the bytes that it stored."""
    with tempfile.TemporaryDirectory() as folder:  # it keeps its tables where it is run
        timing = run([program, "--quiet", "solve", *_GAMESMAN_QUIXO_4X4], folder)
        stored = folder_bytes(Path(folder))
        start = json.loads(run([program, "getstart", *_GAMESMAN_QUIXO_4X4], folder).output)
        query = run([program, "query", *_GAMESMAN_QUIXO_4X4, start["position"]], folder)
    answer = json.loads(query.output)
    found = answer["positionValue"], answer["remoteness"]
    require(found == ("win", 21), f"GamesmanOne found {found}.")
    return timing, stored
