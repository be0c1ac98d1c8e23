"""The last release as a peer, and the work that is timed beside it."""

import subprocess
import sys
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial
from importlib.metadata import version
from pathlib import Path

from benchmarks.figures import Figure
from benchmarks.timing import Bench, Timing, require

COMMIT = "ffd1df5"
RELEASE = "The release"
_HERE = Path(__file__).resolve().parent
_VENV = _HERE / ".release" / COMMIT


@dataclass(frozen=True)
class Release:
    given: Path | None = None  # a solvox executable; without one, COMMIT is installed on demand

    def bench(self, ours: Bench) -> Bench:
        """A bench like ours that runs the release, on tables of its own."""
        return replace(ours, folder=ours.folder / "release", solvox=(self.given or _installed(),))

    def solves(self, ours: Bench, game: str, *flags: str) -> list[Timing]:
        """One solve by this checkout and by the release, in turns."""
        benches = ours, self.bench(ours)
        return ours.medians(*(partial(b.solve, game, *flags) for b in benches))


def checked_arithmetic(bench: Bench, release: Release) -> Iterator[Figure]:
    """The release checks neither a user's arithmetic nor symmetries, so the ratio includes both."""
    game, known_as = str(_HERE / "users_connect_four.py"), "connect-four:cols=6,rows=4"
    ours, trusting, released = bench.medians(
        partial(bench.solve, game, "--no-table", known_as=known_as),
        partial(bench.solve, game, "--no-table", "--trust-symmetries", known_as=known_as),
        partial(release.bench(bench).solve, game, "--no-table", known_as=known_as),
    )
    work = "A user's Connect Four 6x4, --no-table"
    yield Figure(work, ours.seconds, "s", {RELEASE: released.seconds})
    yield Figure("The same with --trust-symmetries", trusting.seconds, "s")
    yield Figure(
        "Checking its symmetries against trusting them", ours.seconds / trusting.seconds, "x"
    )


def _installed() -> Path:
    scripts = _VENV / ("Scripts" if sys.platform == "win32" else "bin")
    # The same versions on both sides, so that a ratio compares only solvox.
    libraries = [f"{name}=={version(name)}" for name in ("numba", "numpy", "pyarrow")]
    receipt = _VENV / "installed"
    if not receipt.exists() or receipt.read_text().split() != libraries:
        with tempfile.TemporaryDirectory() as folder:
            archive = Path(folder) / "solvox.tar.gz"
            _do("git", "-C", _HERE.parent, "archive", "--prefix=solvox/", "-o", archive, COMMIT)
            _do(sys.executable, "-m", "venv", "--clear", _VENV)
            _do(scripts / "python", "-m", "pip", "install", "--quiet", archive, *libraries)
        receipt.write_text("\n".join(libraries))
    return scripts / "solvox"


def _do(*command: str | Path) -> None:
    try:
        subprocess.run(command, check=True)
    except (OSError, subprocess.CalledProcessError) as error:
        require(
            False,
            f"Cannot install the release, commit {COMMIT}: {error}\n"
            "That needs git's full history. Or give a solvox executable with --release.",
        )
