"""Generators that are kept in a variable, or passed to a helper.

One is run at once into a list, which is the same if nothing that it reads or yields can change.
A second loop over it would go on where the first left off, and is left to Python.
"""

from typing import Any, NamedTuple

from numba.extending import register_jitable

from solver.rules.compile.kinds import can_change
from solver.rules.compile.primitive import Code, primitive, refusal


class KeptGenerator(NamedTuple):
    solvox_generator: list[Any]
    is_used: list[bool]


@primitive
def kept(items: Any, read: Any) -> Any:
    if can_change(items.dtype) or can_change(read):
        raise refusal(
            "keep a generator that reads or yields a list or a set",
            advice="Loop over it where it is made, or make it a list.",
        )
    return _kept


@register_jitable
def _kept(flag: Any, items: Any, read: Any) -> KeptGenerator:
    return KeptGenerator(items, [False])


@register_jitable
def use_up(flag: Any, generator: KeptGenerator) -> Any:
    if generator.is_used[0]:
        raise ValueError
    generator.is_used[0] = True
    return generator.solvox_generator


@primitive
def unchanging(kind: Any) -> Any:
    if can_change(kind):
        raise refusal("yield {} from a function that keeps a generator", kind)
    return kind, Code.keep
