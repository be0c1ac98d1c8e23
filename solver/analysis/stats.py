"""What a table holds: its census, its longest wins and its size."""

import itertools
from collections.abc import Iterator

from games.kit.game import WIN
from games.loading.spec import GameLike
from games.loading.user_file import users_code
from games.text.position import position_of, write_position
from solver.model.results import ResultList
from solver.pipeline.solving import open_stored
from solver.present.stats import LongWin, Stats
from solver.runtime.progress import QUIET, Progress, Stage
from solver.store.places import Folder
from solver.store.stored_table import StoredTable

_LONGEST_WINS = 5


def stats(
    game: GameLike,
    *,
    tables: Folder | None = None,
    solve: bool = True,
    trust_symmetries: bool = False,
    progress: Progress = QUIET,
) -> Stats:
    """A game's positions by tier, value and remoteness, its longest wins and its table's size.

    >>> solver.stats("tictactoe").longest_wins[0].remoteness
    5
    """
    table = open_stored(game, tables, solve, progress, trust_symmetries=trust_symmetries)
    table.check_sizes()
    summary, size = table.summary, table.bytes
    return Stats(
        **vars(summary),
        census=ResultList(table.census),
        longest_wins=ResultList(itertools.islice(_long_wins(table, progress), _LONGEST_WINS)),
        bytes=size,
        bits_per_position=8 * size / (summary.positions or 1),
        bits_per_row=8 * size / len(table),
    )


def _long_wins(table: StoredTable, progress: Progress) -> Iterator[LongWin]:
    """The longest first. The census says which tiers to read."""
    wins = {
        (row.remoteness, row.tier) for row in table.census if row.value == "win" and row.remoteness
    }
    for remoteness, tier in sorted(wins, key=lambda win: (-win[0], win[1])):
        stage = Stage("Finding the longest wins", table.tiers[tier], progress)
        for rows in table.chunks(tier):
            stage.advance(len(rows.keys))
            for key in rows.keys[(rows.values == WIN) & (rows.remoteness == remoteness)].tolist():
                with users_code():
                    position = write_position(table.game, position_of(table.game, key))
                yield LongWin(position, tier, remoteness)
