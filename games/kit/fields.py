"""Named counters, and lists of them, packed into a state.

`Fields(turn=1, pits=[5, 5])` gives `turn` the lowest bit, and each pit the next three:

    turn=1 pits=[2 5]    is    0b101_010_1
"""

import collections
import functools
import hashlib
import linecache
import re
from collections.abc import Callable, Sequence
from numbers import Integral
from types import MethodType
from typing import Any, NamedTuple

from games.kit.errors import STATE_BITS, PositionError, UsageError, quoted

#: The greatest number that a counter holds, from 0 up, or the range of its numbers.
Limit = int | range

_WORD = re.compile(r"[^\W\d]\w*|[^\s,;:=/|()\[\]]+")
_NUMBER = re.compile(r"-?[0-9]{1,80}")


class _Counter(NamedTuple):
    least: int
    most: int
    shift: int
    mask: int


class Fields:
    """The layout of a state. Each keyword names a counter, or a list of them, and its limit.

    A game that keeps one in `self.fields` needs no `format` or `parse`.
    """

    #: Returns the state, from a value for each field, in order or by name.
    pack: Callable[..., int]
    #: Returns the fields of a state as a named tuple. Its lists are new, so they may be changed.
    unpack: Callable[[int], Any]

    def __init__(self, /, **limits: Limit | Sequence[Limit]) -> None:
        try:
            record = collections.namedtuple("State", list(limits))  # type: ignore[misc]
        except ValueError as error:
            raise UsageError(f"Fields() cannot take that name. {error}.") from None
        if not limits:
            raise UsageError("Fields() needs at least one field, as in Fields(score=100).")
        self._limits = {name: _as_ranges(name, limit) for name, limit in limits.items()}
        self._counters: dict[str, list[_Counter]] = {name: [] for name in limits}
        bits = 0
        for name, limit in self._limits.items():
            for each in [limit] if isinstance(limit, range) else limit:
                width = (each[-1] - each[0]).bit_length()
                self._counters[name].append(_Counter(each[0], each[-1], bits, (1 << width) - 1))
                bits += width
        if bits > STATE_BITS:
            raise UsageError(
                f"The fields {', '.join(limits)} need {bits} bits in all, and the limit is "
                f"{STATE_BITS}. Lower their limits, or leave out what the others imply."
            )
        self._write_methods(record)

    def format(self, state: int) -> str:
        """Returns text such as `turn=1 pits=[2 5]`."""
        fields = self.unpack(state)._asdict()
        return " ".join(f"{name}={value}".replace(",", "") for name, value in fields.items())

    def parse(self, text: str) -> int:
        """Reads what `format` writes, with the fields in any order, or just the numbers."""
        words = _WORD.findall(text)
        if all(map(_NUMBER.fullmatch, words)):
            wanted = sum(map(len, self._counters.values()))
            if len(words) != wanted:
                raise self._unreadable(text, f"{_numbers(len(words))} given, {wanted} expected")
            numbers = map(int, words)
            given = {name: [next(numbers) for _ in each] for name, each in self._counters.items()}
        else:
            given = self._by_name(text, words)
        for name, counters in self._counters.items():
            if len(given.get(name, [])) != len(counters):
                raise self._unreadable(text, f"{name} needs {_numbers(len(counters))}")
        try:
            return self.pack(**{k: v if self._is_list(k) else v[0] for k, v in given.items()})
        except ValueError as error:
            raise PositionError(str(error)) from None

    def __repr__(self) -> str:
        return f"Fields({', '.join(f'{name}={limit}' for name, limit in self._limits.items())})"

    def __reduce__(self) -> tuple[Any, ...]:
        return functools.partial(Fields, **self._limits), ()

    def _is_list(self, name: str) -> bool:
        return isinstance(self._limits[name], list)

    def _by_name(self, text: str, words: list[str]) -> dict[str, list[int]]:
        """Returns the numbers that follow each field's name."""
        given: dict[str, list[int]] = {}
        name = None
        for word in words:
            if word in self._counters and word not in given:
                given[name := word] = []
            elif name and _NUMBER.fullmatch(word):
                given[name].append(int(word))
            else:
                raise self._unreadable(text, f"{quoted(word)} is out of place")
        return given

    def _unreadable(self, text: str, why: str) -> PositionError:
        return PositionError(
            f"Cannot read the position {quoted(text)}: {why}. Write it like {self.format(0)!r}."
        )

    def _write_methods(self, record: type) -> None:
        """Writes the source of `pack` and `unpack` for this layout, as `dataclass` does.

        The compiler then meets only named arguments and constants.
        """
        scope: dict[str, Any] = {"__name__": __name__, "_State": record, "_range": range}
        scope |= {"_len": len, "_int": int, "_misfit": _misfit, "_wrong_length": _wrong_length}
        packing, reads = "", []
        for number, (name, counters) in enumerate(self._counters.items()):
            if self._is_list(name):
                parts = {}
                for part, values in zip(_Counter._fields, zip(*counters, strict=True), strict=True):
                    scope[table := f"_{part}_{number}"] = values
                    parts[part] = f"{table}[_i]" if len(set(values)) > 1 else values[0]
                packing += _PACK_LIST.format(name=name, length=len(counters), **parts)
                reads.append(f"[{', '.join(map(_read, counters))}]")
            else:
                packing += _PACK_COUNTER.format(name=name, **counters[0]._asdict())
                reads.append(_read(counters[0]))
        names = ", ".join(self._counters)
        source = _METHODS.format(names=names, packing=packing, reads=", ".join(reads))
        # A name in this folder makes an error point to the user's line that called the method.
        file = f"{__file__}<{hashlib.sha256(source.encode()).hexdigest()[:16]}>"
        linecache.cache[file] = len(source), None, source.splitlines(keepends=True), file
        exec(compile(source, file, "exec"), scope)
        self.pack, self.unpack = MethodType(scope["pack"], self), MethodType(scope["unpack"], self)


_METHODS = """
def pack(_self, {names}):
    _state = 0{packing}
    return _state

def unpack(_self, _state):
    _state = _int(_state)
    return _State({reads})
"""
_PACK_COUNTER = """
    _n = _int({name})
    if _n != {name} or _n < {least} or _n > {most}:
        raise _misfit("{name}", {name}, {least}, {most})
    _state |= _n - {least} << {shift}"""
_PACK_LIST = """
    if _len({name}) != {length}:
        raise _wrong_length("{name}", {name}, {length})
    for _i in _range({length}):
        _n = _int({name}[_i])
        if _n != {name}[_i] or _n < {least} or _n > {most}:
            raise _misfit(f"{name}[{{_i}}]", {name}[_i], {least}, {most})
        _state |= _n - {least} << {shift}"""


def _read(counter: _Counter) -> str:
    """Returns the source of an expression that takes a counter out of a state."""
    bits = f"_state >> {counter.shift} & {counter.mask}"
    return f"({bits}) + {counter.least}" if counter.least else bits


def _as_ranges(name: str, limit: Any) -> range | list[range]:
    if not isinstance(limit, list | tuple):
        return _as_range(name, limit)
    if not limit:
        raise UsageError(f"The field {name} is an empty list.")
    return [_as_range(name, each) for each in limit]


def _as_range(name: str, limit: Any) -> range:
    if isinstance(limit, range) and limit.step == 1 and limit:
        return limit
    if isinstance(limit, Integral) and int(limit) >= 0:
        return range(int(limit) + 1)
    raise UsageError(
        f"The field {name} has the limit {limit!r}. Give its greatest number, a range such as "
        "range(-5, 6), or a list of those."
    )


def _numbers(count: int) -> str:
    return "one number" if count == 1 else f"{count} numbers"


def _misfit(name: str, number: Any, least: int, most: int) -> ValueError:
    return ValueError(f"{number!r} does not fit the field {name}, which holds {least} to {most}.")


def _wrong_length(name: str, numbers: Sequence[int], length: int) -> ValueError:
    return ValueError(f"The field {name} holds {_numbers(length)}, not {len(numbers)}.")


# Advice for a game whose states are tuples, lists or texts

_MOST_PARTS = 6  # more plain items than this are taken for the cells of one board


def packing_advice(positions: Sequence[Any]) -> str:
    """Shows the lines of `Fields` that hold the first position. The others widen its limits."""
    first, *others = map(_parts_of, positions)
    shape = [(name, len(items)) for name, items in first.items()]
    alike = [each for each in others if shape == [(k, len(v)) for k, v in each.items()]]
    limits, texts, arguments, legends = {}, [], [], []
    for name, numbers in first.items():
        seen = [item for each in (first, *alike) for item in each[name]]
        if not all(isinstance(item, Integral) for item in seen):
            marks = sorted(set(map(repr, seen)))
            numbers, seen = [marks.index(repr(item)) for item in numbers], [0, len(marks) - 1]
            legend = ", ".join(f"{number} is {mark}" for number, mark in enumerate(marks))
            legends.append(f"# In {name}, {legend}.")
        limit, text = _limit_for(int(min(seen, default=0)), int(max(seen, default=0)))
        is_list = len(numbers) != 1
        limits[name] = [limit] * len(numbers) if is_list else limit
        texts.append(f"{name}=[{text}] * {len(numbers)}" if is_list else f"{name}={text}")
        arguments.append(f"{name}={list(map(int, numbers)) if is_list else int(numbers[0])}")
    try:
        Fields(**limits)
    except UsageError as error:
        return f"Pack the position into one. Fields cannot hold it as it is: {error}"
    lines = [
        "from games import Fields",
        f"self.fields = Fields({', '.join(texts)})  # in __init__",
        *legends,
        f"state = self.fields.pack({', '.join(arguments)})",
        f"{', '.join(first)}{',' * (len(first) == 1)} = self.fields.unpack(state)",
    ]
    advice = "These lines pack it into one. Raise any limit that play can pass."
    if len(alike) < len(others):
        advice += " Pad each list to its greatest length."
    return advice + "\n" + "".join(f"\n    {line}" for line in lines)


def _parts_of(position: Any) -> dict[str, list[Any]]:
    """Splits a position into named parts, and each of those into its plain items."""
    if hasattr(position, "_asdict"):
        return {name: _items_of(part) for name, part in position._asdict().items()}
    items = _items_of(position)
    if isinstance(position, str) or len(items) == len(position) > _MOST_PARTS:
        return {"cells": items}
    return {f"part{number}": _items_of(part) for number, part in enumerate(position, 1)}


def _items_of(part: Any) -> list[Any]:
    if isinstance(part, tuple | list):
        return [item for each in part for item in _items_of(each)]
    return list(part) if isinstance(part, str) and part else [part]


def _limit_for(least: int, most: int) -> tuple[Limit, str]:
    """Returns a limit that holds these numbers and any that cost no more bits, and its source."""
    if least < 0:
        return range(least, most + 1), f"range({least}, {most + 1})"
    bits = max(most.bit_length(), 1)
    return 2**bits - 1, f"2**{bits} - 1" if bits > 8 else str(2**bits - 1)
