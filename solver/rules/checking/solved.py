"""Checks a user's symmetries at the rows that a solve found, before anything relies on them."""

import functools
import math
import shlex
from collections.abc import Iterable, Iterator, Sequence

import numpy as np

from games.kit.errors import RulesError
from games.kit.filling import FillingGame
from games.kit.game import Game
from games.kit.traits import keeps_rules_of
from games.loading.catalogue import built_in_name
from games.loading.spec import name_of
from solver.model.rows import Ints, Piece, count_rows
from solver.rules.checking.classes import ClassChecker, declares_symmetry
from solver.rules.checking.effort import KEYS_TRIED, plain_seconds
from solver.runtime.progress import Progress
from solver.runtime.workers import Workers

MOST_ROWS = 1_000_000
SAMPLE_ROWS = 100_000
_WORTH_COMPILING = 4.0  # seconds of plain Python
_KEYS_PER_UNIT = 1 << 13
_STAGE = "Checking symmetries"


def has_unproved_symmetry(game: Game) -> bool:
    """A built-in game's are covered by its tests, and a filling game's follow from its masks."""
    is_proved = built_in_name(game) is not None or keeps_rules_of(game, FillingGame)
    return not is_proved and declares_symmetry(game)


def checked_waves(
    game: Game,
    waves: Iterable[Sequence[Piece]],
    workers: Workers,
    progress: Progress,
    most_rows: int = MOST_ROWS,
    sample_rows: int = SAMPLE_ROWS,
) -> Iterator[Sequence[Piece]]:
    """Passes on an engine's waves, each once it is checked. A wave of too many rows is sampled."""
    checked = total = 0
    for wave in waves:
        progress.update(_STAGE, 0, None)
        bound = count_rows(wave)
        share = 1 if bound <= most_rows else sample_rows / bound
        samples = workers.run([functools.partial(_sample, piece, share) for piece in wave])
        keys = np.concatenate([sample for sample, _ in samples])
        check_classes(game, keys, workers, progress)
        checked, total = checked + len(keys), total + sum(rows for _, rows in samples)
        yield wave
    if checked < total:
        command = shlex.join(["solvox", "verify", name_of(game), "--all"])
        progress.notice(
            f"The symmetries were only sampled, at {checked:,} of {total:,} rows. "
            f"To check them at every row: {command}"
        )


def _sample(piece: Piece, share: float) -> tuple[Ints, int]:
    """A seeded share of the piece's keys, and how many it has in all."""
    random = np.random.default_rng(piece.tier)
    picked, total = [np.empty(0, np.int64)], 0
    for rows in piece.load():
        size = math.ceil(len(rows.keys) * share)
        picked.append(np.sort(random.choice(rows.keys, size, replace=False, shuffle=False)))
        total += len(rows.keys)
    return np.concatenate(picked), total


def check_classes(game: Game, keys: Ints, workers: Workers, progress: Progress) -> None:
    tried = keys[:: max(1, len(keys) // KEYS_TRIED)]
    checker = None
    if plain_seconds(game, tried, len(keys), every_image=True) > _WORTH_COMPILING:
        try:
            checker = ClassChecker(game, compiled=True)
        except RulesError:
            progress.notice("Checking the symmetries in plain Python, which is slow.")
    threads = workers.threads if checker else 1  # plain rules need not be safe on threads
    checker = checker or ClassChecker(game, compiled=False)

    def fault_in(some: Ints) -> RulesError | None:
        try:
            checker.check(some)
        except RulesError as fault:
            return fault
        return None

    step = threads * _KEYS_PER_UNIT
    for first in range(0, len(keys), step):
        progress.update(_STAGE, first, len(keys))
        shares = np.array_split(keys[first : first + step], threads)
        # Raised in order, so that the position shown does not depend on which thread was first.
        for fault in filter(None, workers.run([functools.partial(fault_in, s) for s in shares])):
            raise fault
