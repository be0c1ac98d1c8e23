"""Reads the settings that a sweep runs over: `cells=1..199`, `line=2,3`, `misere=false,true`."""

import itertools
import math
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from games.kit.errors import UsageError, quoted
from games.kit.game import Game
from games.kit.options import Option, Setting, StartRule, find_option, options_of

MOST_SETTINGS = 10_000


def read_axes(
    kind: type[Game], texts: Iterable[str], named: Mapping[str, Any]
) -> dict[str, list[Setting]]:
    """Each swept option's settings, in the order given."""
    axes: dict[str, list[Setting]] = {}
    for name, given in [*(_split(kind, text) for text in texts), *named.items()]:
        option = find_option(kind, name)
        if option.name in axes:
            raise UsageError(f"The option {option.name} is swept twice. List its settings once.")
        settings = list(itertools.islice(_settings(option, given), MOST_SETTINGS + 1))
        if not settings:
            raise UsageError(f"The option {option.name} has no settings. {_example(option)}")
        axes[option.name] = list(dict.fromkeys(settings))
        if max(len(settings), math.prod(map(len, axes.values()))) > MOST_SETTINGS:
            raise UsageError(
                f"A sweep takes at most {MOST_SETTINGS:,} settings in all. Use shorter ranges."
            )
    if not axes:
        raise UsageError(f"Name an option to sweep. {_example(_first_option(kind))}")
    return axes


def _split(kind: type[Game], text: str) -> tuple[str, str]:
    if not isinstance(text, str) or "=" not in text:
        raise UsageError(
            f"{quoted(text)} is not OPTION=A..B or OPTION=A,B,C. {_example(_first_option(kind))}"
        )
    name, _, settings = text.partition("=")
    if "=" in settings and not isinstance(find_option(kind, name), StartRule):
        raise UsageError(f"{quoted(text)} sets several options. Put a space between them.")
    return name, settings


def _settings(option: Option, given: Any) -> Iterator[Setting]:
    if not isinstance(given, str):
        yield from map(option.accept, given if isinstance(given, Iterable) else [given])
        return
    for item in filter(str.strip, given.replace("true/false", "true,false").split(",")):
        first, is_range, last = item.partition("..")
        if not is_range or isinstance(option, StartRule):
            yield option.accept(item)
        elif isinstance(option.default, str):
            raise UsageError(f"The option {option.name} takes no range. {_example(option)}")
        else:
            low, high = int(option.accept(first)), int(option.accept(last))
            if low > high:
                raise UsageError(f"The range {quoted(item)} is empty. Write {last}..{first}.")
            yield from map(option.accept, range(low, high + 1))


def _first_option(kind: type[Game]) -> Option:
    return next(iter(options_of(kind).values()))


def _example(option: Option) -> str:
    if isinstance(option.default, bool):
        settings = "false,true"
    elif isinstance(option.default, int):
        settings = f"{min(1, option.default - 1)}..{option.default}"
    else:
        settings = ",".join(option.choices) or str(option.example)
    return f"For example: {option.name}={settings}."
