"""The search as an oracle."""

import threading
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from games.kit.errors import SolvoxError, quoted
from games.kit.game import Game, Value, is_scored
from games.text.position import position_of, write_position
from games.text.reading import NearStart
from solver.engines.search.plain_listing import final_score
from solver.engines.search.scores import TOP, UnsearchableError, bounds_in_words
from solver.engines.search.searcher import LoopError, Question
from solver.engines.search.team import Team
from solver.loading.catalogue import has_unproved_symmetry
from solver.loading.user_files import users_code
from solver.oracle import Address, Oracle
from solver.results import Outcome
from solver.rows import NO_REMOTENESS, Ints, Rows
from solver.runtime.job import Job
from solver.runtime.progress import NOTHING_PROVED, OutOfTimeError
from solver.values.remoteness import SearchValuation

_OTHER_WAYS = "Solve the game, or use `solvox query GAME POSITION --from-here`."


class CancelledError(SolvoxError):
    """Another thread called `Search.cancel`."""


class Search(Oracle):
    """What one lookup proves serves the next. A draw's remoteness is not sought.

    One thread at a time may ask it questions, and any may `cancel`.
    """

    def __init__(self, game: Game, job: Job) -> None:
        super().__init__(game)
        if game.throws:
            raise UnsearchableError(f"A search cannot answer a game of chance. {_OTHER_WAYS}")
        self._job, self._is_scored = job, is_scored(game)
        if not self._is_scored:
            self.valuation = SearchValuation()
        # A search sees too few positions to prove a symmetry, on which any of its bounds may rest.
        self.uses_symmetries = job.trust_symmetries or not has_unproved_symmetry(game)
        self.team = Team(game, job, self.uses_symmetries)
        self._near_start = NearStart(game, uses_symmetries=not has_unproved_symmetry(game))
        self._cancelled = threading.Event()
        self._first: Question | None = None
        self._latest: dict[int, Question] = {}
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
        """All tiers at once, so that threads have questions to share."""
        pairs = np.array(addresses, np.int64).reshape(-1, 2).tolist()
        found = np.array([self.reaches(Address(*pair)) for pair in pairs], np.bool_)
        places = np.flatnonzero(found).tolist()
        self._answer([pairs[place][1] for place in places], wants_score=True)
        rows = self.valuation.blank(0, len(pairs))
        for place in places:
            question = self._latest[pairs[place][1]]
            rows.keys[place] = question.key
            rows.values[place], rows.remoteness[place] = self._cells(question)
            if rows.details is not None:
                rows.details[place] = question.lower
        return found, rows

    def value_of(self, state: int) -> Outcome:
        """With no remoteness, which is quicker. A margin is exact."""
        self._answer([key := self.key_of(state)], wants_score=self._is_scored)
        question = self._latest[key]
        return self.valuation.outcome(
            self._cells(question)[0], NO_REMOTENESS, self._margin(question)
        )

    def outcomes_in_time(self, addresses: Sequence[Address]) -> Sequence[Outcome | str | None]:
        try:
            return self.outcomes(addresses)
        except OutOfTimeError:
            return [self._so_far(self._latest.get(key)) for _, key in addresses]

    def _so_far(self, question: Question | None) -> Outcome | str | None:
        if question is None:
            return None
        if not question.is_answered:
            return f"{self._job.time_limit.giving_up} {self._known(question)}"
        return self.valuation.outcome(*self._cells(question), self._margin(question))

    def _answer(self, keys: list[int], wants_score: bool) -> None:
        with users_code():
            self._latest = {key: self._question(key, wants_score) for key in keys}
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

    def _question(self, key: int, wants_score: bool) -> Question:
        score = final_score(self.game, key)
        if score is None:
            return Question(key, wants_score)
        return Question(key, wants_score, score, score, is_finished=True)

    def _cells(self, question: Question) -> tuple[Value, int]:
        """The value and the remoteness."""
        score = question.lower if question.lower > 0 else question.upper
        remoteness = NO_REMOTENESS if self._is_scored or not score else TOP - abs(score)
        return Value.of_margin(score), 0 if question.is_finished else remoteness

    def _margin(self, question: Question) -> list[int] | None:
        return [question.lower] if self._is_scored else None

    def _name(self, state: int) -> str:
        return quoted(write_position(self.game, position_of(self.game, state)))

    def _proved(self) -> str:
        answered = sum(question.is_answered for question in self._latest.values())
        count = f" It had answered {answered:,} of {len(self._latest):,} positions."
        return self._known(self._first) + count * (len(self._latest) > 1)

    def _known(self, question: Question | None) -> str:
        facts = question and bounds_in_words(question.lower, question.upper, self._is_scored)
        return f"It had proved that the player to move {facts}." if facts else NOTHING_PROVED
