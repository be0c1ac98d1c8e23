"""Solves and opens tables with sizes other than the defaults."""

import solver
from solver.runtime.job import Resources, Tuning
from solver.tables.solving import solved_table

#: Gives a small game's table the shape of a large one: many parts of many row groups.
TINY_GROUPS = 64


def tuned_table(game, *, force=False, threads=None, **tuning):
    resources = Resources(threads, tuning=Tuning(**tuning))
    return solved_table(solver.load_game(game), None, resources, force)
