"""An open table: a game's rules joined to its stored rows."""

import operator
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple, Self, overload

import numpy as np
from numpy.typing import NDArray

from games.kit.errors import PositionError, quoted
from games.kit.game import Game, images_of
from games.kit.limits import STATE_BITS, TIERS
from games.loading.spec import name_of
from games.loading.user_file import users_code
from games.text.position import position_of, read_position, write_position
from solver.model.results import VALUE_NAMES, CensusRow, Chances, Outcome, Result, Summary
from solver.model.rows import Rows
from solver.pipeline.notices import first_notice, warn_if_board
from solver.store import columns
from solver.store.reader import Reader


class Address(NamedTuple):
    """Where a position's row is."""

    tier: int
    key: int


@dataclass(frozen=True)
class Row(Result):
    """A stored row, which stands for a class of symmetric positions."""

    tier: int
    key: int
    value: str | None
    remoteness: int | None
    chances: Chances | None


class Outcomes(NamedTuple):
    """The outcomes of many positions, as arrays of the shape that was asked about."""

    #: "win", "draw", "loss" or None.
    value: NDArray[np.object_]
    #: Masked where a single probe gives None.
    remoteness: "np.ma.MaskedArray[Any, np.dtype[np.int32]]"
    #: In a game of chance: win, draw and loss as floats, along one more axis.
    chances: NDArray[np.float64] | None


class Table:
    """A solved game. Get one from `solver.open_table`. Threads may share it.

    Every value is for the player to move:

    >>> with solver.open_table("tictactoe") as table:
    ...     table.probe("XO./.X./...")
    Outcome(value='loss', remoteness=4, chances=None)
    """

    def __init__(self, game: Game, reader: Reader) -> None:
        self.game = game
        #: The rows by tier and key. It is for solvox's own modules, and may change.
        self.reader = reader

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def __len__(self) -> int:
        return int(self.reader.manifest.summary["rows"])

    def __repr__(self) -> str:
        return f"<Table of {name_of(self.game)}: {len(self):,} rows>"

    def close(self) -> None:
        """Frees the cached rows. A table holds no file open."""
        self.reader.close()

    @property
    def folder(self) -> Path:
        return self.reader.place.folder

    @property
    def summary(self) -> Summary:
        stored = self.reader.manifest.summary
        counts = ("positions", "wins", "losses", "draws", "rows")
        return Summary(
            name_of(self.game),
            dict(self.game.options),
            **{name: stored[name] for name in ("value", "remoteness", *counts, "seconds")},
            table=str(self.folder),
            chances=stored["chances"] and Chances.from_row(*stored["chances"]),
        )

    @property
    def census(self) -> list[CensusRow]:
        rows = self.reader.manifest.census
        return [CensusRow(r["tier"], r["value"], r["remoteness"], r["positions"]) for r in rows]

    @overload
    def probe(self, position: str | int | np.integer) -> Outcome: ...  # type: ignore[overload-overlap]

    @overload
    def probe(self, position: NDArray[Any] | Iterable[str | int]) -> Outcomes: ...

    def probe(self, position: Any) -> Outcome | Outcomes:
        """The outcome of a position, or of each in an array or list.

        A position is its text, its key, or the state of any of its images. One that no game
        reaches raises PositionError. Numbers are never cells: what looks like a board warns.
        """
        is_one = isinstance(position, str | bytes) or not isinstance(position, Iterable)
        listed = position if is_one or isinstance(position, np.ndarray) else list(position)
        given = np.asarray(listed, dtype=object)  # any other type could round a key
        with users_code():
            warn_if_board(self.game, given)
        rows = self._probe(given.ravel().tolist())
        if is_one:
            return outcome_at(rows, 0)
        names = np.array([VALUE_NAMES[code] for code in sorted(VALUE_NAMES)], object)
        shares = None if rows.chances is None else rows.chances[:, :3] / rows.chances[:, 3:]
        return Outcomes(
            names[rows.values].reshape(given.shape),
            np.ma.masked_less(rows.remoteness.reshape(given.shape), 0),
            None if shares is None else shares.reshape(*given.shape, 3),
        )

    def rows(self, *, tier: int | None = None) -> Iterator[Row]:
        """Every row, or one tier's, ascending by tier and key. They stream from the disk."""
        for chunk in self.reader.chunks(tier):
            for index, key in enumerate(chunk.keys.tolist()):
                yield Row(chunk.tier, key, **vars(outcome_at(chunk, index)))

    __iter__ = rows

    def key(self, position: str) -> int:
        """The key of the row that stands for a position."""
        with users_code():
            state = read_position(self.game, position, first_notice()).state
            return address_of(self.game, state).key

    def position(self, key: int | np.integer) -> str:
        """A key as text. Where the key does not tell who moves, it is X."""
        state = _as_state(key)
        self.probe(state)
        with users_code():
            return write_position(self.game, position_of(self.game, state))

    def _probe(self, positions: list[Any]) -> Rows:
        game, notice = self.game, first_notice()
        with users_code():
            states = [
                read_position(game, each, notice).state
                if isinstance(each, str)
                else _as_state(each)
                for each in positions
            ]
            addresses = {state: address_of(game, state) for state in set(states)}
        found, rows = find(self, [addresses[state] for state in states])
        if not found.all():
            raise unreachable(positions[found.argmin()])
        return rows


def address_of(game: Game, state: int, *, trusted: bool = False) -> Address:
    """Unless it is `trusted`, the number need not be a state of the game at all.

    Symmetries may drop its stray bits and land on a real key, so it must be that key's image.
    """
    try:
        tier, key = operator.index(game.tier(state)), operator.index(game.canonical(state))
        is_real = 0 <= tier < TIERS and 0 <= key < 1 << STATE_BITS
        if is_real and (trusted or key == state or state in images_of(game, key)):
            return Address(tier, key)
    except (ArithmeticError, LookupError, ValueError):
        pass
    raise unreachable(state)


def find(
    table: Table, addresses: Sequence[Address] | NDArray[np.int64]
) -> tuple[NDArray[np.bool_], Rows]:
    """Which addresses the table holds, and their rows, in the order given."""
    tiers, keys = np.array(addresses, np.int64).reshape(-1, 2).T
    found = np.zeros(len(keys), np.bool_)
    rows = columns.blank(0, len(keys), bool(table.game.throws))
    order = np.argsort(tiers)
    for where in np.split(order, np.flatnonzero(np.diff(tiers[order])) + 1):
        if len(where):
            found[where], some = table.reader.lookup(int(tiers[where[0]]), keys[where])
            columns.fill(rows, where, some)
    return found, rows


def outcome_at(rows: Rows, index: int) -> Outcome:
    chances = None if rows.chances is None else rows.chances[index]
    return Outcome.from_row(rows.values.item(index), rows.remoteness.item(index), chances)


def unreachable(position: object) -> PositionError:
    return PositionError(
        f"No game reaches this position: {quoted(position)}. Check the marks and whose turn it "
        "is; play stops as soon as the game is over."
    )


def _as_state(number: Any) -> int:
    if isinstance(number, bool) or not isinstance(number, int | np.integer):
        raise PositionError(f"A position is text or a whole number, not {type(number).__name__}.")
    if not 0 <= int(number) < 1 << STATE_BITS:
        raise PositionError(f"A key is a whole number from 0 to 2**{STATE_BITS} - 1.")
    return int(number)
