"""A table's positions by tier and by remoteness."""

from collections import Counter

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import PercentFormatter

from solver.analysis.plots.style import MARKERS, Picture, count_positions, whole_ticks
from solver.analysis.stats import Stats
from solver.io.report import COLOURS
from solver.values import describe, value_name

Groups = dict[int, Counter[str | None]]
_MOST_JOINED = 60


def figure(stats: Stats) -> Picture:
    picture = Picture(11, 3.9, f"{stats.game}: {describe(stats)} ({stats.positions:,} positions)")
    by_tier, shares, by_remoteness = picture.subplots(1, 3)
    values, tiers, plies = stats._values(), stats._by("tier"), stats._by("remoteness")
    _counts(by_tier, tiers, values)
    by_tier.set(title="Positions by tier", xlabel="tier")
    _shares(shares, tiers, values)
    endless = plies.pop(None, Counter()).total()
    _counts(by_remoteness, plies, values)
    left_out = f"; {endless:,} positions have none" if endless else ""
    by_remoteness.set(title="Positions by remoteness", xlabel=f"remoteness (plies){left_out}")
    picture.legend(
        *by_tier.get_legend_handles_labels(),
        loc="outside lower center",
        ncols=len(values),
        markerscale=1 if len(tiers) <= _MOST_JOINED else 2,
        title="value for the player to move",
    )
    return picture


def _counts(axes: Axes, groups: Groups, values: list[str | None]) -> None:
    is_few = len(groups) <= _MOST_JOINED
    for value in values:
        axes.plot(
            list(groups),
            [counts[value] or np.nan for counts in groups.values()],
            color=COLOURS[value],
            marker=MARKERS[value],
            markersize=5 if is_few else 2.5,
            linewidth=1 if is_few else 0,
            label=value_name(value),
        )
    count_positions(axes)
    axes.set_ylim(0.7, 2 * max([10, *(counts.total() for counts in groups.values())]))
    whole_ticks(axes.xaxis)


def _shares(axes: Axes, tiers: Groups, values: list[str | None]) -> None:
    # One shape for each value: a long strip has thousands of tiers, too many for bars.
    half = 0.42 if len(tiers) <= _MOST_JOINED else 0.5
    edges = np.add.outer(list(tiers), [-half, -half, half, half]).ravel()
    heights = ([counts[value] / counts.total() for counts in tiers.values()] for value in values)
    shares = [np.outer(each, [0, 1, 1, 0]).ravel() for each in heights]
    axes.stackplot(edges, shares, colors=[COLOURS[value] for value in values], linewidth=0)
    axes.set(title="Values by tier", xlabel="tier", ylabel="share of the tier", ylim=(0, 1))
    axes.yaxis.set_major_formatter(PercentFormatter(1))
    whole_ticks(axes.xaxis)
