"""What `sweep` returns."""

import itertools
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, NamedTuple

from games.kit.options import Setting
from solver.model.results import ResultList, Summary
from solver.present.destination import File
from solver.present.plots import draw
from solver.present.report import Drawing, Report, Section, Sheet
from solver.present.wording import abbreviate, describe, legend, spell, spell_one

if TYPE_CHECKING:
    from matplotlib.figure import Figure

Point = tuple[Setting, ...]  # a setting of each swept option
_MOST_COLUMNS = 10


class Line(NamedTuple):
    """The results along one option, with the others held still."""

    where: dict[str, Setting]
    summaries: dict[Setting, Summary]


class Sweep(Report, ResultList[Summary]):
    """A list of summaries, one for each setting that the game allows."""

    def __init__(
        self,
        game: str,
        axes: dict[str, list[Setting]],
        solved: dict[Point, Summary],
        skipped: dict[str, str],
    ) -> None:
        super().__init__(solved.values())
        self._game, self._solved = game, solved
        self._axes = {
            option: [setting for setting in settings if setting in allowed]
            for (option, settings), allowed in zip(
                axes.items(), map(set, zip(*solved, strict=True)), strict=True
            )
        }
        #: Why the game refused each of the other settings.
        self.skipped = skipped
        #: Where the start's value repeats along an option.
        self.periods: list[Period] = []

    def plot(self, file: File | None = None) -> "Figure":
        """The start's value and remoteness. `file` is a .png or a .svg to save it to."""
        return draw("sweep", self, file)

    def _lines(self, along: str) -> list[Line]:
        lines: dict[Point, Line] = {}
        for point, summary in self._solved.items():
            where = dict(zip(self._axes, point, strict=True))
            setting = where.pop(along)
            lines.setdefault(tuple(where.values()), Line(where, {})).summaries[setting] = summary
        return list(lines.values())

    def _sections(self) -> Iterator[Section]:
        if len(self._axes) == 1:
            yield f"{self._game}, for the first player:"
            yield self._table()
        else:
            yield f"{self._game}, for the first player ({legend(self)}):"
            yield self._grid()
        if self.periods:
            yield Drawing("\n".join(map(str, self.periods)))

    def _table(self) -> Sheet:
        is_counted = any(summary.positions is not None for summary in self)
        counts: tuple[str, ...] = ("positions", "wins", "draws", "losses") if is_counted else ()
        counts = ("grundy",) * (self[0].grundy is not None) + counts
        rows = [
            [
                spell_one(setting),
                describe(replace(summary, grundy=None)),
                *(getattr(summary, name) for name in counts),
            ]
            for (setting,), summary in self._solved.items()
        ]
        return Sheet([*self._axes, "value", *counts], rows, [0])

    def _grid(self) -> Sheet:
        *_, across = self._axes
        if len(self._axes[across]) > _MOST_COLUMNS:
            across = min(self._axes, key=lambda option: len(self._axes[option]))
        settings = self._axes[across]
        rows = [
            [
                *map(spell_one, line.where.values()),
                *(abbreviate(line.summaries[s]) if s in line.summaries else None for s in settings),
            ]
            for line in self._lines(across)
        ]
        down = itertools.filterfalse(across.__eq__, self._axes)
        header = [*down, *(spell({across: setting}) for setting in settings)]
        return Sheet(header, rows, range(len(header)))


@dataclass(frozen=True)
class Period:
    """The start's value repeats whenever `option` grows by `length`, from `start` to `end`."""

    option: str
    length: int
    start: int
    end: int
    #: The value, or the Grundy value, at each setting of the first cycle.
    cycle: Mapping[int, str | int | None]
    #: The settings of the sweep's other options.
    where: Mapping[str, Setting]

    def __str__(self) -> str:
        span = f"period {self.length} from {self.option}={self.start} to {self.end}"
        where = f"With {spell(self.where)}, " if self.where else ""
        if isinstance(self.cycle[self.start], int):
            cycle = " ".join(map(str, self.cycle.values()))
            return f"{where}Grundy values repeat with {span}: {cycle}."
        remainders: dict[str | int | None, list[int]] = {}
        for setting, value in self.cycle.items():
            remainders.setdefault(value, []).append(setting % self.length)
        *rarer, commonest = sorted(remainders, key=lambda value: len(remainders[value]))
        cases = [
            f"{_in_words(value)} when {self.option} mod {self.length} is "
            + " or ".join(map(str, sorted(remainders[value])))
            for value in rarer
        ]
        return (
            f"{f'{where}values' if where else 'Values'} repeat with {span}: "
            f"{', '.join(cases)}, otherwise {_in_words(commonest)}."
        )


def _in_words(value: str | int | None) -> str:
    return f"a {value}" if value else "left to chance"
