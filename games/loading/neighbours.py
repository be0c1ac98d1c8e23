"""Imports a user's game file, and the modules beside it, afresh from their source."""

import hashlib
import importlib.machinery
import importlib.util
import linecache
from collections.abc import Iterator, Sequence
from pathlib import Path
from types import CodeType, ModuleType

from games.kit.errors import RulesError

_NOT_FUNCTIONS = ("<module>", "<listcomp>", "<setcomp>", "<dictcomp>", "<genexpr>")


def codes_in(code: CodeType) -> Iterator[CodeType]:
    """The code, and all that is defined inside it."""
    yield code
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from codes_in(constant)


class Neighbours:
    """Finds modules in the game's folder, after every other place has been tried."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.found: list[str] = []
        self.sources = hashlib.sha256()
        self.functions: list[str] = []  # the qualified name of each that they define

    def find_spec(
        self, fullname: str, path: Sequence[str] | None, target: ModuleType | None = None
    ) -> importlib.machinery.ModuleSpec | None:
        stem = self.folder.joinpath(*fullname.split("."))
        for file in stem / "__init__.py", stem.with_suffix(".py"):
            if file.is_file():
                self.found.append(fullname)
                return self.spec(fullname, file)
        if stem.is_dir():
            self.found.append(fullname)
            return importlib.machinery.ModuleSpec(fullname, None, is_package=True)
        return None

    def spec(self, name: str, file: Path) -> importlib.machinery.ModuleSpec:
        # A package gets no search path, so that its submodules come through here too.
        loader = _FreshLoader(name, str(file), self)
        is_package = file.name == "__init__.py"
        spec = importlib.machinery.ModuleSpec(name, loader, origin=str(file), is_package=is_package)
        spec.has_location = True
        return spec


class _FreshLoader(importlib.machinery.SourceFileLoader):
    """Never uses a .pyc, which misses an edit that keeps the size within the same second."""

    def __init__(self, name: str, path: str, neighbours: Neighbours) -> None:
        super().__init__(name, path)
        self._neighbours = neighbours

    def get_code(self, fullname: str) -> CodeType:
        data = self.get_data(self.path)
        if data.startswith((b"\xff\xfe", b"\xfe\xff")):
            data = data.decode("utf-16", "replace").encode()
        try:
            source = importlib.util.decode_source(data)
            code = compile(source, self.path, "exec", dont_inherit=True)
        except (ValueError, SyntaxError) as error:
            if getattr(error, "lineno", None):
                raise
            raise RulesError(
                f"{self.path} is not Python text ({error}). Save it as UTF-8."
            ) from None
        self._neighbours.sources.update(hashlib.sha256(source.encode()).digest())
        self._neighbours.functions += (
            each.co_qualname for each in codes_in(code) if each.co_name not in _NOT_FUNCTIONS
        )
        # The compiler reads this copy, which stays as it is if the file is edited meanwhile.
        linecache.cache[self.path] = (len(source), None, source.splitlines(True), self.path)
        return code
