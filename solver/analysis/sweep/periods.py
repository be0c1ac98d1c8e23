"""Finds where the values of a sweep repeat."""

from collections.abc import Mapping
from dataclasses import dataclass
from itertools import pairwise

from games.kit.options import Setting
from solver.analysis.sweep.settings import spell

_LEAST_SETTINGS = 6
_REPEATS = 2  # a pattern must be seen whole this many times
_LATE_REPEATS = 3  # and more often if it sets in late, since the choice of a start favours flukes


@dataclass(frozen=True)
class Period:
    """The start's value repeats whenever `option` grows by `length`, from `start` to `end`."""

    option: str
    length: int
    start: int
    end: int
    #: The value at each setting of the first cycle.
    cycle: Mapping[int, str | None]
    #: The settings of the sweep's other options.
    where: Mapping[str, Setting]

    def __str__(self) -> str:
        remainders: dict[str | None, list[int]] = {}
        for setting, value in self.cycle.items():
            remainders.setdefault(value, []).append(setting % self.length)
        *rarer, commonest = sorted(remainders, key=lambda value: len(remainders[value]))
        cases = [
            f"{_in_words(value)} when {self.option} mod {self.length} is "
            + " or ".join(map(str, sorted(remainders[value])))
            for value in rarer
        ]
        return (
            f"{f'With {spell(self.where)}, values' if self.where else 'Values'} repeat with "
            f"period {self.length} from {self.option}={self.start} to {self.end}: "
            f"{', '.join(cases)}, otherwise {_in_words(commonest)}."
        )


def find_period(
    option: str, values: Mapping[int, str | None], where: Mapping[str, Setting]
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


def _in_words(value: str | None) -> str:
    return f"a {value}" if value else "left to chance"
