"""Parquet's encodings of a page's numbers, before compression.

Parquet allows any width in bits. These use whole bytes, or widths that divide a byte, because zstd
finds repeats only where they fall on the same bits of a byte. The wider pages end up smaller.
"""

import functools
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from solver.store.thrift import varint, zigzag

Bytes = NDArray[np.uint8]

_MINIBLOCK = 32  # deltas that share a width
_BLOCK_MULTIPLE = 128
_LEAST_DELTA = zigzag(1)
_RUN_MULTIPLE = 8
#: NumPy packs shorter pages, so that a small game need not wait for a compiler.
_WORTH_COMPILING = 1 << 16


def bounds(integers: NDArray[Any]) -> tuple[int, int]:
    """The least and the greatest."""
    return _loops(len(integers)).bounds(integers)


def deltas(numbers: NDArray[np.int64]) -> tuple[bytes, tuple[int, int]]:
    """DELTA_BINARY_PACKED, for numbers that are not negative, and their bounds.

    There is one block, whose "least delta" is always 1, so consecutive numbers take no bits.
    Deltas wrap around, so a descent takes 64.
    """
    count, ends = len(numbers), (numbers.item(0), numbers.item(-1))
    block = _round_up(count, _BLOCK_MULTIPLE)
    header = _block_sizes(block, count) + zigzag(ends[0])
    if count == 1:
        return header, ends
    widths, packed = np.zeros(block // _MINIBLOCK, np.uint8), np.empty(8 * block, np.uint8)
    size = _loops(count).pack_deltas(numbers, widths, packed)
    may_descend = 64 in widths.tobytes()
    encoded = b"".join([header, _LEAST_DELTA, widths.data, packed.data[:size]])
    return encoded, bounds(numbers) if may_descend else ends


def indices(numbers: NDArray[Any], least: int, entries: int) -> bytes:
    """RLE_DICTIONARY as one bit-packed run, for a dictionary whose first entry is `least`."""
    width = 1
    while entries > 1 << width:
        width *= 2
    if spare := -len(numbers) % _RUN_MULTIPLE:
        numbers = np.append(numbers, np.full(spare, least, numbers.dtype))
    if width >= 8:
        packed = (numbers - least).astype(f"u{width // 8}")
    else:
        packed = np.empty(len(numbers) * width // 8, np.uint8)
        low_bytes = numbers.astype(np.int8, copy=False)  # enough to tell the entries apart
        _loops(len(numbers)).pack_indices(low_bytes, least, width, packed)
    return b"".join([width.to_bytes(), _run_header(len(numbers)), packed.data])


def definition_levels(present: NDArray[np.bool_]) -> bytes:
    """A bit for each row of a nullable column, clear for a null."""
    run = _run_header(len(present)) + np.packbits(present, bitorder="little").tobytes()
    return len(run).to_bytes(4, "little") + run


@functools.lru_cache
def _block_sizes(block: int, count: int) -> bytes:
    return varint(block) + varint(block // _MINIBLOCK) + varint(count)


@functools.lru_cache
def _run_header(count: int) -> bytes:
    return varint(_round_up(count, _RUN_MULTIPLE) // _RUN_MULTIPLE << 1 | 1)


def _round_up(count: int, multiple: int) -> int:
    return count + -count % multiple


class _Loops(NamedTuple):
    """Written twice, with the same results: below in NumPy, and in packing_kernels.py."""

    bounds: Callable[[NDArray[Any]], tuple[int, int]]
    pack_deltas: Callable[[NDArray[np.int64], Bytes, Bytes], int]
    pack_indices: Callable[[NDArray[np.int8], int, int, Bytes], None]


@functools.lru_cache
def _loops(count: int) -> _Loops:
    if count < _WORTH_COMPILING:
        return _Loops(_bounds, _pack_deltas, _pack_indices)
    from solver.store import packing_kernels as kernels

    return _Loops(kernels.bounds, kernels.pack_deltas, kernels.pack_indices)


def _bounds(integers: NDArray[Any]) -> tuple[int, int]:
    return int(integers.min()), int(integers.max())


def _pack_deltas(numbers: NDArray[np.int64], widths: Bytes, packed: Bytes) -> int:
    gaps = np.zeros((len(widths), _MINIBLOCK), np.uint64)
    gaps.flat[: len(numbers) - 1] = np.diff(numbers) - 1
    needed = gaps.max(axis=1, keepdims=True) >> np.arange(0, 64, 8, dtype=np.uint64) != 0
    widths[:] = 8 * needed.sum(axis=1)
    kept = gaps.view(np.uint8)[np.tile(needed, _MINIBLOCK)]
    packed[: len(kept)] = kept
    return len(kept)


def _pack_indices(numbers: NDArray[np.int8], least: int, width: int, packed: Bytes) -> None:
    packed[:] = (numbers - np.int64(least)).reshape(-1, 8 // width) @ (1 << np.arange(0, 8, width))
