"""Machine code on disk. Each file carries its key, so none runs for other source or another CPU.

Numba's own cache has an index that points to numbered files. A failed write, or two processes
saving at once, can leave it pointing to the wrong code.
"""

import contextlib
import hashlib
import os
import pickle
import secrets
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

import llvmlite
import numba
import numba.cpython.hashing
import numpy as np
from numba.core.caching import FunctionCache
from numba.core.runtime import rtsys
from numba.core.serialize import dumps

from solver.runtime.interrupts import uninterrupted
from solver.runtime.kernel_sources import sources_digest
from solver.runtime.numba_parts import require_attributes
from solver.runtime.os_errors import deleted_on_failure

_NAME_DIGITS = 12


class KeyedCache(FunctionCache):
    """A cache that is full, read-only or damaged costs a compilation and nothing more.

    A file holds the key, a checksum of the rest, and the pickled signature and code.
    """

    def __init__(self, function: Callable[..., Any], options: object) -> None:
        super().__init__(function)
        require_attributes(self, "_impl")
        self._recipe = (
            sources_digest(Path(function.__code__.co_filename)),
            *(function.__qualname__, options, numba.config.BOUNDSCHECK, int(numba.config.OPT)),
            *(sys.version, numba.__version__, llvmlite.__version__, np.__version__),
        )

    def load_overload(self, signature: Any, context: Any) -> Any:
        codegen = context.codegen()
        with contextlib.suppress(Exception):
            if content := self._read(self._path(codegen, _short(signature)), codegen):
                saved_signature, code = pickle.loads(content)
                if saved_signature == signature:
                    # Numba would first import its whole compiler, a third of a second that finished
                    # code has no use for. It needs only the symbols of the runtime and of hashing.
                    rtsys.initialize(context)
                    with uninterrupted():  # LLVM calls back for the code, and would go on without
                        return self._impl.rebuild(context, code)
        return None

    def save_overload(self, signature: Any, compiled: Any) -> None:
        with contextlib.suppress(Exception):
            if not self._impl.check_cachable(compiled):
                return
            content = dumps((signature, self._impl.reduce(compiled)))
            path = self._path(compiled.codegen, _short(signature))
            path.parent.mkdir(parents=True, exist_ok=True)
            draft = path.with_suffix(f".{secrets.token_hex(4)}")
            with deleted_on_failure(draft):
                draft.write_bytes(self._key(compiled.codegen) + _digest(content) + content)
                os.replace(draft, path)

    def has_code(self, codegen: Any) -> bool:
        """For any signature."""
        pattern = self._path(codegen, "*")
        with contextlib.suppress(OSError):
            return any(self._read(path, codegen) for path in pattern.parent.glob(pattern.name))
        return False

    def _read(self, path: Path, codegen: Any) -> bytes | None:
        key, data = self._key(codegen), path.read_bytes()
        content = data[2 * len(key) :]
        return content if data.startswith(key + _digest(content)) else None

    def _key(self, codegen: Any) -> bytes:
        # Numba's key describes the CPU, the function's bytecode and its closure.
        return _digest(repr((self._recipe, self._index_key(None, codegen))).encode())

    def _path(self, codegen: Any, signature: str) -> Path:
        """New source replaces the old one's file. Another CPU gets a file of its own."""
        cpu = _short(codegen.magic_tuple())
        return Path(self.cache_path, f"{self._impl.filename_base}.{cpu}.{signature}.nbc")


def _digest(data: bytes) -> bytes:
    return hashlib.sha256(data).digest()


def _short(thing: object) -> str:
    return _digest(str(thing).encode()).hex()[:_NAME_DIGITS]
