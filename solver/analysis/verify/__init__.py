"""Checks a table against the game's rules, by code that shares nothing with the engines."""

from dataclasses import replace

from games.kit.errors import UsageError, require_range
from solver.analysis.scanning import MOST_SEED
from solver.analysis.strategy.verifying import StrategyProof, verify_strategy
from solver.analysis.verify.searched import check_by_search
from solver.analysis.verify.table import Verification, verify_table
from solver.io.output_file import File
from solver.loading.spec import GameLike
from solver.runtime.progress import QUIET, Progress
from solver.tables.folders import Folder
from solver.tables.solving import open_stored
from solver.tables.trust import record_checked


def verify(
    game: GameLike,
    *,
    all: bool = False,
    search: bool = False,
    seed: int = 0,
    strategy: File | None = None,
    memory: str | int | None = None,
    tables: Folder | None = None,
    solve: bool = True,
    trust_symmetries: bool = False,
    progress: Progress = QUIET,
) -> Verification | StrategyProof:
    """Checks a table's files, key order and census, then that each value follows from its moves.

    It checks every row where the plain rules can in about a minute, and else a sample that `seed`
    picks. `all` checks every row, on compiled rules if need be. The symmetries of a user's game are
    checked at the same rows, and with `all` those of any game. A fault raises TableError, which is
    also a RulesError if the rules are to blame. `search` also answers a sample of rows by search.

    With a `strategy` file it needs no table. It plays that strategy against every reply, within
    `memory`, and raises TableError if it fails to secure what it claims.

    >>> solver.verify("tictactoe").checked
    765
    """
    require_range("seed", seed, 0, MOST_SEED)
    if strategy is not None:
        if search:
            raise UsageError("--search cannot go with --strategy. Leave one out.")
        return verify_strategy(game, strategy, memory, progress)
    if memory is not None:
        raise UsageError("--memory goes with --strategy. A table is checked as it streams.")
    table = open_stored(game, tables, solve, progress, trust_symmetries=trust_symmetries or all)
    verification = verify_table(table, all, seed, progress)
    if all:
        record_checked(table)
    searched = check_by_search(table, seed, progress) if search else None
    return replace(verification, searched=searched)
