"""Outcomes and counts, in the few words that a table's cell has room for."""

from fractions import Fraction
from typing import Protocol

from solver.model.results import Chances

#: The order in which values are shown. None is a result that chance decides.
VALUES = ("win", "draw", "loss", None)
VERBS = {"win": "wins", "draw": "draws", "loss": "loses"}


class Judged(Protocol):
    """An outcome, a summary or a move."""

    @property
    def value(self) -> str | None: ...
    @property
    def remoteness(self) -> int | None: ...
    @property
    def chances(self) -> Chances | None: ...


def describe(judged: Judged) -> str:
    """Such as "win in 16"."""
    if judged.chances and judged.remoteness is None:
        return f"{judged.value} ({judged.chances})" if judged.value else str(judged.chances)
    if judged.remoteness is None:
        return f"{judged.value}, endless"
    return f"{judged.value} in {judged.remoteness:,}"


def abbreviate(judged: Judged) -> str:
    """Such as "W16", or the chance of winning until a game of chance is over."""
    if judged.chances and judged.remoteness is None:
        return percent(judged.chances.win)
    plies = "\u221e" if judged.remoteness is None else judged.remoteness
    return f"{str(judged.value)[0].upper()}{plies}"


def percent(chance: Fraction) -> str:
    """Only what is certain is rounded to 0% or 100%."""
    return f"{int(100 * chance) if chance in (0, 1) else min(max(round(100 * chance), 1), 99)}%"


def legend(chance: bool) -> str:
    """What `abbreviate` means."""
    return "W win, D draw, L loss, then the plies" + "; a percentage is the chance to win" * chance


def value_name(value: str | None) -> str:
    return value or "chance"


def share(part: int, whole: int) -> str:
    """A percentage that is 0 or 100 only if it is exactly so."""
    text = f"{part / whole:.1%}"
    if 0 < part < whole:
        return {"0.0%": "<0.1%", "100.0%": ">99.9%"}.get(text, text)
    return text
