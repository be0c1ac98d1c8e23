"""Parquet's encodings of a page's numbers, before compression.

Parquet allows any width in bits. These use whole bytes, or widths that divide a byte, because zstd
finds repeats only where they fall on the same bits of a byte. The wider pages end up smaller.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from solver.rows import KeyRuns
from solver.tables.thrift import varint, zigzag

Bytes = NDArray[np.uint8]
#: A page of keys, and the least and greatest of them.
Deltas = tuple[bytes, tuple[int, int]]

_MINIBLOCK = 32  # deltas that share a width
_BLOCK_MULTIPLE = 128
_RUN_MULTIPLE = 8
#: NumPy packs shorter pages, so that a small game need not wait for a compiler.
_WORTH_COMPILING = 1 << 16


def deltas(numbers: NDArray[np.int64]) -> Deltas:
    """DELTA_BINARY_PACKED, for numbers that are not negative.

    There is one block, whose "least delta" is always 1, so consecutive numbers take no bits.
    Deltas wrap around, so a descent takes 64.
    """
    count, ends = len(numbers), (numbers.item(0), numbers.item(-1))
    widths, packed = np.zeros(_miniblocks(count), np.uint8), np.empty(_room(count), np.uint8)
    size = _quickest(count, pack_deltas)(numbers, widths, packed)
    may_descend = 64 in widths.tobytes()
    page = _delta_page(count, ends[0], widths, packed[:size])
    return page, (int(numbers.min()), int(numbers.max())) if may_descend else ends


def deltas_of_runs(runs: KeyRuns, rows: int) -> list[Deltas]:
    """What `deltas` gives for each page of `rows` keys. It looks only where a run begins."""
    from solver.tables.packing_kernels import pack_runs

    firsts = np.arange(0, len(runs), rows)
    widths = np.zeros((len(firsts), _miniblocks(rows)), np.uint8)
    packed = np.empty(
        min(len(firsts) * _room(rows), len(runs.starts) * _room(_MINIBLOCK)), np.uint8
    )
    cuts = np.zeros(len(firsts) + 1, np.int64)
    pack_runs(runs.starts, runs.offsets, rows, widths, packed, cuts)
    ends = zip(runs.take(firsts).tolist(), runs.take(firsts + rows - 1).tolist(), strict=True)
    return [
        (_delta_page(rows, first, widths[page], packed[cuts[page] : cuts[page + 1]]), (first, last))
        for page, (first, last) in enumerate(ends)
    ]


def indices(pages: NDArray[Any], least: int, entries: int) -> list[bytes]:
    """Each row of `pages` as one bit-packed run of RLE_DICTIONARY, whose first entry is `least`."""
    width = 1
    while entries > 1 << width:
        width *= 2
    if spare := -pages.shape[1] % _RUN_MULTIPLE:
        pages = np.hstack([pages, np.full((len(pages), spare), least, pages.dtype)])
    if width >= 8:
        packed = (pages - least).astype(f"u{width // 8}")
    else:
        packed = np.empty((len(pages), pages.shape[1] * width // 8), np.uint8)
        low_bytes = pages.astype(np.int8, copy=False)  # enough to tell the entries apart
        _quickest(pages.size, pack_indices)(low_bytes.ravel(), least, width, packed.ravel())
    header = width.to_bytes() + _run_header(pages.shape[1])
    return [header + page.data for page in packed]


def definition_levels(present: NDArray[np.bool_]) -> bytes:
    """A bit for each row of a nullable column, clear for a null."""
    run = _run_header(len(present)) + np.packbits(present, bitorder="little").tobytes()
    return len(run).to_bytes(4, "little") + run


def _delta_page(count: int, first: int, widths: Bytes, packed: Bytes) -> bytes:
    header = varint(len(widths) * _MINIBLOCK) + varint(len(widths)) + varint(count) + zigzag(first)
    return b"".join([header, zigzag(1), widths.data, packed.data]) if count > 1 else header


def _miniblocks(count: int) -> int:
    return (count + -count % _BLOCK_MULTIPLE) // _MINIBLOCK


def _room(count: int) -> int:
    """The most bytes that the deltas of so many numbers can take."""
    return 8 * (count + -count % _MINIBLOCK)


def _run_header(count: int) -> bytes:
    return varint((count + _RUN_MULTIPLE - 1) // _RUN_MULTIPLE << 1 | 1)


def _quickest(count: int, in_numpy: Any) -> Any:
    """A function below, or for a long page its twin, which has the same name and results."""
    if count < _WORTH_COMPILING:
        return in_numpy
    from solver.tables import packing_kernels

    return getattr(packing_kernels, in_numpy.__name__)


def pack_deltas(numbers: NDArray[np.int64], widths: Bytes, packed: Bytes) -> int:
    gaps = np.zeros((len(widths), _MINIBLOCK), np.uint64)
    gaps.flat[: len(numbers) - 1] = np.diff(numbers) - 1
    needed = gaps.max(axis=1, keepdims=True) >> np.arange(0, 64, 8, dtype=np.uint64) != 0
    widths[:] = 8 * needed.sum(axis=1)
    kept = gaps.view(np.uint8)[np.tile(needed, _MINIBLOCK)]
    packed[: len(kept)] = kept
    return len(kept)


def pack_indices(numbers: NDArray[np.int8], least: int, width: int, packed: Bytes) -> None:
    packed[:] = (numbers - np.int64(least)).reshape(-1, 8 // width) @ (1 << np.arange(0, 8, width))
