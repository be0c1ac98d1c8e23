"""Each way to fold one block into another does what NumPy's indexing does."""

import numba
import numpy as np
import pytest

from solver.engines.blocks.fold import Link, fold_by_shuffles, fold_bytewise
from solver.engines.blocks.layouts import Tier
from solver.engines.blocks.shuffles import LANES, SHUFFLES

WIDTHS = [1 << power for power in range(8)]
FOLDS = {1: fold_bytewise} | {lanes: fold_by_shuffles(lanes) for lanes in SHUFFLES}


@pytest.mark.parametrize("lanes", FOLDS)
def test_a_fold_takes_the_larger_of_a_block_and_its_permuted_source(lanes):
    fold = FOLDS[lanes]
    run = numba.njit(lambda *arguments: fold(*arguments))
    random = np.random.default_rng(lanes)
    no_layouts = np.empty(0, np.int64)
    shapes = [(a, b) for a in WIDTHS for b in WIDTHS if max(a, LANES) >= lanes]
    for cols, source_cols in shapes:
        rows, pitch, source_pitch = random.choice(WIDTHS), max(cols, LANES), max(source_cols, LANES)
        tier = Tier(0, no_layouts, no_layouts, rows, cols, pitch, rows * pitch)
        # Three of each: the middle ones are folded, and their neighbours must stay as they are.
        blocks = random.integers(256, size=(3, rows, pitch), dtype=np.uint8)
        sources = random.integers(256, size=(3, rows, source_pitch), dtype=np.uint8)
        row_map = random.integers(rows, size=rows, dtype=np.uint8)
        col_map = random.integers(source_cols, size=pitch, dtype=np.uint8)
        x_xor, o_xor = int(random.integers(rows)), int(random.integers(source_cols))

        expected = blocks.copy()
        expected[1] = np.maximum(blocks[1], sources[1][np.ix_(row_map ^ x_xor, col_map ^ o_xor)])
        link = Link(blocks[0].size, sources[0].size, 0, int(rows), x_xor, o_xor)
        run(
            tier, blocks.ravel(), source_pitch, sources.ravel(), np.hstack([row_map, col_map]), link
        )
        np.testing.assert_array_equal(blocks[:, :, :cols], expected[:, :, :cols])
