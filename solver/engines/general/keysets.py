"""Kernels for sets of keys, which are held as ascending arrays."""

from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from solver.rows import Ints, Places
from solver.runtime.jit import kernel
from solver.runtime.workers import Workers

_NEAR = 8
_WORTH_SPLITTING = 1 << 17  # keys to sort


def distinct(keys: Ints) -> Ints:
    """Sorts in place, and returns a view with no duplicates. Much faster than `np.unique`."""
    keys.sort()
    return keys[: _drop_duplicates(keys)]


def sorted_on(workers: Workers, key_sets: Sequence[NDArray[Any]]) -> NDArray[Any]:
    """All the keys, ascending. They are split at medians until each thread has its own range."""
    ends = np.cumsum([len(some) for some in key_sets])
    if ends[-1] <= _WORTH_SPLITTING:
        return np.sort(np.concatenate(key_sets))
    keys = np.empty(ends[-1], np.result_type(*{some.dtype for some in key_sets}))
    copies = zip(np.split(keys, ends[:-1]), key_sets, strict=True)
    workers.run([partial(np.copyto, *copy) for copy in copies])
    ranges = [keys]
    while len(ranges) < workers.threads and len(ranges[0]) > _WORTH_SPLITTING:
        workers.run([partial(some.partition, len(some) // 2) for some in ranges])
        ranges = [half for some in ranges for half in np.split(some, [len(some) // 2])]
    workers.run([some.sort for some in ranges])
    return keys


def without(keys: Ints, others: Ints) -> Ints:
    if not len(others):
        return keys
    return keys[others.take(places_in(others, keys)) != keys]


def by_tier(keys: Ints, tiers: Ints) -> dict[int, Ints]:
    """The keys of each tier, in their order."""
    if not len(keys):
        return {}
    low, high = extremes(tiers)
    if low == high:
        return {low: keys}
    if not 0 < high - low < max(len(keys), 256):  # too far apart to count into slots
        return {tier: keys[tiers == tier] for tier in np.unique(tiers).tolist()}
    grouped, ends = np.empty_like(keys), np.zeros(high - low + 2, np.int64)
    _group(keys, tiers, low, grouped, ends)
    bounds = [0, *ends.tolist()]
    return {
        low + offset: grouped[bounds[offset] : bounds[offset + 1]]
        for offset in range(high - low + 1)
        if bounds[offset] < bounds[offset + 1]
    }


def gather(array: NDArray[Any], places: Places, dtype: Any = None) -> NDArray[Any]:
    """`array[places]`, unchecked, without the copy that NumPy makes of 32-bit places."""
    gathered = np.empty((len(places), *array.shape[1:]), dtype or array.dtype)
    _gather(array, places, gathered)
    return gathered


@kernel
def scatter(array: NDArray[Any], places: Places, values: NDArray[Any]) -> None:
    """`array[places] = values`, likewise."""
    for i in range(len(places)):
        array[np.uint32(places[i])] = values[i]


@kernel
def _gather(array: NDArray[Any], places: Places, gathered: NDArray[Any]) -> None:
    for i in range(len(places)):
        gathered[i] = array[np.uint32(places[i])]


def places_in(keys: Ints, wanted: Ints) -> Places:
    """`keys.searchsorted(wanted)` for ascending `wanted`, in one pass. It stops at the last key."""
    places = np.empty(len(wanted), np.int32)
    _walk(keys, wanted, places)
    return places


@kernel
def _walk(keys: Ints, wanted: Ints, places: Places) -> None:
    at, last = 0, len(keys) - 1
    for i in range(len(wanted)):
        key = wanted[i]
        if at + _NEAR <= last and keys[np.uint64(at + _NEAR)] >= key:
            near = np.uint64(at)
            for step in range(_NEAR):  # counted, not searched, so there is no branch to mispredict
                at += keys[near + np.uint64(step)] < key
        else:
            stride = _NEAR
            while at + stride < last and keys[at + stride] < key:
                at, stride = at + stride, 2 * stride
            while stride:
                at += stride * (keys[min(at + stride - 1, last)] < key)
                stride >>= 1
            at = min(at, last)
        places[i] = at


@kernel
def _drop_duplicates(keys: Ints) -> int:
    kept, previous = 0, ~keys[0] if len(keys) else 0
    for key in keys:
        keys[kept] = key
        kept += key != previous
        previous = key
    return kept


@kernel
def extremes(numbers: Ints) -> tuple[int, int]:
    low = high = numbers[0]
    for i in range(len(numbers)):
        low, high = min(low, numbers[i]), max(high, numbers[i])
    return low, high


@kernel
def _group(keys: Ints, tiers: Ints, low: int, grouped: Ints, ends: Ints) -> None:
    for tier in tiers:
        ends[tier - low + 1] += 1
    for offset in range(1, len(ends)):
        ends[offset] += ends[offset - 1]
    for i in range(len(keys)):
        grouped[ends[tiers[i] - low]] = keys[i]
        ends[tiers[i] - low] += 1
