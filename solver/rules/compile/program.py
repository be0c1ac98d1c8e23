"""Translated rules, and their way through numba."""

import ast
import contextlib
import linecache
import re
import threading
import warnings
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import llvmlite.binding

from solver.loading.user_files import is_users_file
from solver.rules.compile import arithmetic, kernels, tables  # noqa: F401 (they add to PRIMITIVES)
from solver.rules.compile.meaning import RulesCompiler
from solver.rules.compile.primitive import HINT_MARKS, PRIMITIVES
from solver.rules.plain import UncompilableError
from solver.runtime.jit import inlined, kernel

SIZES = "sizes"  # every translated function's first argument: the game's `run_time` ints
FLAG = "flag"  # and its second: see `primitive.py`
Origin = tuple[str, int]

#: A game's code raises as Python does, on a bad index or a division by zero.
_AS_PYTHON = {"boundscheck": True, "error_model": "python", "pipeline_class": RulesCompiler}
_LINE_IN_MESSAGE = re.compile(rf'{Path(__file__).name}(?:", line | \()(\d+)')
_GENERAL_HINT = (
    "Rules compile if they use only ints, tuples of ints, loops and plain functions. "
    "Build tables in __init__, and keep text to the notation methods."
)
_REASONS = {
    "unify return type": "A function must return values of one kind, or None.",
    "Cannot unify": "A variable or a list must keep to values of one kind.",
    r"setitem\(readonly|attribute '\w+' of type readonly": (
        "A table, or a row of one, can only be indexed, looped over, searched or measured. "
        "Copy it with list() to do more."
    ),
    r"list\(undefined\)": "What this list holds cannot be told. Append to it in this function.",
    r"(getitem|getiter)\)?\(Tuple|getiter with": (
        "A table or a tuple must hold items of one kind, to be indexed or looped over."
    ),
    "Variable .* is not defined": "A variable is read above the first line that sets it.",
    "runaway recursion": "A function that calls itself needs a `return` above that call.",
}
_UNROLLED_SIZE, _USUAL_UNROLLED_SIZE = 2000, 300  # roughly in instructions
_LINKED: dict[str, dict[str, Any]] = {}
_LINKING = threading.Lock()


@dataclass(frozen=True)
class Program:
    digest: str
    module: ast.Module
    constants: dict[str, Any]
    entries: dict[str, str]  # each kernel's name in the module
    origins: list[Origin]
    makes_steps: bool

    def kernels(self) -> dict[str, Any]:
        """The kernels by name. Each is compiled, or read from the cache, at its first call."""
        with _LINKING:
            if self.digest not in _LINKED:
                _LINKED[self.digest] = self._link()
            return _LINKED[self.digest]

    def _link(self) -> dict[str, Any]:
        names = {**PRIMITIVES, **self.constants, "__name__": __name__}
        # Numba caches only what seems to come from a real file.
        exec(compile(self.module, __file__, "exec", dont_inherit=True), names)
        for definition in self.module.body:
            assert isinstance(definition, ast.FunctionDef)
            function = names[definition.name]
            # Numba tells functions apart by name alone, in its cache and when it links them.
            function.__qualname__ = f"{definition.name}_{self.digest}"
            is_entry = definition.name in self.entries.values()
            names[definition.name] = (kernel if is_entry else inlined)(function, **_AS_PYTHON)
        return {name: names[entry] for name, entry in self.entries.items()}

    def compile(self, name: str, arguments: tuple[Any, ...]) -> None:
        """Compiles a kernel for these arguments now, so that a failure is told from a run's."""
        dispatcher = self.kernels()[name]
        try:
            with warnings.catch_warnings(action="ignore"), _unrolling():
                dispatcher.compile(tuple(map(dispatcher.typeof_pyval, arguments)))
        except MemoryError:
            raise
        except Exception as error:
            message = re.sub(r"\x1b\[[0-9;]*m", "", str(error))
            lines = map(int, _LINE_IN_MESSAGE.findall(message))
            places = [self.origins[line] for line in lines if line < len(self.origins)]
            raise uncompilable(places or self.origins[1:], _reason(message)) from error


@contextlib.contextmanager
def _unrolling() -> Iterator[None]:
    """A loop over a table of moves is twice as fast unrolled, as its entries become constants."""
    llvmlite.binding.set_option("solvox", f"-unroll-threshold={_UNROLLED_SIZE}")
    try:
        yield
    finally:  # the setting is the whole process's
        llvmlite.binding.set_option("solvox", f"-unroll-threshold={_USUAL_UNROLLED_SIZE}")


def uncompilable(places: list[Origin], reason: str) -> UncompilableError:
    """The error for rules that cannot be compiled, at the first place that is the user's own."""
    file, line = next((place for place in places if is_users_file(place[0])), places[0])
    return UncompilableError(
        f"{file}, line {line}: this cannot be compiled. {reason}\n"
        f"    {linecache.getline(file, line).strip()}\nHint: {_GENERAL_HINT}"
    )


def _reason(message: str) -> str:
    """What numba's long report comes to, in the words of a game's author."""
    # The report quotes lines of this file, which translated code passes for.
    quoted = {line.strip() for line in linecache.getlines(__file__)}
    message = "\n".join(line for line in message.splitlines() if line.strip() not in quoted)
    if hint := re.search("(.*?)".join(HINT_MARKS), message):
        return hint[1]
    reasons = (reason for sign, reason in _REASONS.items() if re.search(sign, message))
    attribute = re.search(r"Unknown attribute '(\w+)'", message)
    what = f".{attribute[1]} of this value" if attribute else "a value in this way"
    return next(reasons, f"Compiled rules cannot use {what}.")
