"""Games side by side, and what becomes of each position from the first game to the others."""

import itertools
from collections.abc import Iterator

from games.kit.errors import UsageError
from games.kit.game import DRAW, LOSS, WIN, overrides
from solver.analysis.compare.by_key import tally_by_key
from solver.analysis.compare.by_position import tally_by_position
from solver.analysis.compare.earliest import earliest
from solver.analysis.compare.likeness import same_methods
from solver.analysis.compare.openings import opening_board
from solver.analysis.compare.result import Change, Comparison
from solver.analysis.compare.tally import Tally
from solver.analysis.compare.translation import boards_differ
from solver.loading.spec import GameLike, load_game, name_of, require_apart
from solver.results import VALUE_NAMES, ResultList
from solver.rows import NO_VALUE
from solver.rules.checking.notation import is_write_only
from solver.runtime.progress import QUIET, Progress
from solver.tables.folders import Folder
from solver.tables.solving import open_stored
from solver.tables.stored import StoredTable

_CODES = WIN, DRAW, LOSS, NO_VALUE
_KEYED_BY = "format", "mover", "tier", "symmetries", "canonical"


def compare(
    *games: GameLike,
    tables: Folder | None = None,
    solve: bool = True,
    trust_symmetries: bool = False,
    progress: Progress = QUIET,
) -> Comparison:
    """Compares each later game with the first, over the positions that play reaches in both.

    Two games share a position if they write it alike and do not disagree on who moves.

    >>> sum(change.positions for change in solver.compare("tictactoe", "misox").changes)
    5478
    """
    if len(games) < 2:
        raise UsageError("Give two games or more to compare, such as: tictactoe misox")
    loaded = [load_game(game) for game in games]  # a mistake should not wait for a solve
    require_apart(loaded)
    opened = [
        open_stored(game, tables, solve, progress, trust_symmetries=trust_symmetries)
        for game in loaded
    ]
    return compare_tables(opened, progress)


def compare_tables(opened: list[StoredTable], progress: Progress = QUIET) -> Comparison:
    first, *later = opened
    others = list({table.folder: table for table in later}.values())
    tallies = _tallies(first, others, progress)
    boards = [opening_board(table) for table in opened]
    return Comparison(
        ResultList(table.summary for table in opened),
        ResultList(change for other in others for change in _changes(other, tallies[other])),
        ResultList(move for board in boards for move in board.moves),
        ResultList(each for other in others for each in earliest(first, other, tallies[other])),
        [note for other in others for note in _notes(first, other, tallies[other])],
        boards,
    )


def _tallies(
    first: StoredTable, others: list[StoredTable], progress: Progress
) -> dict[StoredTable, Tally]:
    aligned = [other for other in others if same_methods(first.game, other.game, *_KEYED_BY)]
    tallies = dict(zip(aligned, tally_by_key(first, aligned, progress), strict=True))
    for other in others:
        if other not in tallies:
            is_hopeless = _is_unreadable(first, other) or boards_differ(first.game, other.game)
            tallies[other] = Tally() if is_hopeless else tally_by_position(first, other, progress)
    return tallies


def _is_unreadable(first: StoredTable, other: StoredTable) -> bool:
    return is_write_only(first.game) and is_write_only(other.game)


def _changes(other: StoredTable, tally: Tally) -> Iterator[Change]:
    for old, new in itertools.product(_CODES, repeat=2):
        if positions := int(tally.counts[old, new]):
            yield Change(name_of(other.game), VALUE_NAMES[old], VALUE_NAMES[new], positions)


def _notes(first: StoredTable, other: StoredTable, tally: Tally) -> Iterator[str]:
    both = f"{name_of(first.game)} and {name_of(other.game)}"
    if not tally.counts.any():
        if _is_unreadable(first, other):
            yield f"{both} have no parse(), so their positions cannot be matched."
        else:
            yield f"{both} share no board, so no position can change."
    elif not overrides(first.game, "format") or not overrides(other.game, "format"):
        yield (
            f"{both} share the positions that have the same number. If a number means something "
            "else in each, give the games format() and parse()."
        )
