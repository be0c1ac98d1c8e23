"""The search as an oracle, which turns scores into the valuation's outcomes."""

import time
from collections.abc import Sequence

import numpy as np

from games.kit.errors import quoted
from games.kit.game import Game, Value
from games.text.position import LegalMove, legal_moves, position_of, write_position
from games.text.reading import NearStart
from solver.engines.search.bounds import MOST, RANGE, TOP, UnsearchableError
from solver.engines.search.moves import final_score
from solver.engines.search.threads import Inquiry, LoopError, Team
from solver.keys import Keys, as_ints
from solver.loading.catalogue import has_unproved_symmetry
from solver.loading.user_files import users_code
from solver.oracle import Address, Oracle
from solver.results import Outcome
from solver.rows import NO_REMOTENESS, Bools, Ints, Rows
from solver.runtime.job import Job
from solver.runtime.progress import NOTHING_PROVED, OutOfTimeError
from solver.values.remoteness import SearchValuation

#: A value, a remoteness and the details, as a valuation takes them.
_Row = tuple[Value, int, list[int] | None]

_OTHER_WAYS = "Solve the game, or use `solvox query GAME POSITION --from-here`."
_SECONDS_BETWEEN_REPORTS = 1.0
_MOVES_NAMED = 12


class Search(Oracle):
    """Values positions by searching. What one lookup proves also serves the next.

    It does not seek a draw's remoteness, nor any remoteness if `value_only`, which is quicker.
    One thread at a time may ask.
    """

    def __init__(self, game: Game, job: Job, value_only: bool = False) -> None:
        super().__init__(game)
        if game.throws:
            raise UnsearchableError(f"A search cannot answer a game of chance. {_OTHER_WAYS}")
        self._job, self._counts_plies = job, self.valuation.always_counts_plies
        self._wants_score = not (value_only and self._counts_plies)
        if self._counts_plies:
            self.valuation = SearchValuation()
        # A search sees too few positions to prove a symmetry, on which any of its bounds may rest.
        self.uses_symmetries = job.trust_symmetries or not has_unproved_symmetry(game)
        self.team = Team(game, job, self.uses_symmetries, for_points=not self._counts_plies)
        self._near_start = NearStart(game, uses_symmetries=not has_unproved_symmetry(game))
        self._latest: dict[int, Inquiry] = {}
        self._watched: tuple[int, Inquiry] | None = None
        self._next_report = time.monotonic() + _SECONDS_BETWEEN_REPORTS
        job.time_limit.proved = self._proved

    def watch(self, state: int) -> None:
        """Makes reports of progress speak of this position and its moves."""
        with users_code():
            self._watched = state, self._inquiry(self.key_of(state))

    def reaches(self, address: Address) -> bool:
        with users_code():
            return not self._near_start.rules_out(address)

    def lookup(self, tier: int, keys: Keys) -> tuple[Bools, Rows]:
        return self.find_keys(np.full(len(keys), tier), keys)

    def find_keys(self, tiers: Ints, keys: Keys) -> tuple[Bools, Rows]:
        """Searches the positions of all tiers at once, so that the threads can share them."""
        addresses = list(map(Address, tiers.tolist(), as_ints(keys)))
        found = np.array([self.reaches(address) for address in addresses], np.bool_)
        places = np.flatnonzero(found).tolist()
        self._answer([addresses[place].key for place in places])
        rows = self.valuation.blank(0, len(keys), keys.dtype)
        rows.keys[:] = keys
        for place in places:
            inquiry = self._latest[addresses[place].key]
            rows.values[place], rows.remoteness[place], details = self._answer_row(inquiry)
            if rows.details is not None:
                rows.details[place] = details
        return found, rows

    def value_of(self, state: int) -> Outcome:
        """Returns the state's outcome, without its remoteness."""
        self.watch(state)
        key = self.key_of(state)
        self._answer([key])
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
        if inquiry.is_answered:
            return self.valuation.outcome(*self._answer_row(inquiry))
        reason = f"{self._job.time_limit.giving_up} {self._known(inquiry)}"
        if not inquiry.searchers:
            return reason
        # A key may be an image of the position that was given, so its moves go unnamed.
        settled, count = self._settled_moves(inquiry.key, inquiry)
        return f"{reason} {self._pace()}; {len(settled):,} of {count:,} first moves settled."

    def _answer(self, keys: list[int]) -> None:
        with users_code():
            self._latest = {key: self._inquiry(key) for key in keys}
            try:
                for _ in self.team.rounds(self._latest.values()):
                    self._report()
            except LoopError as loop:
                raise UnsearchableError(
                    f"Play can return to {self._name(loop.args[0])}, and a search cannot follow a "
                    f"loop. {_OTHER_WAYS}"
                ) from None

    def _inquiry(self, key: int) -> Inquiry:
        if self._watched and self._watched[1].key == key:
            return self._watched[1]
        score = final_score(self.game, key)
        if score is None:
            return Inquiry(key, self._wants_score)
        return Inquiry(key, self._wants_score, score, score, is_finished=True)

    def _answer_row(self, inquiry: Inquiry) -> _Row:
        value, remoteness, details = self._row(
            inquiry.lower if inquiry.lower > 0 else inquiry.upper
        )
        if inquiry.is_finished:
            return value, 0, details
        return value, remoteness if self._wants_score else NO_REMOTENESS, details

    def _row(self, score: int) -> _Row:
        value = Value.of_margin(score)
        if self._counts_plies:
            return value, TOP - abs(score) if score else NO_REMOTENESS, None
        return value, NO_REMOTENESS, [score]

    def _name(self, state: int) -> str:
        return quoted(write_position(self.game, position_of(self.game, state)))

    # Reports on a search that has not ended

    def _report(self) -> None:
        self._job.progress.update("Searching", self.team.positions, None)
        if time.monotonic() >= self._next_report:
            self._job.progress.status(self._status())
            self._next_report = time.monotonic() + _SECONDS_BETWEEN_REPORTS

    def _proved(self) -> str:
        known = self._known(self._watched[1]) if self._watched else NOTHING_PROVED
        return f"{known} {self._status()}."

    def _pace(self) -> str:
        pace = self.team.positions_per_second
        if pace is None:
            return "No pace measured yet"
        return f"{float(f'{pace:.2g}'):,.0f} positions a second"

    def _status(self) -> str:
        if not self._watched:
            answered = sum(inquiry.is_answered for inquiry in self._latest.values())
            return f"{self._pace()}; {answered:,} of {len(self._latest):,} positions answered"
        settled, count = self._settled_moves(*self._watched)
        names = " ".join(
            settled if len(settled) <= _MOVES_NAMED else [*settled[:_MOVES_NAMED], "..."]
        )
        status = f"{self._pace()}; {len(settled):,} of {count:,} first moves settled"
        return f"{status} ({names})" if settled else status

    def _settled_moves(self, state: int, inquiry: Inquiry) -> tuple[list[str], int]:
        """Returns the names of the moves that need no more search, and the count of all moves."""
        with users_code():
            moves = legal_moves(self.game, state)
            return [move.name for move in moves if self._is_settled(move, inquiry)], len(moves)

    def _is_settled(self, move: LegalMove, parent: Inquiry) -> bool:
        """Tells whether the move's outcome is known, or it is not wanted and cannot be best."""
        key = self.key_of(move.state)
        if key in self._latest:
            return self._latest[key].is_answered
        child = self._inquiry(key)
        if not child.is_finished:
            child.narrow(*self.team.bounds_on(key))
        most = move.points + (child.upper if move.again else -child.lower)
        return child.is_answered or most <= parent.lower

    def _known(self, inquiry: Inquiry) -> str:
        """Says what has been proved of a position, for when time runs out."""
        lower, upper = inquiry.lower, inquiry.upper
        limit = MOST if self._counts_plies else RANGE  # a bound that is this far out says nothing
        least, most = (
            self.valuation.outcome(*self._row(n)) if abs(n) < limit or lower == upper else None
            for n in (lower, upper)
        )
        facts = " and ".join(self.valuation.describe_bounds(least, most))
        return f"It had proved that the player to move {facts}." if facts else NOTHING_PROVED
