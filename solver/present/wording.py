"""Outcomes and counts, in the few words that a table's cell has room for."""

from collections.abc import Iterable, Mapping

from games.kit.options import Setting
from solver.model.valuations import valuation_behind
from solver.model.valuations.base import Valued

#: The order in which values are shown. None is a result that chance decides.
VALUES = ("win", "draw", "loss", None)


def describe(valued: Valued) -> str:
    return valuation_behind(valued).describe(valued)


def abbreviate(valued: Valued) -> str:
    return valuation_behind(valued).abbreviate(valued)


def legend(shown: Iterable[Valued]) -> str:
    """What `abbreviate` means for these results."""
    return max((valuation_behind(each).legend for each in shown), key=len, default="")


def value_name(value: str | None) -> str:
    return value or "chance"


def share(part: int, whole: int) -> str:
    """A percentage that is 0 or 100 only if it is exactly so."""
    text = f"{part / whole:.1%}"
    if 0 < part < whole:
        return {"0.0%": "<0.1%", "100.0%": ">99.9%"}.get(text, text)
    return text


def spell(settings: Mapping[str, Setting]) -> str:
    return ",".join(f"{name}={spell_one(setting)}" for name, setting in settings.items())


def spell_one(setting: Setting) -> str:
    return str(setting).lower() if isinstance(setting, bool) else str(setting)
