"""Imports a user's game file, and the modules beside it, afresh from their source."""

import contextlib
import importlib.machinery
import importlib.util
import linecache
import sys
from collections.abc import Callable, Iterator, Sequence
from importlib.machinery import ModuleSpec, PathFinder
from pathlib import Path
from types import CodeType, ModuleType

from games.kit.errors import RulesError


class Neighbours:
    """Finds modules in the game's folder, ahead of the user's other folders but not of libraries.

    So a game gets its own helper, though the script that loads it has one of the same name.
    """

    def __init__(self, folder: Path, is_users_file: Callable[[str], bool]) -> None:
        self._folder, self._is_users_file = folder, is_users_file
        self._path_before = [*sys.path]
        self._found: list[str] = []
        #: The modules that were imported from the folder.
        self.helpers: list[ModuleType] = []

    @contextlib.contextmanager
    def importable(self) -> Iterator[None]:
        """The helpers are forgotten afterwards, so that the next load sees their edits."""
        namesakes = {file.stem for file in self._folder.glob("*") if self._has_namesake(file.stem)}
        names = [name for name in list(sys.modules) if name.partition(".")[0] in namesakes]
        set_aside = {name: sys.modules.pop(name) for name in names}
        sys.meta_path.insert(0, self)
        try:
            yield
        finally:
            sys.meta_path.remove(self)
            self.helpers += filter(None, [sys.modules.pop(name, None) for name in self._found])
            sys.modules.update(set_aside)

    def find_spec(
        self, fullname: str, path: Sequence[str] | None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        package, _, _ = fullname.rpartition(".")
        spec = self._beside(fullname)
        if spec is None or not (package in self._found if package else self._comes_first(spec)):
            return None
        self._found.append(fullname)
        return spec

    def _beside(self, name: str) -> ModuleSpec | None:
        stem = self._folder.joinpath(*name.split("."))
        for file in stem / "__init__.py", stem.with_suffix(".py"):
            if file.is_file():
                return fresh_spec(name, file)
        return ModuleSpec(name, None, is_package=True) if stem.is_dir() else None

    def _has_namesake(self, name: str) -> bool:
        """Whether a module of this name has been imported from another folder."""
        imported = getattr(sys.modules.get(name), "__spec__", None)
        beside = imported and name != "__main__" and self._beside(name)
        if not imported or not beside or not self._outranks(beside, imported):
            return False
        return not all(Path(at).resolve().is_relative_to(self._folder) for at in _places(imported))

    def _comes_first(self, beside: ModuleSpec) -> bool:
        # A game that adds a folder to sys.path means to import from there.
        added = [at for at in sys.path if at not in self._path_before]
        if PathFinder.find_spec(beside.name, [at for at in added if Path(at) != self._folder]):
            return False
        finders = (finder for finder in sys.meta_path if not isinstance(finder, Neighbours))
        other = next(filter(None, (each.find_spec(beside.name, None) for each in finders)), None)
        return other is None or self._outranks(beside, other)

    def _outranks(self, beside: ModuleSpec, other: ModuleSpec) -> bool:
        """As in Python, a mere folder never hides a module."""
        places = _places(other)
        is_users = bool(places) and all(map(self._is_users_file, places))
        return is_users and (beside.has_location or not other.has_location)


def _places(spec: ModuleSpec) -> list[str]:
    return [str(spec.origin)] if spec.has_location else [*(spec.submodule_search_locations or ())]


def fresh_spec(name: str, file: Path) -> ModuleSpec:
    """A package gets no search path, so that its submodules come through `Neighbours` too."""
    is_package = file.name == "__init__.py"
    spec = ModuleSpec(name, _FreshLoader(name, str(file)), origin=str(file), is_package=is_package)
    spec.has_location = True
    return spec


class _FreshLoader(importlib.machinery.SourceFileLoader):
    """Never uses a .pyc, which misses an edit that keeps the size within the same second."""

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
        # The compiler reads this copy, which stays as it is if the file is edited meanwhile.
        linecache.cache[self.path] = (len(source), None, source.splitlines(True), self.path)
        return code
