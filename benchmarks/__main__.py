"""Runs the benchmarks, prints their tables, and writes them as JSON and as a chart."""

import tempfile
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import click

from benchmarks import general, magic, report
from benchmarks.figures import Figure
from benchmarks.release import COMMIT, Release, checked_arithmetic
from benchmarks.timing import MB, Bench

_TITLES = {
    "magic": "Solving Rubik's Magic",
    "queries": "Querying Rubik's Magic",
    "pencil": "The pencil games",
    "published": "Games that others have solved",
    "arithmetic": "The cost of checked arithmetic",
    "large": "A game larger than memory",
    "compare": "Comparing variants",
    "server": "The explorer's server",
}
_ON_REQUEST = ("large", "compare")


@click.command()
@click.argument("sections", nargs=-1, type=click.Choice([*_TITLES, "all"]))
@click.option("--repeats", default=3, type=click.IntRange(1), help="Timed runs of each solve.")
@click.option(
    "--gamesman",
    type=click.Path(exists=True, dir_okay=False, resolve_path=True, path_type=Path),
    help="A GamesmanOne binary, built elsewhere, to run on Quixo.",
)
@click.option(
    "--release",
    type=click.Path(exists=True, dir_okay=False, resolve_path=True, path_type=Path),
    help=f"The release's solvox executable. By default, commit {COMMIT} is installed when needed.",
)
@click.option("--out", default=Path(__file__).with_name("results"), type=click.Path(path_type=Path))
def main(
    sections: tuple[str, ...], repeats: int, gamesman: Path | None, release: Path | None, out: Path
) -> None:
    """Times solvox. By default every section runs but `large` and `compare`, which take minutes."""
    measures: dict[str, Callable[[Bench], Iterator[Figure]]] = {
        "magic": magic.solving,
        "queries": magic.queries,
        "pencil": general.pencil_games,
        "published": partial(general.published_games, gamesman=gamesman),
        "arithmetic": partial(checked_arithmetic, release=Release(release)),
        "large": general.large_game,
        "compare": magic.comparing,
        "server": _server,  # last: it grows this process, and a child's peak starts from that
    }
    wanted = set(_TITLES if "all" in sections else sections or _TITLES.keys() - _ON_REQUEST)
    out.mkdir(parents=True, exist_ok=True)
    click.echo(", ".join(f"{name}: {value}" for name, value in report.hardware().items()))
    results = {}
    with tempfile.TemporaryDirectory(dir=out) as folder:
        for name in filter(wanted.__contains__, measures):
            figures = list(measures[name](Bench(Path(folder).resolve(), repeats)))
            results[_TITLES[name]] = figures
            click.echo(report.markdown(_TITLES[name], figures))
    report.write_json(out / "benchmarks.json", results)
    report.write_chart(out / "benchmarks.png", results)
    click.echo(f"\nWrote benchmarks.json and benchmarks.png in {out}")


def _server(bench: Bench) -> Iterator[Figure]:
    from benchmarks.server import measure_server

    server = measure_server(bench.tables)
    yield Figure("A position with all its moves, median", server.median_ms, "ms", at_most=50)
    yield Figure("The same, 95th percentile", server.p95_ms, "ms")
    yield Figure(f"{server.clients} clients at once", server.crowd_answers_per_second, "answers/s")
    yield Figure("The server's peak memory", server.peak_bytes / MB, "MB")


main()
