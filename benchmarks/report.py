"""Reports the figures as a Markdown table, as JSON and as a chart."""

import contextlib
import dataclasses
import json
import platform
from collections.abc import Mapping
from dataclasses import dataclass, field
from importlib.metadata import version
from pathlib import Path

from solver.runtime.machine import size_text, thread_count


@dataclass(frozen=True)
class Figure:
    """One measured line of the report."""

    work: str
    measured: float
    unit: str
    #: What others measured in the same run and unit, by name.
    peers: Mapping[str, float] = field(default_factory=dict)

    @property
    def ratios(self) -> dict[str, float]:
        return {name: self.measured / theirs for name, theirs in self.peers.items() if theirs}


Sections = dict[str, list[Figure]]


def hardware() -> dict[str, str]:
    import psutil

    processor = platform.processor() or platform.machine()
    with contextlib.suppress(OSError, StopIteration):
        lines = Path("/proc/cpuinfo").read_text().splitlines()
        processor = next(line for line in lines if "model name" in line).partition(": ")[2]
    return {
        "processor": processor,
        "cores": str(thread_count(None)),
        "memory": size_text(psutil.virtual_memory().total),
        "system": f"{platform.system()} {platform.machine()}",
        "python": platform.python_version(),
        **{package: version(package) for package in ("solvox", "numba", "numpy", "pyarrow")},
    }


def markdown(title: str, figures: list[Figure]) -> str:
    rows = [("Work", "Measured", "Beside"), *map(_cells, figures)]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    lines = [[cell.ljust(width) for cell, width in zip(row, widths, strict=True)] for row in rows]
    lines.insert(1, ["-" * width for width in widths])
    return f"\n### {title}\n\n" + "\n".join(f"| {' | '.join(line)} |" for line in lines)


def _cells(figure: Figure) -> tuple[str, str, str]:
    beside = (
        f"{name}: {_with_unit(_number(figure.peers[name]), figure.unit)} ({_number(ratio)}x)"
        for name, ratio in figure.ratios.items()
    )
    return figure.work, _with_unit(_number(figure.measured), figure.unit), "; ".join(beside)


def _with_unit(amount: str, unit: str) -> str:
    return f"{amount}x" if unit == "x" else f"{amount} {unit}"


def _number(number: float) -> str:
    return (
        f"{number:,.0f}" if number >= 100 else f"{number:.1f}" if number >= 10 else f"{number:.2f}"
    )


def write_json(file: Path, sections: Sections) -> None:
    figures = [
        {"section": title, **dataclasses.asdict(each), "ratios": each.ratios}
        for title, section in sections.items()
        for each in section
    ]
    file.write_text(json.dumps({"hardware": hardware(), "figures": figures}, indent=2) + "\n")


def write_chart(file: Path, sections: Sections) -> None:
    """Draws each time as a bar, beside those of its peers."""
    from matplotlib.figure import Figure as Picture

    timed = [each for section in sections.values() for each in section if each.unit == "s"]
    picture = Picture(figsize=(9, 1.4 + 0.48 * len(timed)), layout="constrained")
    axes = picture.subplots()
    for row, figure in enumerate(timed):
        bars = [(figure.measured, "#0072B2", "")]
        bars += [(seconds, "#E69F00", f": {name}") for name, seconds in figure.peers.items()]
        for index, (seconds, colour, name) in enumerate(bars):
            height = 0.8 / len(bars)
            bar = axes.barh(row - 0.4 + height * (index + 0.5), seconds, height, color=colour)
            axes.bar_label(bar, [f"{_number(seconds)} s{name}"], padding=3, fontsize=7.5)
    axes.set_yticks(range(len(timed)), [figure.work for figure in timed], fontsize=9)
    axes.set(xscale="log", xlabel="Seconds, whole process (log scale; shorter is better)")
    axes.set_xlim(right=axes.get_xlim()[1] * 20)
    axes.invert_yaxis()
    axes.spines[["top", "right"]].set_visible(False)
    picture.suptitle(
        "solvox (blue) and its peers (orange) on {processor}, {cores} cores".format(**hardware())
    )
    picture.savefig(file, dpi=100, bbox_inches="tight")  # labels may run past the axes
