import itertools
import json
import operator
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import click

import solver
from games.kit.errors import UsageError
from games.kit.game import Game
from solver.analysis.answer import Answer, overall
from solver.cli import FAULT
from solver.cli.bars import TerminalProgress
from solver.cli.misplaced import require_words_in_place
from solver.cli.options import (
    csv_option,
    game_argument,
    grundy_option,
    json_option,
    memory_option,
    require_one_of,
    seconds_option,
    solving_options,
    subcommand,
    tables_option,
    threads_option,
)
from solver.cli.output import board_text, coloured, print_csv, print_json, print_records, styled
from solver.io.report import columns_text
from solver.values import describe, valuation_behind, valuation_of

_MOST_HELD_BACK = 1000


@subcommand(
    "query",
    "tictactoe XO./.X./...",
    'rubiks-magic --moves "a1U a1Ec3D" --line',
    "connect-four 274552224131661 --search",
    "tictactoe --batch positions.csv",
)
@game_argument
@click.argument("position", nargs=-1, metavar="[POSITION]")
@click.option("--moves", multiple=True, metavar='"MOVE..."', help="Play these moves first.")
@click.option("--line", is_flag=True, help="Show best play to the end.")
@click.option(
    "--batch",
    metavar="FILE",
    type=click.Path(readable=False, allow_dash=True),
    help="Answer each position in a file, or - for standard input, as CSV.",
)
@click.option("--marks", metavar="EMPTY,X,O", help="What stands for each kind of cell in a batch.")
@click.option("--position-column", metavar="NAME", help="The batch's column of positions.")
@click.option("--mover-column", metavar="NAME", help="The batch's column that says who moves.")
@click.option("--from-here", is_flag=True, help="Solve only what can follow, and store nothing.")
@click.option("--search", is_flag=True, help="Search forward from the position, with no table.")
@grundy_option
@seconds_option
@threads_option
@memory_option
@solving_options
@tables_option
@json_option
@csv_option
def command(
    game: Game,
    position: tuple[str, ...],
    moves: tuple[str, ...],
    line: bool,
    batch: str | None,
    no_solve: bool,
    as_json: bool,
    as_csv: bool,
    **way: Any,
) -> None:
    """Give the value of a position and of each move, best first.

    POSITION is the start if it is left out. A move's value is for the player who makes it.
    """
    require_one_of(line=line, csv=as_csv)
    if batch is not None:
        if position or moves or line:
            raise UsageError("--batch cannot go with a POSITION, --moves or --line.")
        return _print_batch(game, batch, as_json, solve=not no_solve, **way)
    for name in "marks", "position_column", "mover_column":
        if way.pop(name) is not None:
            raise UsageError(f"--{name.replace('_', '-')} goes only with --batch.")
    require_words_in_place(game, position, moves)
    with TerminalProgress() as progress:
        answer = solver.query(
            game,
            " ".join(position) if position else None,
            moves=" ".join(moves),
            line=line,
            solve=not no_solve,
            progress=progress,
            **way,
        )
    if as_json:
        print_json(answer)
    elif as_csv:
        print_records(answer._records(), answer._columns())
    else:
        click.echo("\n\n".join(_answer_text(answer, game)))


def _answer_text(answer: Answer, game: Game) -> Iterator[str]:
    yield board_text(answer.position, game)
    whole = overall(answer)
    yield coloured(f"{answer}.", whole.value)
    for throw, moves in itertools.groupby(whole.moves, lambda move: move.throw):
        rows = [
            [m.move, coloured(describe(m), m.value), "best" * m.best, _one_line(m.position)]
            for m in moves
        ]
        yield ("" if throw is None else f"If the throw is {throw}:\n") + columns_text(rows)
    if not answer.line or not answer.line_positions:
        return
    supposing = ", if the likeliest throw comes every time" if game.throws else ""
    yield styled(f"Best line{supposing}: {' '.join(answer.line)}", bold=True)
    for ply, (move, position) in enumerate(zip(answer.line, answer.line_positions, strict=True), 1):
        yield f"{ply}. {move}\n{board_text(position, game)}"
    if valuation_behind(answer).is_endless(answer):
        yield "Play goes on like this for ever."


def _print_batch(game: Game, file: str, as_json: bool, **way: Any) -> None:
    failures = 0

    def counting(answers: Iterator[solver.BatchAnswer]) -> Iterator[solver.BatchAnswer]:
        nonlocal failures
        for answer in answers:
            failures += answer.error is not None
            yield answer

    with TerminalProgress() as progress:
        source = sys.stdin.buffer if file == "-" else Path(file)
        answers = solver.query_batch(game, source, progress=progress, **way)
        first = _up_to_a_value(answers)  # a file that is refused prints no header
        if sys.stdout.isatty():
            progress.stop()
        answers = counting(itertools.chain(first, answers))
        if as_json:
            _print_json_list(answers)
        else:
            details = ["grundy"] if way["grundy"] else valuation_of(game).result_fields
            lead = ["lead"] if any(answer.lead is not None for answer in first) else []
            names = ["position", "value", "remoteness", *details, *lead, "error"]
            print_csv(names, map(operator.attrgetter(*names), answers))
    sys.stdout.flush()
    if game.throws and not as_json:
        click.echo("Only a forced result has a value. Add --json for the chances.", err=True)
    if failures:
        click.echo(f"Rows with an error: {failures:,}. See the error column.", err=True)
        raise click.exceptions.Exit(FAULT)


def _up_to_a_value(answers: Iterator["solver.BatchAnswer"]) -> list["solver.BatchAnswer"]:
    """Returns the first answers, up to one with no error, which shows the columns to print."""
    first = []
    for answer in itertools.islice(answers, _MOST_HELD_BACK):
        first.append(answer)
        if answer.error is None:
            break
    return first


def _print_json_list(answers: Iterator["solver.BatchAnswer"]) -> None:
    sys.stdout.write("[")
    for number, answer in enumerate(answers):
        sys.stdout.write(f"{',' * (number > 0)}\n  {json.dumps(answer.to_dict())}")
    sys.stdout.write("\n]\n")


def _one_line(position: str) -> str:
    """A user's own notation may span lines, which would break the columns."""
    return "/".join(position.splitlines())
