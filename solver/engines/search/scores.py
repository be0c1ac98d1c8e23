"""A position's worth as one int, for the player to move. Higher is better.

    TOP - n    a win in n plies          0    a draw          n - TOP    a loss in n plies

In a game that is played for points, the score is the margin. Either way it depends on the
position alone, and not on the path to it, so a bound on it is true wherever the position recurs.
"""

from games.kit.errors import UsageError

TOP = 1 << 30
#: No unfinished position scores more. A search for a quick win is cut short by this bound alone.
MOST = TOP - 1
#: A margin or a remoteness must stay below this, to be told from a bound that is not known.
RANGE = TOP // 2

#: The columns of a list of moves. The state's score is in SCORE if its KEY is SETTLED.
STATE, KEY, SCORE, AGAIN, POINTS, ORDER = range(COLUMNS := 6)
SETTLED = -1

#: An array of *terms* gives the score of each ending by its code: 0 for none, then each `Value`,
#: then BY_POINTS. An ending that the game may not give is FORBIDDEN. At SIGN is what points are
#: multiplied by, which is 0 if the game may give none. At SYMMETRIC is whether to use symmetries.
BY_POINTS, SIGN, SYMMETRIC = 4, 5, 6
FORBIDDEN = 2 * TOP


class UnsearchableError(UsageError):
    """The game has something that a search cannot follow, though another engine may."""


def out_of_range() -> UnsearchableError:
    return UnsearchableError(f"A search counts points and plies only up to {RANGE - 1:,}.")


def bounds_in_words(lower: int, upper: int, is_scored: bool) -> str:
    """To follow "the player to move". Empty if the bounds say nothing."""
    facts = []
    if is_scored:
        bounds = ("least", lower), ("most", upper)
        facts = [f"has a margin of at {word} {n:,}" for word, n in bounds if abs(n) < RANGE]
    elif lower == upper == 0:
        facts = ["draws"]
    elif lower > 0 or upper < 0:
        verb, score = ("wins", lower) if lower > 0 else ("loses", -upper)
        facts = [f"{verb} {'in' if lower == upper else 'within'} {TOP - score:,} plies"]
    else:
        for denial, bound in ("cannot force a win", upper), ("need not lose", -lower):
            if bound < MOST:
                facts.append(f"{denial} in under {TOP - bound:,} plies" if bound else denial)
    return " and ".join(facts)
