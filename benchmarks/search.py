"""Times the search, beside Pascal Pons's Connect Four solver."""

import csv
import io
import json
import shlex
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from benchmarks.report import Figure
from benchmarks.timing import THREADS, Bench, Timing, require, run

_CELLS = 42
_STARTS = {
    "wildox:rows=5,cols=5": "win",
    "connect-four:cols=6,rows=5": "draw",
    "misox:rows=5,cols=5": "loss",
}


def searching(bench: Bench, pons: Path | None, positions: Path | None) -> Iterator[Figure]:
    """`positions` is one of Pons's test sets, which have a record and its score on each line."""
    require(bool(positions or not pons), "--pons needs --pons-positions.")
    for game in _STARTS:
        (timing,) = bench.medians(partial(_value, bench, game))
        yield Figure(f"{game} --value-only", timing.seconds, "s")
    if positions:
        his = [partial(_pons, pons, positions, bench.folder)] if pons else []
        ours, *others = bench.medians(partial(_batch, bench, positions), *his)
        peers = {"Pons's solver, one thread": others[0].seconds} if others else {}
        yield Figure(f"Connect Four 7x6, {positions.name} as one batch", ours.seconds, "s", peers)


def _value(bench: Bench, game: str) -> Timing:
    timing = bench.command("solve", game, "--value-only", "--json", "--threads", str(THREADS))
    value = json.loads(timing.output)["value"]
    require(value == _STARTS[game], f"{game} is given as a {value}.")
    return timing


def _batch(bench: Bench, positions: Path) -> Timing:
    flags = "--search", "--threads", str(THREADS)
    timing = bench.command("query", "connect-four", "--batch", positions, *flags)
    answers = csv.DictReader(io.StringIO(timing.output))
    for line, answer in zip(positions.read_text().splitlines(), answers, strict=True):
        record, score = line.split()
        require(_score(len(record), answer) == int(score), f"{line} is answered as {answer}.")
    return timing


def _score(played: int, answer: dict[str, str]) -> int:
    """Returns Pons's score, which is one more than the pieces that the winner never plays."""
    if answer["value"] == "draw":
        return 0
    spare = (_CELLS - played - int(answer["remoteness"])) // 2 + 1
    return spare if answer["value"] == "win" else -spare


def _pons(program: Path, positions: Path, folder: Path) -> Timing:
    """Runs his solver outside its own folder, so that it finds no opening book."""
    lines = positions.read_text().splitlines()
    (folder / "records").write_text("".join(f"{line.split()[0]}\n" for line in lines))
    timing = run(["sh", "-c", f"{shlex.quote(str(program))} < records"], str(folder))
    require(timing.output.split() == " ".join(lines).split(), "Pons's solver gave other scores.")
    return timing
