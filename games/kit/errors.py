"""The errors that solvox raises on purpose. Each message names the cause and the way out."""

from collections.abc import Iterable


class SolvoxError(Exception):
    """The base of every error that solvox raises on purpose."""


class UsageError(SolvoxError, ValueError):
    """A wrong call: an unknown game, option or move, or a size past a limit."""


class PositionError(UsageError):
    """A position that cannot be read, or that no game reaches."""


class RulesError(SolvoxError):
    """A game's own code is at fault."""


class TableError(SolvoxError):
    """A table is missing, damaged, too new or for another game."""


class ResourceError(SolvoxError):
    """The machine lacks something: memory, disk, a permission or an optional package."""


def quoted(text: object, most: int = 60) -> str:
    """A user's text, made safe and short enough to stand in a message."""
    shown = str(text)
    return repr(shown if len(shown) <= most else shown[:most] + "...")


def suggestion(word: str, known: Iterable[str]) -> str:
    """A sentence that offers the nearest known word, or nothing."""
    import difflib

    nearest = difflib.get_close_matches(word[:100], list(known), n=1)
    return f" Did you mean '{nearest[0]}'?" if nearest else ""
