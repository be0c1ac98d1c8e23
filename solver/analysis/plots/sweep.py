"""The start's value over the settings of a sweep."""

import textwrap

from matplotlib.axes import Axes

from solver.analysis.plots.style import MARKERS, Picture, value_grid, whole_ticks
from solver.analysis.sweep import Line, Sweep
from solver.io.report import COLOURS
from solver.results import Summary
from solver.values import VALUES, legend, spell_one

_PERIODS_SHOWN = 3
_MOST_ROWS = 10


def figure(sweep: Sweep) -> Picture:
    # The last option runs across, unless another has too many settings to run down.
    along = max(reversed(sweep._axes), key=lambda name: max(len(sweep._axes[name]), _MOST_ROWS))
    settings, lines = sweep._axes[along], sweep._lines(along)
    has_curve = len(lines) == 1 and len(settings) > 1 and type(settings[0]) is int
    has_curve &= all(
        each.chances or each.grundy is not None or not each._value_engine for each in sweep
    )
    periods = [textwrap.fill(str(period), 120) for period in sweep.periods[:_PERIODS_SHOWN]]
    width = min(max(6.5, 2 + 0.6 * len(settings), 9 * bool(periods)), 11)
    height = (4.4 if has_curve else min(2 + 0.5 * len(lines), 12)) + 0.2 * len(periods)
    picture = Picture(width, height, f"{sweep._game}: the first player's value")
    if has_curve:
        settings = sorted(settings)
        grid, curve = picture.subplots(2, 1, height_ratios=[1, 5])
        _curve(curve, along, lines[0])
    else:
        grid = picture.subplots()
    value_grid(
        grid,
        [[line.summaries.get(setting, "-") for setting in settings] for line in lines],
        [spell_one(setting) for setting in settings],
        [", ".join(map(spell_one, line.where.values())) for line in lines],
    )
    grid.set(xlabel=along, ylabel=", ".join(lines[0].where) or "value")
    grid.set_title("\n".join(periods), fontsize=9)
    key = legend(sweep) if grid.texts else "value"
    picture.add_key((each.value for each in sweep), key)
    return picture


def _height(summary: Summary) -> float | None:
    if summary.grundy is not None:
        return summary.grundy
    if summary.chances:
        return None if summary.chances.win is None else float(summary.chances.win)
    return summary.remoteness if summary.margin is None else summary.margin


def _curve(axes: Axes, along: str, line: Line) -> None:
    chance = any(summary.chances for summary in line.summaries.values())
    scored = any(summary.margin is not None for summary in line.summaries.values())
    for value in VALUES:
        points = [
            (setting, _height(each))
            for setting, each in line.summaries.items()
            if each.value == value
        ]
        if points:
            xs, ys = zip(*points, strict=True)
            axes.scatter(xs, ys, s=28, color=COLOURS[value], marker=MARKERS[value], clip_on=False)
    label = "chance to win" if chance else "margin (points)" if scored else "remoteness (plies)"
    if any(summary.grundy is not None for summary in line.summaries.values()):
        label = "Grundy value"
    axes.set(xlabel=along, ylabel=label)
    axes.set_ylim(None if scored else 0, 1.05 if chance else None)
    whole_ticks(axes.xaxis)
    if not chance:
        whole_ticks(axes.yaxis)
