"""Other solvers, run as whole processes like ours."""

import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path

from benchmarks.timing import Timing, require, run

_VALUE_ITERATION = """
import pyspiel
from open_spiel.python.algorithms.value_iteration import value_iteration

game = pyspiel.load_game("connect_four", {"rows": 4, "columns": 4})
# Without cyclic_game it would walk every game, not every position.
values = value_iteration(game, depth_limit=-1, threshold=0.01, cyclic_game=True)
print(len(values), values[str(game.new_initial_state())])
"""
_GAMESMAN_QUIXO_4X4 = ("quixo", "1")


def build_baseline(folder: Path) -> Path:
    program = folder / "magic_baseline"
    source = Path(__file__).with_name("magic_baseline.c")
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


def gamesman_one(program: Path) -> Timing:
    with tempfile.TemporaryDirectory() as folder:  # it keeps its tables where it is run
        timing = run([program, "--quiet", "solve", *_GAMESMAN_QUIXO_4X4], folder)
        start = json.loads(run([program, "getstart", *_GAMESMAN_QUIXO_4X4], folder).output)
        query = run([program, "query", *_GAMESMAN_QUIXO_4X4, start["position"]], folder)
    answer = json.loads(query.output)
    found = answer["positionValue"], answer["remoteness"]
    require(found == ("win", 21), f"GamesmanOne found {found}.")
    return timing
