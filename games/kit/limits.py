"""The sizes past which solvox refuses."""

from numbers import Integral

from games.kit.errors import UsageError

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
