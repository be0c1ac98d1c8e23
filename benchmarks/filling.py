"""Times the filling engine on Tactox, beside a C program that finds values only."""

from collections.abc import Iterator
from functools import partial

from benchmarks import peers
from benchmarks.report import Figure
from benchmarks.timing import MB, Bench, Timing, known_start, require, run, table_bytes


def five_by_five(bench: Bench) -> Iterator[Figure]:
    ours, baseline = bench.medians(partial(bench.solve, _tactox(5, 5)), _baseline(bench, 5, 5))
    yield Figure("Tactox 5x5", ours.seconds, "s", {peers.BASELINE: baseline.seconds})
    yield Figure("Its table", table_bytes(ours) / MB, "MB")


def five_by_six(bench: Bench) -> Iterator[Figure]:
    bench.solve(_tactox(5, 5))  # compiles the engine
    whole, values, baseline = bench.medians(
        partial(bench.solve, _tactox(5, 6)),
        partial(bench.solve, _tactox(5, 6), "--value-only"),
        _baseline(bench, 5, 6),
    )
    others = {peers.BASELINE: baseline.seconds}
    yield Figure("Tactox 5x6 --value-only", values.seconds, "s", others)
    yield Figure("Tactox 5x6", whole.seconds, "s", others)
    yield Figure("Its peak memory", whole.peak_bytes / MB, "MB")
    yield Figure("Its table", table_bytes(whole) / MB, "MB")


def six_by_six(bench: Bench) -> Iterator[Figure]:
    """Each side runs once, as it takes minutes."""
    bench.solve(_tactox(5, 5), "--value-only")  # compiles the engine
    ours = bench.solve(_tactox(6, 6), "--value-only", "--memory", "9G")
    baseline = _baseline(bench, 6, 6)()
    yield Figure("Tactox 6x6 --value-only", ours.seconds, "s", {peers.BASELINE: baseline.seconds})
    memory = {peers.BASELINE: baseline.peak_bytes / MB}
    yield Figure("Its peak memory", ours.peak_bytes / MB, "MB", memory)


def _tactox(rows: int, cols: int) -> str:
    return f"tactox:rows={rows},cols={cols}"


def _baseline(bench: Bench, rows: int, cols: int) -> partial[Timing]:
    program = peers.build_baseline(bench.folder, "filling_baseline")
    command = [str(program), "tactox", str(rows), str(cols), "0"]
    return partial(_checked_run, command, known_start(_tactox(rows, cols)))


def _checked_run(command: list[str], known: dict[str, str]) -> Timing:
    timing = run(command)
    is_right = timing.output.split() == [known["value"], known["losses"]]
    require(is_right, f"The baseline printed {timing.output!r}.")
    return timing
