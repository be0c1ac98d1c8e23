"""Chooses the moves of a small strategy, from the start onwards and a tier at a time.

A *target* is a class that a good move leads to. It serves every position that has such a move, and
it costs the prices of those of its replies that no chosen target has paid for. Choosing cheap
targets that serve all the positions is a weighted set cover, which is solved greedily.
"""

import heapq
from collections import deque
from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from games.kit.game import DRAW, LOSS, WIN, Value
from solver.analysis.strategy.turns import TurnMoves, Turns, Waiting, states_of, turn_array
from solver.keys import distinct, first_occurrences, locate
from solver.loading.user_files import users_code
from solver.oracle import Oracle
from solver.rows import NO_REMOTENESS, Bools, Ints
from solver.runtime.jit import inlined, kernel
from solver.runtime.progress import Progress

Prices = NDArray[np.float64]
#: Lists laid end to end: where each begins and the last ends, and their items.
Lists = tuple[Ints, Ints]

_PASSES = 6

_MOVES_AT_ONCE = 18_000_000  # a batch reads most of a tier, and shares targets only within itself
_GROWTH = 1.8  # the rows that a position is guessed to need, for each ply that is left
_LONGEST = 24  # plies, beyond which the guess stays the same
_REPLIES_WEIGHED = 20_000_000  # in a batch, as far as its positions can each keep a few targets
_FEWEST_TARGETS = 4
# A step on arrays costs as much as many positions do in plain Python. So after many steps in a row
# that each have few positions, play is followed position by position.
_FEW_POSITIONS = 16
_STEPS_BEFORE_FOLLOWING = 200
_MOST_FOLLOWED = 10_000  # positions, between reports of progress


class Chooser:
    def __init__(
        self, oracle: Oracle, turns: Turns, side: str, claim: Value, progress: Progress
    ) -> None:
        self._oracle, self._turns, self._side, self._claim = oracle, turns, side, claim
        self._progress, self._waiting = progress, Waiting(turns)
        self._covered = np.empty(0, np.int64)  # the classes that wait or are done, ascending
        self._rows = [np.empty((0, 2), np.int64)]

    def rows(self) -> Ints:
        """Returns the state of one position of each class, and the turn that its move leads to."""
        self._reach(self._turns.start(self._side))
        small_steps = 0
        while self._waiting:
            turns = self._waiting.take(self._waiting.lowest())
            small_steps = small_steps + 1 if len(turns) <= _FEW_POSITIONS else 0
            if small_steps > _STEPS_BEFORE_FOLLOWING:
                self._follow(turns)
            elif turns[0] < 0:  # the opponent goes first, as their moves may add to our turns
                self._waiting.add(turns[turns >= 0])
                for _, onward in self._turns.batches(turns[turns < 0], _MOVES_AT_ONCE):
                    self._reach(onward.children)
            else:
                for some, onward in self._turns.batches(turns, _MOVES_AT_ONCE):
                    self._choose(some, onward)
                    self._progress.update("Choosing moves", sum(map(len, self._rows)), None)
        return np.concatenate(self._rows)

    def _reach(self, turns: Ints) -> None:
        """Adds the turns to those that wait, unless their classes are covered already."""
        classes, firsts = np.unique(self._turns.classes(turns), return_index=True)
        is_new = ~locate(self._covered, classes)[0]
        self._cover(classes[is_new])
        self._waiting.add(turns[firsts[is_new]])

    def _cover(self, new: Ints) -> None:
        self._turns.require_room(2 * self._covered.nbytes)
        covered = self._covered.astype(np.result_type(self._covered, new), copy=False)
        self._covered = np.insert(covered, covered.searchsorted(new), new)

    @users_code()
    def _follow(self, turns: Ints) -> None:
        """Plays on from a few turns, one at a time, until play ends or branches out."""
        line, rows = deque(turns.tolist()), list[tuple[int, int]]()
        reached: set[int] = set()  # classes that are not yet in `_covered`

        def is_new(key: int) -> bool:
            at = self._covered.searchsorted(key)
            return key not in reached and key not in self._covered[at : at + 1]

        while 0 < len(line) <= 2 * _FEW_POSITIONS and len(reached) < _MOST_FOLLOWED:
            turn = line.popleft()
            children = self._turns.children_by_class(turn)
            if children and turn >= 0:
                key = self._quickest(turn, list(children), is_new)
                rows.append((turn, children[key]))
                children = {key: children[key]}
            for key in filter(is_new, children):
                reached.add(key)
                line.append(children[key])
        self._rows.append(turn_array(rows).reshape(-1, 2))
        self._cover(turn_array(sorted(reached)))
        if line:
            self._waiting.add(turn_array(line))
        self._progress.update("Choosing moves", sum(map(len, self._rows)), None)

    def _quickest(self, turn: int, classes: list[int], is_new: Callable[[int], bool]) -> int:
        """Returns the class to move to. A win must come nearer, and a covered class is free."""
        if len(classes) == 1:
            return classes[0]
        is_secure, plies, _ = self._look_up(turn_array(classes))
        good = {classes[at]: plies[at] for at in np.flatnonzero(is_secure)}
        if not good:
            raise self._disagreement(turn)
        if self._claim == WIN:
            return min(good, key=lambda key: (good[key], is_new(key)))
        return min(good, key=lambda key: (is_new(key), good[key]))

    def _choose(self, turns: Ints, onward: TurnMoves) -> None:
        """Gives each turn a move that costs no more rows if it has one, and else the cheapest."""
        _, parents, children = onward
        classes, targets = np.unique(self._turns.classes(children), return_inverse=True)
        is_secure, plies, tiers = self._look_up(classes)
        moves = np.flatnonzero(is_secure[targets])
        if self._claim == WIN:
            # A win must come nearer: by a later tier, which play cannot leave, or by fewer plies.
            nearest = np.full(len(turns), np.iinfo(np.int64).max)
            np.minimum.at(nearest, parents[moves], plies[targets[moves]])
            is_later = tiers[targets[moves]] > self._turns.tiers(turns[:1])
            moves = moves[is_later | (plies[targets[moves]] == nearest[parents[moves]])]
        is_stuck = onward.endings == 0
        is_stuck[parents[moves]] = False
        if is_stuck.any():
            raise self._disagreement(int(turns[is_stuck.argmax()]))

        ends_at_once = (plies == 0) | ((plies == 1) & (classes < 0) & (self._claim == WIN))
        is_free = ends_at_once | locate(self._covered, classes)[0]
        free = moves[is_free[targets[moves]]]
        free = free[np.lexsort((plies[targets[free]], parents[free]))]
        free = free[first_occurrences(parents[free])]
        is_open = onward.endings == 0
        is_open[parents[free]] = False
        moves = moves[is_open[parents[moves]]]
        chosen = moves[self._cheapest(parents[moves], targets[moves], classes, plies)]
        is_open[parents[chosen]] = False

        made = np.sort(np.append(free, chosen))
        self._rows.append(np.stack([turns[parents[made]], children[made]], 1))
        self._reach(children[made[~ends_at_once[targets[made]]]])
        self._waiting.add(turns[is_open])

    def _cheapest(self, parents: Ints, targets: Ints, classes: Ints, plies: Ints) -> Ints:
        """Picks one move for each parent. A parent whose replies do not fit in memory must wait."""
        if not len(parents):
            return parents
        moves = self._shortlist(parents, targets, classes, plies)
        listed, firsts = np.unique(targets[moves], return_index=True)
        listed = listed[np.argsort(firsts)]  # so that whole parents are left for later
        theirs = self._turns.moves(classes[listed], self._turns.moves_within(_MOVES_AT_ONCE))
        listed = listed[: len(theirs.endings)]
        numbers = np.full(len(classes), -1)
        numbers[listed] = np.arange(len(listed))
        moves = moves[numbers[targets[moves]] >= 0]
        positions, offered = parents[moves], numbers[targets[moves]]

        # After an extra turn, the position itself is what needs a row.
        is_ours = classes[listed] >= 0
        is_reply = ~is_ours[theirs.parents]
        owners = np.append(theirs.parents[is_reply], np.flatnonzero(is_ours))
        reached = np.append(theirs.children[is_reply], classes[listed][is_ours])
        replies, which = np.unique(self._turns.classes(reached), return_inverse=True)
        prices = _guessed_rows(self._look_up(replies)[1]) * ~locate(self._covered, replies)[0]
        pairs = distinct((owners * len(replies) + which)[prices[which] > 0])
        chosen = _set_cover(
            _lists_of(offered, positions, len(listed)),
            _lists_of(positions, offered, positions.max() + 1),
            _lists_of(*np.divmod(pairs, max(1, len(replies))), len(listed)),
            prices,
        )
        moves = moves[chosen[positions] == offered]
        return moves[first_occurrences(parents[moves])]

    def _shortlist(self, parents: Ints, targets: Ints, classes: Ints, plies: Ints) -> Ints:
        """Returns each parent's most promising moves, before their replies are known."""
        sharers = np.bincount(targets)[targets]
        order = np.lexsort((_guessed_rows(plies[targets]) / sharers, parents))
        starts = np.flatnonzero(first_occurrences(parents))
        ranks = np.arange(len(order)) - np.repeat(starts, np.diff(starts, append=len(order)))
        sample = self._turns.moves(classes[targets[order[starts[:100]]]], 0)
        replies = len(starts) * (1 + len(sample.children) // len(sample.endings))
        return order[ranks < max(_FEWEST_TARGETS, _REPLIES_WEIGHED // replies)]

    def _look_up(self, classes: Ints) -> tuple[Bools, Ints, Ints]:
        """Returns whether each class keeps the claim, its remoteness and its tier."""
        tiers = self._turns.tiers(classes)
        found, rows = self._oracle.find_keys(tiers, states_of(classes))
        if not found.all():
            raise self._disagreement(int(classes[found.argmin()]))
        values, plies = rows.values, rows.remoteness.astype(np.int64)
        values = np.where(classes < 0, WIN + LOSS - values, values)
        plies[plies == NO_REMOTENESS] = _LONGEST
        return (values == WIN) | ((values == DRAW) & (self._claim == DRAW)), plies, tiers

    def _disagreement(self, turn: int) -> Exception:
        return self._oracle.disagreement(self._turns.name(turn, self._side))


def _guessed_rows(plies: Ints) -> Prices:
    """Guesses the rows that positions will need, in whole numbers so that sums are exact."""
    return np.rint(16 * _GROWTH ** np.minimum(plies, _LONGEST)) * (plies > 0)


def _lists_of(owners: Ints, items: Ints, count: int) -> Lists:
    bounds = np.append(0, np.cumsum(np.bincount(owners, minlength=count)))
    return bounds, items[np.argsort(owners, kind="stable")]


def _set_cover(serves: Lists, offers: Lists, replies: Lists, prices: Prices) -> Ints:
    """Returns a target for each position, or -1 where it is offered none.

    `serves` lists each target's positions, `offers` each position's targets, and `replies` each
    target's replies.
    """
    chosen = np.full(len(offers[0]) - 1, -1)
    users = np.zeros(len(prices), np.int64)  # how many chosen targets allow each reply
    _choose_greedily(serves, replies, prices, users, chosen)
    _improve(serves, offers, replies, prices, users, chosen)
    return chosen


@kernel
def _choose_greedily(
    serves: Lists, replies: Lists, prices: Prices, users: Ints, chosen: Ints
) -> None:
    """Takes the target that costs least for each position that it newly serves, again and again."""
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
    """Returns the price of the target's replies that no chosen target has paid for."""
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
