"""`solvox strategy`: a small strategy that secures a game's value.

`choosing` picks its moves from the table. `book` reads it back from a file, and `proving` proves it
from the rules alone.
"""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from games.kit.errors import RulesError, UsageError, quoted
from games.kit.game import DRAW, WIN, Game, Value, is_write_only
from games.text.position import Position, start_position, write_position
from solver.analysis.strategy.book import SCHEMA, Cells, MoveNames
from solver.analysis.strategy.turns import CODE_BYTES, OPPONENT, Turns, require_plain_result
from solver.io.output_file import File, format_of, replacing, rows_path, write_rows
from solver.io.report import Report, Section, Sheet
from solver.loading.spec import GameLike, load_game, name_of
from solver.loading.user_files import users_code
from solver.results import HIDDEN, Result
from solver.rows import Ints
from solver.runtime.machine import MemoryCapError, workable_cap
from solver.runtime.progress import QUIET, Progress, Stage
from solver.tables.folders import Folder
from solver.tables.solving import open_stored

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_ROWS_AT_ONCE = 1 << 16
_ROWS_SHOWN = 10
_TABLE_ROWS_WORTH_A_NOTICE = 10_000_000


@dataclass(frozen=True, repr=False)
class Strategy(Report, Result):
    """A move for each class of positions that `side` can meet. It converts to the file's rows."""

    game: str
    #: "win" or "draw": the least that `side` gets.
    value: str
    #: "X" or "O".
    side: str
    rows: int
    _game: Game = field(metadata=HIDDEN, compare=False)
    #: Each row's state, and the turn that its move leads to.
    _moves: Ints = field(metadata=HIDDEN, compare=False)

    def plot(self, file: File | None = None) -> "Figure":
        """Draws the first plies as a tree of boards. `file` is a .png or a .svg to save it to."""
        from solver.analysis.plots import draw
        from solver.analysis.strategy.picture import opening_tree, tree_figure

        title = f"{self.game}: how {self.side} {self.value}s"
        return draw(tree_figure, opening_tree(self._game, self.side, self._moves, title), file)

    def _records(self) -> list[dict[str, str]]:
        return [cells._asdict() for rows in self._batches(QUIET) for cells in rows]

    def _sections(self) -> Iterator[Section]:
        rows = f"{self.rows:,} {'row' if self.rows == 1 else 'rows'}"
        claim = f"{self.game}: {self.side} secures a {self.value} with {rows}"
        if not self.rows:
            yield f"{claim}, as play ends before {self.side} can move."
            return
        yield claim + (":" if self.rows <= _ROWS_SHOWN else ". The first of them:")
        first = self._cells(self._moves[:_ROWS_SHOWN])
        yield Sheet(("position", "move"), [cells[:2] for cells in first])

    def _batches(self, progress: Progress) -> Iterator[list[Cells]]:
        if not self.rows:
            yield [Cells("", "", self.side, self.value)]  # the claim must still be stated
        stage = Stage("Writing the strategy", self.rows, progress)
        for first in range(0, self.rows, _ROWS_AT_ONCE):
            yield (rows := self._cells(self._moves[first : first + _ROWS_AT_ONCE]))
            stage.advance(len(rows))

    @users_code()
    def _cells(self, moves: Ints) -> list[Cells]:
        names, rows = MoveNames(self._game), []
        for state, child in moves.tolist():
            position = write_position(self._game, Position(state, self.side))
            if (name := names.name(state, child)) is None:
                raise RulesError(f"named_moves() leaves out a move at {quoted(position)}.")
            rows.append(Cells(position, name, self.side, self.value))
        return rows


def strategy(
    game: GameLike,
    file: File | None = None,
    *,
    side: str | None = None,
    memory: str | int | None = None,
    tables: Folder | None = None,
    solve: bool = True,
    trust_symmetries: bool = False,
    progress: Progress = QUIET,
) -> Strategy:
    """Finds a small strategy that secures the game's value, and writes it to `file` if given.

    It is the winner's. In a draw it is the first player's, unless `side` says "X" or "O". The file
    is CSV or Parquet, as its name ends, and `verify(game, strategy=file)` proves it. `memory` caps
    the process, as in "600M". Scored games and games of chance raise UsageError.

    >>> solver.strategy("quox").side
    'O'
    """
    from solver.analysis.strategy.choosing import Chooser  # imports numba

    loaded = load_game(game)
    require_plain_result(loaded)
    if side is not None and str(side).upper() not in OPPONENT:
        raise UsageError(f"The side is X or O, not {quoted(side)}.")
    path = None if file is None else rows_path(file)
    format = format_of(path) if path else ""
    if path and is_write_only(loaded):
        progress.notice("This game has format() but no parse(), so verify cannot read the file.")
    turns = Turns(loaded, memory, progress)
    try:
        table = open_stored(
            loaded, tables, solve, progress, memory, trust_symmetries=trust_symmetries
        )
    except MemoryCapError as refusal:
        refusal.cap = workable_cap(refusal.cap + CODE_BYTES)  # the strategy needs room after it
        raise
    turns.foresee(len(table), table.key_type)
    side, claim = _claim(loaded, table.summary.value, side and side.upper())
    if len(table) > _TABLE_ROWS_WORTH_A_NOTICE:
        progress.notice(f"Choosing among the table's {len(table):,} rows, which may take minutes.")
    turns.compile_for(len(table))
    moves = Chooser(table, turns, side, claim, progress).rows()
    found = Strategy(name_of(loaded), str(claim), side, len(moves), loaded, moves)
    if path:
        if found.rows > table.tuning.rows_worth_a_notice:
            progress.notice(f"Writing {found.rows:,} rows.")
        with replacing(path) as stream:
            write_rows(stream, format, SCHEMA, found._batches(progress))
    return found


@users_code()
def _claim(game: Game, value: str | None, side: str | None) -> tuple[str, Value]:
    """Returns whose strategy it is, and the value that it secures."""
    first = start_position(game).to_move
    if value == "draw":
        return side or first, DRAW
    winner = first if value == "win" else OPPONENT[first]
    if side not in (None, winner):
        raise UsageError(
            f"{side} loses {name_of(game)} against best play, and so has nothing to secure. "
            f"Leave out --side for the strategy of {winner}."
        )
    return winner, WIN
