"""The block engine solves Rubik's Magic many positions at a time, and never visits a single move.

A position is a *layout*, which says who stands where, and the *faces* of its tiles. Each layout has
a *block* of bytes, with a row for each way that X's tiles can face and a column for each way that
O's can. A turn has two halves, a flip and a placement. Each half takes every position of one block
to a position of one other block, and only permutes the rows and columns. So the best over a
half-move is a permutation and a maximum, which the CPU does for 16 or 32 positions at once. The
engine goes forwards through the tiers to find what play reaches, and then backwards to score it.

    layouts.py   numbers the layouts and the faces
    kernels.py   makes half-moves on whole blocks, and scores finished positions
    listing.py   turns solved blocks into a table's rows
    engine.py    runs the two passes on the job's threads
"""

from games.kit.game import Game, chosen_start
from games.kit.traits import keeps_rules_of
from games.rubiks_magic import RubiksMagic
from solver.engines import Finding, finding_of
from solver.rows import Engine
from solver.runtime.job import Job

# From such a start play reaches a few thousand rows, while a large board's tier has millions.
_ENDGAME_EMPTY_CELLS = 4


def offer(game: Game, job: Job) -> Engine | None:
    """Returns the engine, or None. It restates the rules, so a subclass must have kept them."""
    if job.root is not None or not keeps_rules_of(game, RubiksMagic):
        return None
    assert isinstance(game, RubiksMagic)
    empty_cells = game.grid.full.bit_count() - game.tier(game.start())
    if chosen_start(game) and empty_cells <= _ENDGAME_EMPTY_CELLS:
        return None
    from solver.engines.blocks.engine import BlockEngine

    return BlockEngine(game, job) if BlockEngine.can_solve(game) else None


def find_value(game: Game, job: Job) -> Finding | None:
    """Finds the start's value by solving the whole game, which is quicker than a search."""
    engine = offer(game, job)
    return finding_of(game, engine) if engine else None
