"""The errors that solvox raises on purpose. Each message names the cause and the way out."""

from collections.abc import Iterable
from numbers import Integral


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


# MERGED
# The sizes past which solvox refuses.


STATE_BITS = 63
BOARD_SIDE = 26  # a column is named by one letter
STRIP_CELLS = 10_000
TEXT_LENGTH = 65_536  # of a position, a game's name, or a line of a file
MOVES = 1 << 16  # from one position
TIERS = 1 << 31  # a tier's number is below this
POINTS = 10**9  # either way: of a move, an ending or a margin
CHANCE_BOUND = 1e-9  # on the error in P(win) - P(loss), where chances are not exact
DEPTH = 200_000  # tiers in a game, plus plies needed to reach the farthest position of each


def require_range(option: str, number: int, least: int, most: int) -> None:
    if not isinstance(number, Integral):
        raise UsageError(f"{option} takes a whole number, not {type(number).__name__}.")
    if not least <= number <= most:
        raise UsageError(f"{option} must be from {least} to {most:,}, not {number:,}.")


def require_bits(needed: int) -> None:
    if needed > STATE_BITS:
        raise UsageError(
            f"A position on this board needs {needed} bits, and the limit is {STATE_BITS}. "
            "Choose a smaller board."
        )
