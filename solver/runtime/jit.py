"""Numba's options, in one place."""

import contextlib
from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba

from solver.runtime.numba_parts import require_attributes, require_numba_parts

require_numba_parts()  # before the imports that use them

from solver.runtime.code_cache import KeyedCache  # noqa: E402

_FAST = {"no_cfunc_wrapper": True, "boundscheck": False, "error_model": "numpy"}

F = TypeVar("F", bound=Callable[..., Any])


def kernel(function: F, **options: Any) -> F:
    """Compiles a function that Python calls. It releases the GIL, and its code is cached."""
    compiled = numba.njit(nogil=True, **_FAST | options)(function)
    require_attributes(compiled, "_cache", "overloads", "targetctx", "targetoptions")
    with contextlib.suppress(RuntimeError, OSError):  # no folder is writable: compile every time
        compiled._cache = KeyedCache(function, _FAST | options)
    return cast(F, compiled)


def inlined(function: F, **options: Any) -> F:
    """Compiles a helper that only kernels call, into each of them."""
    options = {"no_cpython_wrapper": True, "forceinline": True, **_FAST, **options}
    return cast(F, numba.njit(**options)(function))


def inlined_no_alloc(function: F) -> F:
    """Like `inlined`, for a helper that makes no array and so need not count references to any.

    Counting those of a tuple of arrays at each call can take longer than the real work.
    """
    compiled: Any = inlined(function)
    compiled.targetoptions["_nrt"] = False
    return compiled


def is_cached(compiled: Any) -> bool:
    """Whether a kernel has been compiled before, in this process or another."""
    cache = compiled._cache
    is_on_disk = isinstance(cache, KeyedCache) and cache.has_code(compiled.targetctx.codegen())
    return is_on_disk or bool(compiled.overloads)
