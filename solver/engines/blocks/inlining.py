"""`@inline`: helpers that cost nothing to call."""

from typing import Any

from solver.compile.jit import F, inlined


def inline(function: F) -> F:
    """Like `inlined`, for a helper that makes no array and so need not count references to any.

    Counting those of a `Board` at each call would take longer than the engine's real work.
    """
    compiled: Any = inlined(function)
    compiled.targetoptions["_nrt"] = False
    return compiled
