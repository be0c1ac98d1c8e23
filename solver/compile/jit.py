"""Numba's options and its on-disk cache, in one place."""

import contextlib
import functools
import hashlib
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
import numba.cpython.hashing
from numba.core.caching import FunctionCache
from numba.core.runtime import rtsys

from solver.compile.meaning import RulesCompiler

F = TypeVar("F", bound=Callable[..., Any])


def kernel(function: F, *, checked: bool = False) -> F:
    """Compiles a function that Python calls. It releases the GIL, and its code is cached.

    `checked` code is a game's: it raises as Python does, on a bad index or a division by zero.
    """
    compiled = numba.njit(nogil=True, **_options(checked))(function)
    with contextlib.suppress(RuntimeError, OSError):  # no folder is writable: compile every time
        compiled._cache = _ForgivingCache(function)
    return cast(F, compiled)


def inlined(function: F, *, checked: bool = False) -> F:
    """Compiles a helper that only kernels call, into each of them."""
    options = {"no_cpython_wrapper": True, "forceinline": True, **_options(checked)}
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
    with contextlib.suppress(Exception):
        return bool(compiled.overloads or compiled._cache._cache_file._load_index())
    return False


def _options(checked: bool) -> dict[str, Any]:
    as_python = {"boundscheck": True, "error_model": "python", "pipeline_class": RulesCompiler}
    unchecked = {"boundscheck": False, "error_model": "numpy"}
    return {"no_cfunc_wrapper": True, **(as_python if checked else unchecked)}


class _ForgivingCache(FunctionCache):
    """A cache that is full, read-only or damaged costs a compilation and nothing more."""

    def load_overload(self, signature: Any, context: Any) -> Any:
        try:
            # Numba would first import its whole compiler, a third of a second that finished code
            # has no use for. That code needs only the symbols of the runtime and of hashing.
            rtsys.initialize(context)
            return self._load_overload(signature, context)
        except Exception:
            with contextlib.suppress(OSError):
                self.flush()
            return None

    def save_overload(self, signature: Any, compiled: Any) -> None:
        with contextlib.suppress(Exception):
            super().save_overload(signature, compiled)

    def _index_key(self, signature: Any, codegen: Any) -> Any:
        # Numba notices edits to a kernel's own file only, not to helpers in the files near it.
        folder = Path(self._py_func.__code__.co_filename).parent
        return *super()._index_key(signature, codegen), _sources_digest(folder)


@functools.cache
def _sources_digest(folder: Path) -> str:
    here = Path(__file__)
    digest = hashlib.sha256()
    for file in [*sorted(folder.glob("*.py")), here, here.with_name("intrinsics.py")]:
        if b"@kernel" in (source := file.read_bytes()) or b"@in" in source or file == here:
            digest.update(source)
    return digest.hexdigest()
