"""A game's options are the keyword arguments of its `__init__`, `start` and `misere`."""

import functools
import inspect
import operator
import re
import typing
from collections.abc import Mapping
from typing import Annotated, Any, Literal, NamedTuple

from games.kit.errors import RulesError, UsageError, quoted, suggestion
from games.kit.notation import cell_name, read_cells

Setting = bool | int | str


class Option(NamedTuple):
    """One option of a game. Its value for a particular game is a *setting*."""

    #: The name as users type it, with dashes.
    name: str
    default: Setting
    choices: tuple[str, ...] = ()
    #: The name of the argument of `__init__`. It is empty if solvox applies the option itself.
    keyword: str = ""

    def accept(self, given: Any) -> Setting:
        """Returns the setting that a Python value, or its text, stands for."""
        text = given.strip().lower() if isinstance(given, str) else None
        if isinstance(self.default, bool):
            if (word := str(given).strip().lower()) in _SWITCH:
                return _SWITCH[word]
            raise self._refusal("true or false", given)
        if isinstance(self.default, int):
            if text is not None and _NUMBER.fullmatch(text):
                return int(text)
            if hasattr(given, "__index__") and not isinstance(given, bool):
                return operator.index(given)
            raise self._refusal("a whole number", given)
        if text is None:
            raise self._refusal("text" if isinstance(self, HouseRule) else "a word", given)
        for choice in self.choices:
            if choice.lower() == text:
                return choice
        if self.choices:
            raise self._refusal("one of " + ", ".join(self.choices), given)
        return self.default if text == self.default.lower() else given.strip()

    @property
    def example(self) -> Setting:
        """Returns a setting to show in a message."""
        return self.default

    def argument(self, setting: Setting) -> Any:
        """Returns what `__init__` is given for a setting."""
        return setting

    def _refusal(self, wanted: str, given: Any) -> UsageError:
        return UsageError(f"The option {self.name} takes {wanted}, not {quoted(given)}.")


class NumbersOption(Option):
    """A tuple of ints. Its setting is their text, `1,2,3`, so that names and manifests hold it."""

    def accept(self, given: Any) -> Setting:
        text = ",".join(map(str, given)) if isinstance(given, tuple | list) else str(given)
        numbers = re.findall(r"[^\s,+()\[\]]+", text)
        if not all(map(_NUMBER.fullmatch, numbers)):
            raise self._refusal("whole numbers, as in 1,2,3", given)
        return ",".join(str(int(number)) for number in numbers)

    def argument(self, setting: Setting) -> tuple[int, ...]:
        return tuple(int(number) for number in str(setting).split(",") if number)


class HouseRule(Option):
    """An option that is recorded only when set, so that a game can gain one and keep its tables."""


class CellsRule(HouseRule):
    """A house rule that names some cells, such as the blocked ones."""

    example = "a1+b2"

    def accept(self, given: Any) -> Setting:
        return "+".join(cell_name(*cell) for cell in read_cells(str(super().accept(given))))


class StartRule(HouseRule):
    """The `start` option, which gives the position at which play begins."""

    example = "POSITION"

    def accept(self, given: Any) -> Setting:
        """A number stands for its text, which is a position in the default notation."""
        return super().accept(str(given) if type(given) is int else given)


# An argument of `__init__` is a house rule if it has one of these types.
HouseSwitch = Annotated[bool, HouseRule]
HouseCells = Annotated[str, CellsRule]

_NUMBER = re.compile(r"[-+]?[0-9]{1,80}")
_SWITCH = {
    **dict.fromkeys(("true", "yes", "on", "1"), True),
    **dict.fromkeys(("false", "no", "off", "0"), False),
}


def dashed(name: str) -> str:
    """Returns the usual spelling of the name of an option or a game."""
    return name.strip().lower().replace("_", "-").replace("è", "e")


@functools.cache
def options_of(kind: type) -> dict[str, Option]:
    """Returns a game class's options by name, in the order in which a game's name lists them."""
    options: dict[str, Option] = {}
    for keyword, parameter in list(inspect.signature(kind.__init__).parameters.items())[1:]:  # type: ignore[misc]
        if parameter.kind in (parameter.VAR_KEYWORD, parameter.VAR_POSITIONAL):
            continue
        if keyword == "misere":
            raise RulesError(
                f"{kind.__name__}.__init__ must not take misere: every game has that option "
                "already, and solvox swaps the endings itself."
            )
        name, default = dashed(keyword), parameter.default
        if isinstance(default, tuple) and all(type(each) is int for each in default):
            options[name] = NumbersOption(name, ",".join(map(str, default)), (), keyword)
            continue
        if not isinstance(default, Setting):
            raise RulesError(
                f"The argument {keyword} of {kind.__name__}.__init__ is an option, so it needs "
                "a default that is a whole number, a word, True or False, or a tuple of ints."
            )
        hint = parameter.annotation
        if hint is HouseCells:
            options[name] = CellsRule(name, default, (), keyword)
        elif hint is HouseSwitch:
            options[name] = HouseRule(name, default, (), keyword)
        else:
            options[name] = Option(name, default, _choices(hint), keyword)
    options.setdefault("start", StartRule("start", ""))
    return options | {"misere": Option("misere", False)}


def _choices(annotation: Any) -> tuple[str, ...]:
    if typing.get_origin(annotation) is not Literal:
        return ()
    return tuple(choice for choice in typing.get_args(annotation) if isinstance(choice, str))


def find_option(kind: type, name: str) -> Option:
    options = options_of(kind)
    if stands_for := getattr(kind, "shorthands", {}).get(dashed(name)):
        meant = ",".join(f"{option}={setting}" for option, setting in stands_for.items())
        raise UsageError(
            f"{dashed(name)} is short for {meant}, and takes no value. Set that option."
        )
    if dashed(name) not in options:
        known = [*options, *getattr(kind, "shorthands", ())]
        raise UsageError(
            f"Unknown option {quoted(name)}.{suggestion(dashed(name), known)} "
            f"This game takes: {', '.join(known)}."
        )
    return options[dashed(name)]


def settle_options(kind: type, given: Mapping[str, Any]) -> dict[str, Setting]:
    """Returns a game's `options`: the given settings, checked, and defaults for the rest."""
    named = ((find_option(kind, name), value) for name, value in given.items())
    return recorded_settings(kind, {option.name: option.accept(value) for option, value in named})


def recorded_settings(kind: type, settings: Mapping[str, Setting]) -> dict[str, Setting]:
    """Returns the settings in order, with defaults, but without house rules that are not set."""
    options = options_of(kind)
    return {
        name: setting
        for name, setting in every_setting(kind, settings).items()
        if setting or not isinstance(options[name], HouseRule)
    }


def every_setting(kind: type, settings: Mapping[str, Setting]) -> dict[str, Setting]:
    """Returns a setting for every option, in order, with defaults for those that are not given."""
    return {name: settings.get(name, option.default) for name, option in options_of(kind).items()}
