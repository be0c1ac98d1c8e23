"""The interface of a valuation."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from typing import Any, ClassVar, Protocol

import numpy as np
from numpy.typing import NDArray

from games.kit.errors import UsageError
from games.kit.game import Value
from solver.results import Chances, Outcome
from solver.rows import NO_REMOTENESS, NO_VALUE, Expansion, Ints, Places, Rows


class Valued(Protocol):
    """An outcome, a summary, an answer or a move."""

    @property
    def value(self) -> str | None: ...
    @property
    def remoteness(self) -> int | None: ...
    @property
    def chances(self) -> Chances | None: ...
    @property
    def margin(self) -> int | None: ...
    @property
    def exact(self) -> bool | None: ...
    @property
    def grundy(self) -> int | None: ...


class NotExactError(Exception):
    """Raised by a fold: the game loops or is too long, so the solve must begin again in floats."""


class Fold(Protocol):
    """A valuation's step back, compiled, on outcomes that are packed as it pleases."""

    def outcomes(self, expansion: Expansion, places: Places, replies: NDArray[Any]) -> NDArray[Any]:
        """Each parent's outcome. Child number i has the outcome `replies[places[i]]`."""

    def rows(self, tier: int, keys: Ints, outcomes: NDArray[Any], sizes: Ints) -> Rows:
        """The outcomes unpacked, with a census that counts `sizes` positions for each."""


def rows_without_plies(
    tier: int, keys: Ints, values: NDArray[Any], is_over: Any, details: Any, sizes: Ints
) -> Rows:
    """Rows that have a remoteness only once play is over. Each stands for `sizes` positions."""
    remoteness = np.where(is_over, 0, NO_REMOTENESS).astype(np.int32)
    census = {
        (value, plies): count
        for value in (NO_VALUE, *map(int, Value))
        for plies in (NO_REMOTENESS, 0)
        if (count := int(sizes[(values == value) & (remoteness == plies)].sum()))
    }
    return Rows(tier, keys, values.astype(np.int8), remoteness, details, census)


class Valuation(ABC):
    """Only `fold` imports numba, so a query never waits for it."""

    #: What a manifest in format 2 calls it. Those that format 1 can hold have no name.
    name: ClassVar[str | None] = None
    #: The table's columns after `key`, `value` and `remoteness`. They are a row's `details`.
    columns: ClassVar[tuple[str, ...]] = ()
    dtype: ClassVar[Any] = np.int64
    #: Whether an unfinished position has a value and a remoteness, unless play loops.
    is_forced: ClassVar[bool] = True
    #: Whether only endless play leaves a result without a remoteness.
    always_counts_plies: ClassVar[bool] = False
    #: The whole numbers that it adds to a result, after the remoteness.
    result_fields: ClassVar[tuple[str, ...]] = ()

    @property
    def result_columns(self) -> dict[str, str]:
        """The columns that it adds to a table of results, with their Arrow types."""
        return dict.fromkeys(self.result_fields, "int64")

    def blank(self, tier: int, count: int) -> Rows:
        """Rows to be filled in."""
        return Rows(
            tier,
            np.zeros(count, np.int64),
            np.full(count, NO_VALUE, np.int8),
            np.full(count, NO_REMOTENESS, np.int32),
            np.zeros((count, len(self.columns)), self.dtype) if self.columns else None,
        )

    def outcome_at(self, rows: Rows, index: int) -> Outcome:
        details = None if rows.details is None else rows.details[index].tolist()
        return self.outcome(rows.values.item(index), rows.remoteness.item(index), details)

    def summarise(self, details: list[Any] | None) -> dict[str, Any]:
        """The start's details, as entries of a manifest's summary."""
        if self.name is None:
            return {"chances": details}
        return dict(zip(self.columns, details or (), strict=True))

    def details_in(self, summary: Mapping[str, Any]) -> list[Any] | None:
        """Undoes `summarise`."""
        return [summary.get(name) for name in self.columns] if self.name else summary["chances"]

    def fits(self, name: str | None, summary: Mapping[str, Any]) -> bool:
        """Whether a manifest with this valuation's name and this summary is of our kind."""
        kinds = [type(self.dtype().item())] * len(self.columns)
        return name == self.name and list(map(type, self.details_in(summary) or ())) == kinds

    def arrays(self, rows: Rows, shape: tuple[int, ...]) -> dict[str, NDArray[Any]]:
        """The rows' details as `Table.probe` gives them, by name."""
        return {}

    def result_cells(self, valued: Valued) -> list[Any]:
        """One for each of `result_columns`."""
        return [getattr(valued, name) for name in self.result_fields]

    def is_endless(self, valued: Valued) -> bool:
        """Whether best play is known never to end."""
        return self.always_counts_plies and valued.remoteness is None

    def require_valid(self, details: NDArray[Any]) -> None:  # noqa: B027
        """Raises ValueError for stored details that `outcome` could not read."""

    @abstractmethod
    def outcome(self, value: int, remoteness: int, details: Sequence[Any] | None) -> Outcome:
        """What a row says."""

    @abstractmethod
    def ending(self, result: Any) -> Outcome:
        """The worth of a finished position, from its `Value` or its `Points`."""

    @abstractmethod
    def step_back(self, child: Outcome, again: bool = False, points: int = 0) -> Outcome:
        """The worth of a move, to its maker, from that of the position that it leads to."""

    @abstractmethod
    def preference(self, move: Outcome) -> Any:
        """A key that is greatest for the best moves."""

    def ties(self, move: Outcome, best: Outcome) -> bool:
        """Whether a move is as good as the best, although it is less preferred."""
        return False

    @abstractmethod
    def follows(self, position: Outcome, best: Sequence[Outcome]) -> bool:
        """Whether a position's outcome agrees with its best move, or that of each throw."""

    @abstractmethod
    def fold(self) -> Fold: ...

    # Words

    #: What `abbreviate` means.
    legend: ClassVar[str]

    @abstractmethod
    def describe(self, valued: Valued) -> str:
        """For a table's cell: "win in 16"."""

    @abstractmethod
    def abbreviate(self, valued: Valued) -> str:
        """For a board's cell: "W16"."""

    @abstractmethod
    def phrase(self, valued: Valued) -> str:
        """What the player does, in brief: "wins in 16"."""

    @abstractmethod
    def verdict(self, valued: Valued) -> str:
        """The same, to follow "X to move": "wins in 16 plies"."""

    @abstractmethod
    def start_verdict(self, valued: Valued) -> str:
        """Of a whole game: "the first player wins in 16 plies"."""

    @abstractmethod
    def standing(self, valued: Valued) -> float:
        """From -1, where the player has lost, to 1, where they have won."""

    @abstractmethod
    def mistake(self, position: Valued, move: Valued, is_best: bool) -> str | None:
        """What a move throws away, if anything."""


def no_grundy(reason: str) -> UsageError:
    return UsageError(f"This game has no Grundy values, because {reason}.")
