"""Solves Rubik's Magic a block of positions at a time, never visiting a move on its own.

A position is a *layout* (who stands where) and the *faces* of its tiles. A layout has a *block* of
bytes: a row for each way X's tiles can face and a column for each of O's, up to swapping a
player's two faces. A half of a turn (flip, or place) takes a whole block to another by permuting
rows and columns, which a vector shuffle does for 16 or 32 positions at once.

    layouts.py   numbers the layouts of a tier
    faces.py     how a half-move permutes a block's rows and columns
    fold.py      applies such a permutation, with shuffles.py or without
    moves.py     the half-moves, forwards and backwards
    endings.py   finished positions, and what a byte says
    listing.py   blocks -> rows and their census
    starts.py    where play begins in the blocks
    passes.py    forwards for what play reaches, backwards for the scores
    engine.py    memory, disk and the pieces for the store; meter.py counts progress
"""

from games.kit.game import Game, chosen_start
from games.kit.traits import keeps_rules_of
from games.rubiks_magic import RubiksMagic
from solver.engines import Finding, finding_of
from solver.rows import Engine
from solver.runtime.job import Job

# From here on play reaches a few thousand classes, while a large board's tier has millions.
_ENDGAME_EMPTY_CELLS = 4


def offer(game: Game, job: Job) -> Engine | None:
    """This engine restates the rules, so it cannot take a subclass that has changed them."""
    if job.root is not None or not keeps_rules_of(game, RubiksMagic):
        return None
    assert isinstance(game, RubiksMagic)
    empty_cells = game.grid.full.bit_count() - game.tier(game.start())
    if chosen_start(game) and empty_cells <= _ENDGAME_EMPTY_CELLS:
        return None
    from solver.engines.blocks.engine import BlockEngine

    return BlockEngine(game, job) if BlockEngine.can_solve(game) else None


def find_value(game: Game, job: Job) -> Finding | None:
    """It solves the whole game sooner than a search proves the start."""
    engine = offer(game, job)
    return finding_of(game, engine) if engine else None
