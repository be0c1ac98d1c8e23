"""`solvox query`, for one position or for a batch."""

import itertools
import json
import operator
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import click

import solver
from games.kit.errors import UsageError, quoted
from games.kit.game import Game
from games.kit.options import dashed, options_of
from games.text.position import play_moves, start_position
from games.text.reading import MoverError, read_position
from solver.analysis.query import Answer, overall
from solver.cli import FAULT
from solver.cli.options import (
    WHERE_OPTIONS_GO,
    WORDS_TYPED,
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
from solver.cli.output import (
    TerminalProgress,
    board_text,
    coloured,
    print_csv,
    print_json,
    print_records,
    styled,
)
from solver.io.report import columns_text
from solver.loading.user_files import users_code
from solver.values import describe, valuation_behind, valuation_of


def _refuse_misplaced_words(game: Game, position: tuple[str, ...], moves: tuple[str, ...]) -> None:
    """Explains a POSITION that cannot be read because it is really moves or a game's options."""
    _require_quoted_moves(game, position, moves)
    text = " ".join(position).strip()
    if not text or not (refusal := _refusal(game, position)):
        return
    if not _refusal(game, (), text):
        raise UsageError(f'{refusal}\nIf these are moves, write --moves "{text}".')
    if dashed(text.partition("=")[0]) in options_of(type(game)):
        raise UsageError(f"{refusal}\n{WHERE_OPTIONS_GO}")


def _require_quoted_moves(game: Game, position: tuple[str, ...], moves: tuple[str, ...]) -> None:
    """Refuses `--moves b2 a1`, in which the later moves would be taken for a position."""
    stray = _words_after_moves(click.get_current_context().meta[WORDS_TYPED])
    if not stray or list(position[-len(stray) :]) != stray:
        return
    record = " ".join([*moves, *stray])
    if _refusal(game, position[: -len(stray)], " ".join(moves), stray[0]):
        return
    advice = f'put quotes around them: --moves "{record}"'
    if _refusal(game, position, " ".join(moves)):
        raise UsageError(f"--moves takes one word. To give several moves, {advice}")
    raise UsageError(
        f"{quoted(' '.join(stray))} may be a position or further moves. Put a position before "
        f"--moves. If these are all moves, {advice}"
    )


def _words_after_moves(words: list[str]) -> list[str]:
    flags = [i for i, word in enumerate(words) if word.partition("=")[0] == "--moves"]
    if not flags:
        return []
    later = words[flags[-1] + (1 if "=" in words[flags[-1]] else 2) :]
    return list(itertools.takewhile(lambda word: not word.startswith("-"), later))


def _refusal(game: Game, position: tuple[str, ...], *records: str) -> UsageError | None:
    """Returns the error from reading the position and playing the records, if there is one."""
    try:
        with users_code():
            first = read_position(game, " ".join(position)) if position else start_position(game)
            for record in records:
                first = play_moves(game, first, record)
    except MoverError:  # it is a position, and the table may yet tell who moves
        return None
    except UsageError as error:
        return error
    return None


# A batch's header waits for its first good row, but for no more rows than this.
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
@click.option("--value-only", is_flag=True, help="With --search: no remoteness, and no moves.")
@grundy_option
@seconds_option
@threads_option
@memory_option
@solving_options
@tables_option
@json_option
@csv_option
def query_command(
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
    _refuse_misplaced_words(game, position, moves)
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
            [
                m.move,
                coloured(describe(m), m.value),
                "best" if m.best else "",
                _one_line(m.position),
            ]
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
        sys.stdout.write(f"{',' if number else ''}\n  {json.dumps(answer.to_dict())}")
    sys.stdout.write("\n]\n")


def _one_line(position: str) -> str:
    """Joins the lines of a user's notation, which would otherwise break the columns."""
    return "/".join(position.splitlines())
