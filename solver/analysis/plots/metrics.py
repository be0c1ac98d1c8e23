"""How games play, side by side: a row for each, and a panel for each measure."""

import math
from collections.abc import Sequence

from matplotlib.axes import Axes

from solver.analysis.metrics.result import MetricsList, count_text
from solver.analysis.plots.style import Picture, share_bar

_BAR, _HEIGHT = "#56707f", 0.6
_LEAST_LABELLED_SHARE = 0.12


def figure(results: MetricsList) -> Picture:
    names = [e.game + ("" if e.exact else f"\n(sampled, \u00b1{e.error:.1%})") for e in results]
    width = 10.5 + 0.07 * max(len(each.game) for each in results)
    picture = Picture(width, 1.7 + 0.45 * len(results), "With both players moving at random")
    odds, *others = picture.subplots(1, 5, sharey=True, width_ratios=[1.8, 1, 1, 1, 1.3])
    for place, each in enumerate(results):
        share_bar(odds, place, vars(each.random), _HEIGHT, _LEAST_LABELLED_SHARE)
    odds.set_yticks(range(len(results)), names)
    odds.set(title="Result", xlim=(0, 1), ylim=(len(results) - 0.5, -0.5))
    measures = [
        ("Forgiveness", [each.forgiveness for each in results], ".0%"),
        ("Mean length (plies)", [each.mean_length for each in results], ",.1f"),
        ("Mean moves on offer", [each.mean_moves for each in results], ",.1f"),
    ]
    for axes, (title, sizes, form) in zip(others, measures, strict=False):
        _bars(axes, title, sizes, ["-" if size is None else format(size, form) for size in sizes])
    digits = [math.log10(each.games) if each.games else None for each in results]
    _bars(others[-1], "Distinct games (log scale)", digits, [count_text(e.games) for e in results])
    picture.add_key(("win", "draw", "loss"), "result for the first player")
    return picture


def _bars(axes: Axes, title: str, sizes: Sequence[float | None], labels: list[str]) -> None:
    lengths = [size or 0 for size in sizes]
    axes.bar_label(axes.barh(range(len(sizes)), lengths, _HEIGHT, color=_BAR), labels, padding=3)
    room = 1.1 + 0.075 * max(map(len, labels))
    axes.set(title=title, xticks=[], xlim=(0, room * (max(lengths) or 1)))
    axes.spines["bottom"].set_visible(False)
    axes.tick_params(length=0)
