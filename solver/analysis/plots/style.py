"""What the plots share. Value is shown by a letter or a marker's shape as well as by colour."""

import io
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from matplotlib.axes import Axes
from matplotlib.colors import to_rgb
from matplotlib.figure import Figure
from matplotlib.patches import Patch
from matplotlib.ticker import EngFormatter, MaxNLocator, NullFormatter, PercentFormatter

from solver.io.report import COLOURS, ink
from solver.values import VALUES, abbreviate, value_name
from solver.values.base import Valued

MARKERS = {"win": "^", "draw": "o", "loss": "v", None: "s"}
_MOST_LABELLED_COLUMNS = 26


class Picture(Figure):
    """A figure that shows in a notebook without pyplot, which would keep it alive for ever."""

    def __init__(self, width: float, height: float, title: str) -> None:
        super().__init__(figsize=(width, height), layout="constrained")
        self.suptitle(title, fontweight="bold")

    def _repr_png_(self) -> bytes:
        picture = io.BytesIO()
        self.savefig(picture, format="png", dpi=90)
        return picture.getvalue()

    def add_key(self, values: Iterable[str | None], title: str) -> None:
        present = set(values)
        keys = [Patch(color=COLOURS[v], label=value_name(v)) for v in VALUES if v in present]
        self.legend(handles=keys, loc="outside lower center", ncols=len(keys), title=title)


def count_positions(axes: Axes) -> None:
    """Makes the y axis a logarithmic count."""
    axes.set(yscale="log", ylabel="positions (log scale)")
    axes.yaxis.set_major_formatter(EngFormatter(sep=""))
    axes.yaxis.set_minor_formatter(NullFormatter())


def share_bar(
    axes: Axes, place: int, shares: Mapping[Any, float], height: float, least_labelled: float
) -> None:
    """One bar, divided among values."""
    left = 0.0
    for value, share in shares.items():
        axes.barh(place, share, height, left, color=COLOURS[value])
        if share >= least_labelled:
            middle = left + share / 2, place
            axes.text(*middle, f"{share:.0%}", color=ink(value), ha="center", va="center")
        left += share
    axes.xaxis.set_major_formatter(PercentFormatter(1))


def whole_ticks(axis: Any) -> None:
    axis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))


def value_grid(
    axes: Axes, cells: Sequence[Sequence[Valued | str]], across: Sequence[str], down: Sequence[str]
) -> None:
    """Cells coloured and lettered by value. Text in a cell's place stands as it is."""
    colours = [
        [to_rgb("#f4f4f4" if isinstance(cell, str) else COLOURS[cell.value]) for cell in row]
        for row in cells
    ]
    is_roomy = max(len(across), len(down)) <= _MOST_LABELLED_COLUMNS
    xs, ys = ([n - 0.5 for n in range(len(names) + 1)] for names in (across, down))
    axes.pcolormesh(xs, ys, colours, edgecolors="white", linewidth=1.5 * is_roomy)
    axes.invert_yaxis()
    for axis, names in (axes.xaxis, across), (axes.yaxis, down):
        step = -(-len(names) // _MOST_LABELLED_COLUMNS)
        axis.set_ticks(range(0, len(names), step), names[::step])
    axes.tick_params(length=0)
    axes.spines[:].set_visible(False)
    for y, row in enumerate(cells if is_roomy else ()):
        for x, cell in enumerate(row):
            if isinstance(cell, str):
                text, colour = cell, "black"
            else:
                text, colour = abbreviate(cell) + "*" * getattr(cell, "best", 0), ink(cell.value)
            axes.text(x, y, text, color=colour, ha="center", va="center")
