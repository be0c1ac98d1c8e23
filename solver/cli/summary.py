"""What `solve` says: who wins, by which openings, and the counts."""

import shlex
from collections.abc import Iterator

from games.text.boards import board_in
from solver.analysis.answer import Answer, MoveAnswer
from solver.cli.output import coloured
from solver.io.report import columns_text
from solver.results import Summary
from solver.values import valuation_behind

_COUNTS = ("positions", "wins", "losses", "draws", "rows")
_OPENINGS_LISTED = 12


def summary_lines(summary: Summary, start: Answer | None, first: str = "X") -> Iterator[str]:
    """`start` is None where no table was written. `first` moves at the start."""
    verdict = valuation_behind(summary).start_verdict(summary)
    yield f"{summary.game}: {coloured(verdict, summary.value)}."
    if valuation_behind(summary).is_endless(summary) and summary.draws == summary.positions:
        yield (  # a draw that ends is preferred, so there is none
            "No game ever ends: ending() gave None at every position. Check that moves() yields "
            "the state after each move, and not the move itself."
        )
    if first != "X":
        yield f"The first player here is {first}."
    if start and start.moves and start.value in ("win", "draw") and not start.chances:
        yield _openings(start)
    counts = [(name, getattr(summary, name)) for name in _COUNTS]
    for line in columns_text(count for count in counts if count[1] is not None).splitlines():
        yield f"  {line}"
    yield f"  {'seconds':<11}{summary.seconds:,.2f}"
    if summary.table:
        yield f"  {'table':<11}{summary.table}"
    if summary.symmetries_trusted:
        yield "The symmetries were taken on trust."
        if summary.table:
            yield f"To check them: {shlex.join(['solvox', 'verify', summary.game, '--all'])}"


def _openings(start: Answer) -> str:
    keeping = [move for move in start.moves if move.value == start.value]
    count, total = len(keeping), len(start.moves)
    if count == total:
        return f"Every opening {start.value}s."
    names = " ".join(move.move for move in keeping[:_OPENINGS_LISTED])
    names += f" and {count - _OPENINGS_LISTED:,} more" * (count > _OPENINGS_LISTED)
    if place := _place_of(keeping, start):
        return f"Only an opening {place} {start.value}s ({count:,} of {total:,}): {names}"
    return f"Only {count:,} of {total:,} openings {start.value}{'s' * (count == 1)}: {names}"


def _place_of(moves: list[MoveAnswer], start: Answer) -> str | None:
    """Such as "in a corner", if these are exactly the openings that change one cell there."""
    board = board_in(start.position)
    if len(board.cells) <= board.cols:
        return None
    rows, cols = len(board.cells) // board.cols, board.cols
    places = {
        "in a corner": ({0, rows - 1}, {0, cols - 1}),
        "in the centre": ({(rows - 1) // 2, rows // 2}, {(cols - 1) // 2, cols // 2}),
    }
    changes = [(move, board.changes(board_in(move.position))) for move in start.moves]
    for place, (its_rows, its_cols) in places.items():
        cells = [[row * cols + col] for row in its_rows for col in its_cols]
        if moves == [move for move, changed in changes if changed in cells]:
            return place
    return None
