"""Finds where the values of a sweep repeat."""

from collections.abc import Iterator, Mapping
from itertools import pairwise

from games.kit.options import Setting
from solver.present.sweep import Period, Sweep

_LEAST_SETTINGS = 6
_REPEATS = 2  # a pattern must be seen whole this many times
_LATE_REPEATS = 3  # and more often if it sets in late, since the choice of a start favours flukes


def find_periods(sweep: Sweep) -> Iterator[Period]:
    for option in sweep._axes:
        for line in sweep._lines(option):
            values = {
                n: each.value if each.grundy is None else each.grundy
                for n, each in line.summaries.items()
                if type(n) is int
            }
            if period := find_period(option, values, line.where):
                yield period


def find_period(
    option: str, values: Mapping[int, str | int | None], where: Mapping[str, Setting]
) -> Period | None:
    """The period, in the option's own units, that explains the longest run of the last values."""
    settings = sorted(values)
    if not _is_regular(settings):
        return None
    best = None
    series = [values[setting] for setting in settings]
    for steps in range(1, len(series) // _REPEATS + 1):
        first = len(series) - steps
        while first > 0 and series[first - 1] == series[first - 1 + steps]:
            first -= 1
        seen = len(settings) - first
        needed = _REPEATS * steps if first == 0 else max(_LATE_REPEATS * steps, first)
        if seen >= max(needed, _LEAST_SETTINGS) and (best is None or settings[first] < best.start):
            cycle = {setting: values[setting] for setting in settings[first : first + steps]}
            length = settings[steps] - settings[0]
            best = Period(option, length, settings[first], settings[-1], cycle, where)
        if first == 0:
            break
    return best if best and len(set(best.cycle.values())) > 1 else None


def _is_regular(settings: list[int]) -> bool:
    """Settings picked here and there could show a period that those between them would break."""
    return len({after - before for before, after in pairwise(settings)}) == 1
