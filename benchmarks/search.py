"""Times the search, beside Pascal Pons's Connect Four solver and Zebra's Othello endgames."""

import csv
import io
import json
import re
import shlex
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from benchmarks.report import Figure
from benchmarks.timing import THREADS, Bench, Timing, require, run

_CELLS = 42
_OTHELLO = Path(__file__).parents[1] / "docs" / "examples" / "othello.py"
_ENDGAMES = 5  # a file's first five, which in fforum-40-59.obf are FFO 40 to 44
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


def othello(bench: Bench, zebra: Path | None, positions: Path | None) -> Iterator[Figure]:
    """Each line of `positions` has a board and its mover, then moves and margins, best first."""
    require(bool(positions or not zebra), "--zebra needs --othello-positions.")
    if not positions:
        return
    lines = [line.split(";") for line in positions.read_text().splitlines()[:_ENDGAMES]]
    margins = {board: int(best.partition(":")[2]) for board, best, *_ in lines}
    boards = bench.folder / "boards.txt"
    boards.write_text("".join(f"{board}\n" for board in margins))
    theirs = [partial(_zebra, zebra, boards, margins)] if zebra else []
    ours, *others = bench.medians(partial(_endgames, bench, boards, margins), *theirs)
    peers = {"Zebra": others[0].seconds} if others else {}
    yield Figure(f"Othello, the first {len(margins)} of {positions.name}", ours.seconds, "s", peers)


def _endgames(bench: Bench, boards: Path, margins: dict[str, int]) -> Timing:
    flags = "--search", "--threads", str(THREADS)
    timing = bench.command("query", _OTHELLO, "--batch", boards, *flags)
    found = [int(answer["margin"]) for answer in csv.DictReader(io.StringIO(timing.output))]
    require(found == list(margins.values()), f"The endgames are given the margins {found}.")
    return timing


def _zebra(program: Path, boards: Path, margins: dict[str, int]) -> Timing:
    """Runs `scrzebra` in its own folder, where it finds its data. It gives Black's discs first."""
    scores = boards.with_name("scores.txt")
    timing = run([program, "-n", str(THREADS), "-script", boards, scores], str(program.parent))
    discs = re.findall(r"^ *(\d+) - +(\d+)", scores.read_text(), re.MULTILINE)
    for_black = [margin if board.endswith("X") else -margin for board, margin in margins.items()]
    found = [int(black) - int(white) for black, white in discs]
    require(found == for_black, f"Zebra gave Black the margins {found}.")
    return timing
