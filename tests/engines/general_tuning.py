"""Makes small games go the ways that large ones do."""

import dataclasses
from functools import partial

import pytest

from solver.engines import general
from solver.engines.general.budget import GeneralTuning
from solver.engines.general.engine import GeneralEngine

SHARDED = GeneralTuning(direct_rows=0)
#: This gives many shards, all of them on disk.
SMALL_SHARDS = dataclasses.replace(
    SHARDED, held_in_memory=0, fewest_keys=50, shards_per_worker=3, capacity=4000, loop_moves=1000
)


def with_slow(quick, slow):
    """Returns the cases of a test, with the later ones marked as slow."""
    return [*quick, *(pytest.param(case, marks=pytest.mark.slow) for case in slow)]


def tune(monkeypatch, tuning, **changes):
    """From now on, `solver.solve` gives the general engine this tuning."""
    tuning = dataclasses.replace(tuning, **changes)
    monkeypatch.setattr(general, "offer", partial(GeneralEngine, tuning=tuning))
