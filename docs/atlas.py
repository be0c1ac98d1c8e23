"""The atlas in results.md: each game's value over its board sizes, and the engine that gave it."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

import solver
from solver.loading.catalogue import title_of
from solver.values import abbreviate

Solve = Callable[[str], solver.Summary]

KEY = """\
Each cell gives the first player's value, then that under misère: **W** win, **D** draw, **L** loss.
For Diox it gives the chance of winning. The small letter is the engine: **s** search, **f**
filling, **b** blocks, **g** general. A board and its transpose have one value, so each is shown
once.
"""


class Boards(NamedTuple):
    """Every board of at most `most_cells` cells whose sides are in `sides`."""

    sides: range
    most_cells: int


GRIDS = {
    "rubiks-magic": Boards(range(2, 6), 16),
    "tictactoe": Boards(range(3, 6), 25),
    "wildox": Boards(range(3, 6), 25),
    "diox": Boards(range(3, 5), 16),
    "quox": Boards(range(2, 7), 30),
    "tactox": Boards(range(2, 7), 36),
    "blox": Boards(range(2, 6), 25),
}
STRIPS = {"oddswins": range(1, 18, 2), "winners-or-losers": range(1, 10)}
NOTES = {
    "tictactoe": "Lines are of three. Its misère form is Misox.",
    "wildox": "The misère form of 5x5 is left out for its time.",
    "tactox": "6x6 without misère has 5,166,659,293 lost positions. "
    "We found no published value for that board.",
}
#: Sizes that the game's options or the time allowed rule out.
LEFT_OUT = {
    *("rubiks-magic:rows=2,cols=2", "rubiks-magic:rows=2,cols=2,misere"),
    "wildox:rows=5,cols=5,misere",
}


def section(game: str, solve: Solve) -> Iterator[str]:
    yield f"### {title_of(solver.load_game(game))}\n"
    if game in STRIPS:
        across = STRIPS[game]
        corner, rows = "Cells", {"Value": [f"{game}:cells={cells}" for cells in across]}
    else:
        across, most = GRIDS[game]
        corner, rows = "Rows, by columns", {}
        for down in across:
            fits = [down <= cols <= most // down for cols in across]
            if any(fits):
                names = (f"{game}:rows={down},cols={cols}" for cols in across)
                rows[str(down)] = [name * fit for name, fit in zip(names, fits, strict=True)]
    yield f"| {corner} | {' | '.join(map(str, across))} |"
    yield "|---" + "|:-:" * len(across) + "|"
    for label, names_across in rows.items():
        yield f"| **{label}** | {' | '.join(cell(name, solve) for name in names_across)} |"
    yield f"\n{NOTES[game]}\n" if game in NOTES else ""


def cell(name: str, solve: Solve) -> str:
    forms = [form for form in (name, f"{name},misere") if name and form not in LEFT_OUT]
    return " ".join(_value(solve(form)) for form in forms)


def _value(summary: solver.Summary) -> str:
    return f"{abbreviate(summary)}<sub>{str(summary._value_engine)[0]}</sub>"
