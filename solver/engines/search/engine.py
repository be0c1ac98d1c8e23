"""The search as an oracle, which turns scores into the valuation's outcomes."""

import threading
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from games.kit.errors import SolvoxError, quoted
from games.kit.game import Game, Value
from games.text.position import position_of, write_position
from games.text.reading import NearStart
from solver.engines.search.bounds import MOST, RANGE, TOP, UnsearchableError
from solver.engines.search.listing import final_score
from solver.engines.search.threads import Inquiry, LoopError, Team
from solver.loading.catalogue import has_unproved_symmetry
from solver.loading.user_files import users_code
from solver.oracle import Address, Oracle
from solver.results import Outcome
from solver.rows import NO_REMOTENESS, Ints, Rows
from solver.runtime.job import Job
from solver.runtime.progress import NOTHING_PROVED, OutOfTimeError
from solver.values.remoteness import SearchValuation

#: A value, a remoteness and the details, as a valuation takes them.
_Row = tuple[Value, int, list[int] | None]

_OTHER_WAYS = "Solve the game, or use `solvox query GAME POSITION --from-here`."


class CancelledError(SolvoxError):
    """Another thread called `Search.cancel`."""


class Search(Oracle):
    """Values positions by searching. What one lookup proves also serves the next.

    It does not seek a draw's remoteness. One thread at a time may ask, and any may `cancel`.
    """

    def __init__(self, game: Game, job: Job) -> None:
        super().__init__(game)
        if game.throws:
            raise UnsearchableError(f"A search cannot answer a game of chance. {_OTHER_WAYS}")
        self._job, self._counts_plies = job, self.valuation.always_counts_plies
        if self._counts_plies:
            self.valuation = SearchValuation()
        # A search sees too few positions to prove a symmetry, on which any of its bounds may rest.
        self.uses_symmetries = job.trust_symmetries or not has_unproved_symmetry(game)
        self.team = Team(game, job, self.uses_symmetries, for_points=not self._counts_plies)
        self._near_start = NearStart(game, uses_symmetries=not has_unproved_symmetry(game))
        self._cancelled = threading.Event()
        self._first: Inquiry | None = None
        self._latest: dict[int, Inquiry] = {}
        job.time_limit.proved = self._proved

    def cancel(self) -> None:
        """Makes the lookup that is under way, and any later one, raise CancelledError."""
        self._cancelled.set()

    def reaches(self, address: Address) -> bool:
        with users_code():
            return not self._near_start.rules_out(address)

    def lookup(self, tier: int, keys: Ints) -> tuple[NDArray[np.bool_], Rows]:
        return self.find([(tier, key) for key in keys.tolist()])

    def find(self, addresses: Sequence[tuple[int, int]] | Ints) -> tuple[NDArray[np.bool_], Rows]:
        """Searches the positions of all tiers at once, so that the threads can share them."""
        pairs = np.array(addresses, np.int64).reshape(-1, 2).tolist()
        found = np.array([self.reaches(Address(*pair)) for pair in pairs], np.bool_)
        places = np.flatnonzero(found).tolist()
        self._answer([pairs[place][1] for place in places], wants_score=True)
        rows = self.valuation.blank(0, len(pairs))
        for place in places:
            inquiry = self._latest[pairs[place][1]]
            rows.keys[place] = inquiry.key
            rows.values[place], rows.remoteness[place], details = self._answer_row(inquiry)
            if rows.details is not None:
                rows.details[place] = details
        return found, rows

    def value_of(self, state: int) -> Outcome:
        """Returns the state's outcome without its remoteness, which is quicker to find."""
        key = self.key_of(state)
        self._answer([key], wants_score=not self._counts_plies)
        value, _, details = self._answer_row(self._latest[key])
        return self.valuation.outcome(value, NO_REMOTENESS, details)

    def outcomes_in_time(self, addresses: Sequence[Address]) -> Sequence[Outcome | str | None]:
        try:
            return self.outcomes(addresses)
        except OutOfTimeError:
            return [self._so_far(self._latest.get(key)) for _, key in addresses]

    def _so_far(self, inquiry: Inquiry | None) -> Outcome | str | None:
        if inquiry is None:
            return None
        if not inquiry.is_answered:
            return f"{self._job.time_limit.giving_up} {self._known(inquiry)}"
        return self.valuation.outcome(*self._answer_row(inquiry))

    def _answer(self, keys: list[int], wants_score: bool) -> None:
        with users_code():
            self._latest = {key: self._inquiry(key, wants_score) for key in keys}
            self._first = self._first or next(iter(self._latest.values()), None)
            try:
                for _ in self.team.rounds(self._latest.values()):
                    if self._cancelled.is_set():
                        raise CancelledError("The search was cancelled.")
                    self._job.progress.update("Searching", self.team.nodes, None)
            except LoopError as loop:
                raise UnsearchableError(
                    f"Play can return to {self._name(loop.args[0])}, and a search cannot follow a "
                    f"loop. {_OTHER_WAYS}"
                ) from None

    def _inquiry(self, key: int, wants_score: bool) -> Inquiry:
        score = final_score(self.game, key)
        if score is None:
            return Inquiry(key, wants_score)
        return Inquiry(key, wants_score, score, score, is_finished=True)

    def _answer_row(self, inquiry: Inquiry) -> _Row:
        value, remoteness, details = self._row(
            inquiry.lower if inquiry.lower > 0 else inquiry.upper
        )
        return value, 0 if inquiry.is_finished else remoteness, details

    def _row(self, score: int) -> _Row:
        value = Value.of_margin(score)
        if self._counts_plies:
            return value, TOP - abs(score) if score else NO_REMOTENESS, None
        return value, NO_REMOTENESS, [score]

    def _name(self, state: int) -> str:
        return quoted(write_position(self.game, position_of(self.game, state)))

    def _proved(self) -> str:
        answered = sum(inquiry.is_answered for inquiry in self._latest.values())
        count = f" It had answered {answered:,} of {len(self._latest):,} positions."
        return self._known(self._first) + (count if len(self._latest) > 1 else "")

    def _known(self, inquiry: Inquiry | None) -> str:
        """Says what has been proved of a position, for when time runs out."""
        if inquiry is None:
            return NOTHING_PROVED
        lower, upper = inquiry.lower, inquiry.upper
        limit = MOST if self._counts_plies else RANGE  # a bound that is this far out says nothing
        least, most = (
            self.valuation.outcome(*self._row(n)) if abs(n) < limit or lower == upper else None
            for n in (lower, upper)
        )
        facts = " and ".join(self.valuation.describe_bounds(least, most))
        return f"It had proved that the player to move {facts}." if facts else NOTHING_PROVED
