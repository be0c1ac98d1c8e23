"""Catches words that `query` gets as its position, but that are moves or a game's options."""

import itertools

import click

from games.kit.errors import UsageError, quoted
from games.kit.game import Game
from games.kit.options import dashed, options_of
from games.text.position import start_position
from games.text.reading import read_position
from games.text.records import play_moves
from solver.cli.options import WHERE_OPTIONS_GO, WORDS_TYPED
from solver.loading.user_files import users_code


def require_words_in_place(game: Game, position: tuple[str, ...], moves: tuple[str, ...]) -> None:
    _require_quoted_moves(game, position, moves)
    text = " ".join(position).strip()
    if not text or not (refusal := _refusal(game, position)):
        return
    if not _refusal(game, (), text):
        raise UsageError(f'{refusal}\nIf these are moves, write --moves "{text}".')
    if dashed(text.partition("=")[0]) in options_of(type(game)):
        raise UsageError(f"{refusal}\n{WHERE_OPTIONS_GO}")


def _require_quoted_moves(game: Game, position: tuple[str, ...], moves: tuple[str, ...]) -> None:
    """In `--moves b2 a1`, the shell hands the later moves over as a position."""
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
    try:
        with users_code():
            first = read_position(game, " ".join(position)) if position else start_position(game)
            for record in records:
                first = play_moves(game, first, record)
    except UsageError as error:
        return error
    return None
