"""Catches `--moves b2 a1`, where the shell hands the later moves over as a position."""

import itertools

import click

from games.kit.errors import UsageError, quoted
from games.kit.game import Game
from games.loading.user_file import users_code
from games.text.position import start_position
from games.text.reading import read_position
from games.text.records import play_moves
from solver.cli.options import WORDS_TYPED


def require_quoted_moves(game: Game, position: tuple[str, ...], moves: tuple[str, ...]) -> None:
    stray = _words_after_moves(click.get_current_context().meta[WORDS_TYPED])
    if not stray or list(position[-len(stray) :]) != stray:
        return
    record = " ".join([*moves, *stray])
    if not _reads(game, position[: -len(stray)], " ".join([*moves, stray[0]])):
        return
    advice = f'put quotes around them: --moves "{record}"'
    if not _reads(game, position, " ".join(moves)):
        raise UsageError(f"--moves takes one word. To give several moves, {advice}")
    click.echo(
        f"{quoted(' '.join(position))} was read as the position. If these are all moves, {advice}",
        err=True,
    )


def _words_after_moves(words: list[str]) -> list[str]:
    flags = [i for i, word in enumerate(words) if word.partition("=")[0] == "--moves"]
    if not flags:
        return []
    later = words[flags[-1] + (1 if "=" in words[flags[-1]] else 2) :]
    return list(itertools.takewhile(lambda word: not word.startswith("-"), later))


def _reads(game: Game, position: tuple[str, ...], moves: str) -> bool:
    try:
        with users_code():
            first = read_position(game, " ".join(position)) if position else start_position(game)
            play_moves(game, first, moves)
    except UsageError:
        return False
    return True
