"""Picks few moves that serve many positions: a weighted set cover, found greedily.

A *target* is a class that a good move leads to. It serves every position that has such a move,
and costs the prices of those of its replies that no chosen target has paid for.
"""

import heapq

import numpy as np
from numpy.typing import NDArray

from solver.rows import Ints
from solver.runtime.jit import inlined, kernel

Prices = NDArray[np.float64]
#: Lists laid end to end: where each begins and the last ends, and their items.
Lists = tuple[Ints, Ints]

_PASSES = 6


def lists_of(owners: Ints, items: Ints, count: int) -> Lists:
    bounds = np.append(0, np.cumsum(np.bincount(owners, minlength=count)))
    return bounds, items[np.argsort(owners, kind="stable")]


def cover(serves: Lists, offers: Lists, replies: Lists, prices: Prices) -> Ints:
    """A target for each position, or -1 where it is offered none."""
    chosen = np.full(len(offers[0]) - 1, -1)
    users = np.zeros(len(prices), np.int64)  # of each reply: the chosen targets that allow it
    _choose_greedily(serves, replies, prices, users, chosen)
    _improve(serves, offers, replies, prices, users, chosen)
    return chosen


@kernel
def _choose_greedily(
    serves: Lists, replies: Lists, prices: Prices, users: Ints, chosen: Ints
) -> None:
    """Takes the cheapest for each position that it newly serves, and so on."""
    queue = [(0.0, target) for target in range(len(serves[0]) - 1)]
    while queue:
        expected, target = heapq.heappop(queue)
        served = 0
        for position in _items(serves, target):
            served += chosen[position] < 0
        if not served:
            continue
        price = _unpaid(replies, prices, users, target) / served
        if price > expected:
            heapq.heappush(queue, (price, target))
            continue
        _use(replies, prices, users, target, 1)
        for position in _items(serves, target):
            if chosen[position] < 0:
                chosen[position] = target


@kernel
def _improve(
    serves: Lists, offers: Lists, replies: Lists, prices: Prices, users: Ints, chosen: Ints
) -> None:
    """Drops each target in turn, if its positions can be served as cheaply by others."""
    loads = np.zeros(len(serves[0]) - 1, np.int64)
    for target in chosen:
        if target >= 0:
            loads[target] += 1
    moved = np.empty(len(chosen), np.int64)
    for _ in range(_PASSES):
        for target in range(len(loads)):
            if not loads[target]:
                continue
            saving, count = _use(replies, prices, users, target, -1), 0
            for position in _items(serves, target):
                if chosen[position] != target:
                    continue
                best, least = target, np.inf
                for other in _items(offers, position):
                    if other != target and least:
                        price = 0.0 if loads[other] else _unpaid(replies, prices, users, other)
                        if price < least:
                            best, least = other, price
                saving -= least
                if saving < 0:
                    break
                if not loads[best]:
                    _use(replies, prices, users, best, 1)
                loads[best] += 1
                chosen[position], moved[count] = best, position
                count += 1
            if saving >= 0:
                loads[target] = 0
                continue
            _use(replies, prices, users, target, 1)
            for position in moved[:count]:
                loads[chosen[position]] -= 1
                if not loads[chosen[position]]:
                    _use(replies, prices, users, chosen[position], -1)
                chosen[position] = target


@inlined
def _items(lists: Lists, owner: int) -> Ints:
    return lists[1][lists[0][owner] : lists[0][owner + 1]]


@inlined
def _unpaid(replies: Lists, prices: Prices, users: Ints, target: int) -> float:
    total = 0.0
    for reply in _items(replies, target):
        if not users[reply]:
            total += prices[reply]
    return total


@inlined
def _use(replies: Lists, prices: Prices, users: Ints, target: int, change: int) -> float:
    """Takes up a target, or drops it. Returns the price of the replies that are then unused."""
    freed = 0.0
    for reply in _items(replies, target):
        users[reply] += change
        if not users[reply]:
            freed += prices[reply]
    return freed
