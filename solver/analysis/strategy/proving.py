"""Plays a strategy against every reply, from the rules alone.

It follows the positions themselves, and not their classes. A symmetry only says which row to read
and which legal move matches that row's, so a false one cannot make a bad strategy pass.
"""

import os
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from games.kit.errors import RulesError, TableError
from games.kit.game import LOSS, WIN, Value
from solver.analysis.strategy.book import Book, read_book, rows_in
from solver.analysis.strategy.turns import (
    TurnMoves,
    Turns,
    Waiting,
    require_plain_result,
    turn_array,
)
from solver.io.output_file import File
from solver.io.report import Report, Section
from solver.keys import distinct, first_occurrences, locate
from solver.loading.spec import GameLike, load_game, name_of
from solver.results import Result
from solver.rows import Bools, Ints
from solver.runtime.machine import size_text
from solver.runtime.progress import Progress

_MOVES_AT_ONCE = 1 << 20

_BYTES_WORTH_A_NOTICE = 1 << 20


@dataclass(frozen=True, repr=False)
class StrategyProof(Report, Result):
    """What was proved. A strategy that fails raises TableError instead."""

    game: str
    #: "win" or "draw": the least that `side` gets.
    value: str
    side: str
    rows: int
    #: The rows that play can reach.
    checked: int
    #: The positions that were played through, with no symmetry applied.
    positions: int
    #: "plain" or "compiled".
    rules: str

    def _sections(self) -> Iterator[Section]:
        yield f"{self.game}: the strategy secures a {self.value} for {self.side}."
        played = f"{self.positions:,} positions, which use"
        if self.positions == 1:
            played = "1 position, which uses"
        yield (
            f"Played it against every reply under the {self.rules} rules, with no table: "
            f"{played} {self.checked:,} of its {self.rows:,} rows."
        )


def verify_strategy(
    game: GameLike, file: File, memory: str | int | None, progress: Progress
) -> StrategyProof:
    """Proves the claim of a strategy's file, with no table and no engine."""
    loaded = load_game(game)
    require_plain_result(loaded)
    turns = Turns(loaded, memory, progress)
    with rows_in(file) as rows:
        if (size := os.path.getsize(os.path.expanduser(file))) > _BYTES_WORTH_A_NOTICE:
            progress.notice(f"The strategy's file has {size_text(size)}, so this may take minutes.")
        book = read_book(turns, rows, progress)
    turns.check_compiled_at(np.append(book.states, book.children))
    prover = _Prover(turns, book, progress)
    prover.prove()
    counts = len(book.keys), int(prover.used.sum()), prover.positions
    kind = "compiled" if turns.is_compiled else "plain"
    return StrategyProof(name_of(loaded), str(book.claim), book.side, *counts, kind)


class _Prover:
    def __init__(self, turns: Turns, book: Book, progress: Progress) -> None:
        self._turns, self._book, self._progress = turns, book, progress
        self._targets = turns.classes(book.children)
        self.used = np.zeros(len(book.keys), np.bool_)
        self.positions = 0

    def prove(self) -> None:
        """Raises TableError where the claim fails."""
        waiting = Waiting(self._turns)
        waiting.add(self._turns.start(self._book.side))
        while waiting:
            tier = waiting.lowest()
            self._play_tier(tier, waiting.take(tier), waiting)

    def _play_tier(self, tier: int, turns: Ints, waiting: Waiting) -> None:
        seen: set[int] = set()  # stays empty unless some moves stay in the tier
        inner = [np.empty((0, 2), np.int64)]  # the moves that stay in the tier
        while len(turns):
            earlier = len(inner)
            for some, onward in self._turns.batches(turns, _MOVES_AT_ONCE):
                parents, children = self._play(some, onward)
                tiers = self._turns.tiers(children)
                if (is_lower := tiers < tier).any():
                    where = self._name(parents[is_lower.argmax()])
                    raise RulesError(f"A move from {where} lowers tier().")
                waiting.add(children[tiers > tier])
                if (stays := tiers == tier).any():
                    inner.append(np.stack([parents[stays], children[stays]], 1))
                self.positions += len(some)
                self._progress.update("Playing every reply", int(self.used.sum()), len(self.used))
            if len(inner) == earlier:
                break
            self._turns.require_room(128 * len(turns))
            seen.update(turns.tolist())
            reached = distinct(np.concatenate(inner[earlier:])[:, 1])
            turns = reached[[turn not in seen for turn in reached.tolist()]]
        if self._book.claim == WIN and len(inner) > 1:
            self._turns.require_room(8 * sum(moves.nbytes for moves in inner))
            self._require_no_cycle(np.concatenate(inner))

    def _play(self, turns: Ints, onward: TurnMoves) -> tuple[Ints, Ints]:
        """Returns both ends of each move that can be made: the opponent's, and the strategy's."""
        endings, parents, children = onward
        results = np.where(turns < 0, WIN + LOSS - endings, endings)
        if (falls_short := (endings != 0) & (results < self._book.claim)).any():
            at = falls_short.argmax()
            where = self._name(turns[at])
            raise self._failure(f"play can end in a {Value(results[at])} at {where}", turns[at])
        is_stuck = endings == 0
        is_stuck[parents] = False
        if is_stuck.any():
            turn = turns[is_stuck.argmax()]
            raise RulesError(f"There is no move at {self._name(turn)}, but ending() gives None.")
        is_made = turns[parents] < 0
        is_made[self._book_moves(turns, (turns >= 0) & (endings == 0), onward)] = True
        return turns[parents[is_made]], children[is_made]

    def _book_moves(self, turns: Ints, is_ours: Bools, onward: TurnMoves) -> Ints:
        """Returns the index of the move that the strategy makes from each of our turns."""
        book, (_, parents, children) = self._book, onward
        if not is_ours.any():
            return parents[:0]
        found, rows = locate(book.keys, self._turns.classes(turns))
        if (is_missing := is_ours & ~found).any():
            turn = turns[is_missing.argmax()]
            raise self._failure(f"play reaches {self._name(turn)}, which has no row", turn)
        self.used[rows[is_ours]] = True
        is_written = book.states[rows] == turns
        is_match = (is_ours & is_written)[parents] & (children == book.children[rows][parents])
        others = np.flatnonzero((is_ours & ~is_written)[parents])
        targets = self._targets[rows][parents[others]]
        is_match[others] = self._turns.classes(children[others]) == targets
        moves = np.flatnonzero(is_match)
        moves = moves[first_occurrences(parents[moves])]
        is_ours[parents[moves]] = False
        if is_ours.any():
            at = is_ours.argmax()
            raise TableError(
                f"A symmetry is false: it takes {self._name(turns[at])} to "
                f"{self._name(book.states[rows[at]])} in row {book.numbers[rows[at]]:,}, but no "
                "move there matches that row's. Remove it from symmetries(), or correct the rule "
                "that breaks it."
            )
        return moves

    def _require_no_cycle(self, moves: Ints) -> None:
        """Strips the turns whose moves all lead to stripped ones, since what is left has a cycle.

        It does not use `solver.graph`, so that a proof shares no code with the engines.
        """
        turns, numbers = np.unique(moves, return_inverse=True)
        moves = numbers.reshape(-1, 2)
        parents, children = moves[np.argsort(moves[:, 1])].T
        bounds = children.searchsorted(np.arange(len(turns) + 1))
        left = np.bincount(parents, minlength=len(turns))
        stripped = np.flatnonzero(left == 0)
        while len(stripped):
            counts = bounds[stripped + 1] - bounds[stripped]
            firsts = np.repeat(bounds[stripped + 1] - np.cumsum(counts), counts)
            above = parents[firsts + np.arange(len(firsts))]
            np.subtract.at(left, above, 1)
            stripped = distinct(above[left[above] == 0])
        if left.any():
            onward = np.zeros(len(turns), np.int64)
            onward[parents[left[children] > 0]] = children[left[children] > 0]
            at, path = int(left.argmax()), dict[int, int]()
            while at not in path:
                path[at] = len(path)
                at = int(onward[at])
            turn = turns[list(path)[path[at] :]].max()  # one of the strategy's, if it has any
            rows = self._book.numbers[self._book.keys == self._turns.classes(turn_array([turn]))]
            row = f" (row {rows[0]:,})" if len(rows) else ""
            raise self._failure(f"play can go round a cycle for ever, at {self._name(turn)}{row}")

    def _failure(self, what: str, turn: int | None = None) -> TableError:
        book = self._book
        row = "" if turn is None else self._row_before(turn)
        return TableError(
            f"The strategy does not secure a {book.claim} for {book.side}: {what}.{row}"
        )

    def _row_before(self, turn: int) -> str:
        """Names a row that has been played, and leads to the turn at once or after a reply."""
        rows, wanted = np.flatnonzero(self.used), self._turns.classes(turn_array([turn]))
        leading = rows[self._targets[rows] == wanted]
        rows = rows[self._targets[rows] < 0]
        for some, onward in self._turns.batches(self._targets[rows], _MOVES_AT_ONCE):
            if len(leading):
                break
            leading = rows[onward.parents[self._turns.classes(onward.children) == wanted]]
            rows = rows[len(some) :]
        if not len(leading):
            return ""
        number, state = self._book.numbers[leading[0]], self._book.states[leading[0]]
        return f" The move of row {number:,}, at {self._name(state)}, allows it."

    def _name(self, turn: int) -> str:
        return self._turns.name(int(turn), self._book.side)
