"""What a player types at the prompt, and the move or command that it means."""

import contextlib
import difflib
import sys
from collections.abc import Iterator

import click

from games.kit.game import Game
from games.text.position import LegalMove
from games.text.records import find_move

COMMANDS = {
    "hint": "the best moves",
    "moves": "the legal moves",
    "undo": "take back your last move",
    "rules": "the rules and the notation",
    "help": "this list",
    "quit": "stop, as does Ctrl-D",
}
_ALIASES = {word[0]: word for word in COMMANDS} | {"h": "hint", "?": "help", "exit": "quit"}


def typed_lines(prompt: str) -> Iterator[str]:
    """Until Ctrl-D."""
    if sys.stdin.isatty():
        with contextlib.suppress(ImportError):
            import readline  # noqa: F401  (it gives input() arrow keys and a history)
    while True:
        try:
            text = input(prompt).strip()
        except UnicodeDecodeError:
            text = "\ufffd"
        except EOFError:
            click.echo()
            return
        if text:
            yield text


def meant_move(
    game: Game, legal: list[LegalMove], text: str, throw: str | None
) -> LegalMove | None:
    """Forgives stray spaces and stops, a missing + or -, and leaving out what was thrown."""
    words = text.replace(",", " ").rstrip(". ").split()
    spellings = [text, *(joint.join(words) for joint in ("", "+", "-")), text + (throw or "")]
    return next(filter(None, (find_move(game, legal, each) for each in spellings)), None)


def meant_command(text: str) -> str | None:
    word = _ALIASES.get(text.lower(), text.lower())
    return next(iter(difflib.get_close_matches(word[:20], COMMANDS, 1, 0.75)), None)
