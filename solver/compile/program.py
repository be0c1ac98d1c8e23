"""Translated rules, and their way through numba."""

import ast
import linecache
import re
import threading
import warnings
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from games.loading.user_file import is_users_file
from solver.compile import intrinsics
from solver.compile.jit import inlined, kernel
from solver.compile.meaning import ChangedMeaningError
from solver.compile.source import UncompilableError

SIZES = "sizes"  # every translated function's first argument: the game's `run_time` ints
Origin = tuple[str, int]

_LINE_IN_MESSAGE = re.compile(rf'{Path(__file__).name}(?:", line | \()(\d+)')
_GENERAL_HINT = (
    "Rules compile if they use only ints, tuples of ints, loops and plain functions. "
    "Build tables in __init__, and keep text to the notation methods."
)
_LINKED: dict[str, dict[str, Any]] = {}
_LINKING = threading.Lock()


@dataclass(frozen=True)
class Program:
    digest: str
    module: ast.Module
    constants: dict[str, Any]
    entries: dict[str, str]  # each kernel's name in the module
    origins: list[Origin]

    def kernels(self) -> dict[str, Any]:
        """The kernels by name. Each is compiled, or read from the cache, at its first call."""
        with _LINKING:
            if self.digest not in _LINKED:
                _LINKED[self.digest] = self._link()
            return _LINKED[self.digest]

    def _link(self) -> dict[str, Any]:
        names = {**vars(intrinsics), **self.constants, "__name__": __name__}
        # Numba caches only what seems to come from a real file.
        exec(compile(self.module, __file__, "exec", dont_inherit=True), names)
        for definition in self.module.body:
            assert isinstance(definition, ast.FunctionDef)
            function = names[definition.name]
            # Numba tells functions apart by name alone, in its cache and when it links them.
            function.__qualname__ = f"{definition.name}_{self.digest}"
            is_entry = definition.name in self.entries.values()
            names[definition.name] = (kernel if is_entry else inlined)(function, checked=True)
        return {name: names[entry] for name, entry in self.entries.items()}

    def compile(self, name: str, arguments: tuple[Any, ...]) -> None:
        """Compiles a kernel for these arguments now, so that a failure is told from a run's."""
        dispatcher = self.kernels()[name]
        try:
            with warnings.catch_warnings(action="ignore"):
                dispatcher.compile(tuple(map(dispatcher.typeof_pyval, arguments)))
        except MemoryError:
            raise
        except ChangedMeaningError as error:
            raise uncompilable([self.origins[error.line]], error.hint) from None
        except Exception as error:
            message = re.sub(r"\x1b\[[0-9;]*m", "", str(error))
            lines = map(int, _LINE_IN_MESSAGE.findall(message))
            places = [self.origins[line] for line in lines if line < len(self.origins)]
            raise uncompilable(places or self.origins[1:], _reason(message)) from error


def uncompilable(places: list[Origin], reason: str) -> UncompilableError:
    """The error for rules that cannot be compiled, at the first place that is the user's own."""
    file, line = next((place for place in places if is_users_file(place[0])), places[0])
    return UncompilableError(
        f"{file}, line {line}: this cannot be compiled. {reason}\n"
        f"    {linecache.getline(file, line).strip()}\nHint: {_GENERAL_HINT}"
    )


def _reason(message: str) -> str:
    """The line of numba's long report that says what is wrong, without our renamings."""
    lines = [line.strip() for line in message.splitlines()]
    reason = next((line for line in lines if line and not line.startswith("Failed in")), "")
    reason = re.sub(r"(?<=[a-zA-Z])(_\d+)+\b|\. Raised from .*", "", reason)
    if lacking := re.search(
        r"Untyped global name '(\w+)'|Function\(<[^>]*?\b([a-zA-Z_]\w*)'?( at 0x\w+)?>\)", reason
    ):
        return f"Numba does not support this use of {lacking[1] or lacking[2]}."
    return f"Numba says: {reason[:200].rstrip(':.')}."
