"""Keeps a table, or unfinished work on one, only while all that its rules read is unchanged."""

import contextlib
import functools
import json
import threading
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from types import CodeType, FrameType

from games.loading.outside import UNKNOWN, Watcher, digest_of, watching
from solver.pipeline.identity.reach import Reach
from solver.store.files import Damage, open_plain, write_durably
from solver.store.places import TablePaths

READS = "_reads.json"
_KINDS = {
    "file": "the file",
    "path": "the file",
    "listing": "the folder",
    "variable": "the environment variable",
    "environment": "the environment",
    "cwd": "the current folder",
}

#: The digest of each read, by its name.
Reads = dict[str, str | None]


class WatchedPaths(TablePaths):
    """The paths of a game's table, where one that is out of date counts as none."""

    def __init__(self, folder: Path, reach: Reach | None) -> None:
        super().__init__(folder)
        #: None for a game whose methods can read nothing from outside it.
        self.reach = reach

    def has_table(self) -> bool:
        return super().has_table() and not self._change_in(self.homes())

    def why_stale(self, name: str) -> str:
        """A sentence without its full stop, or nothing if no table is out of date."""
        if change := super().has_table() and self._change_in(self.homes()):
            return f"The table of {name} cannot be reused: {change}"
        return ""

    def has_stale_work(self) -> bool:
        return bool(self._change_in([self.work]))

    @contextlib.contextmanager
    def recording(self) -> Iterator[Callable[[Path], Path]]:
        """Watches a solve. It gives a function that puts the record in the finished table."""
        if self.reach is None:
            yield lambda table: table
            return
        code = self.reach.code
        reads = _recorded([self.work]) or {}
        reads |= {f"{UNKNOWN} {name}": None for name in self.reach.unwatchable()}
        writing = threading.Lock()

        def note(read: str) -> None:
            with writing:
                if read not in reads:
                    reads[read] = digest_of(read)
                    _write(self.work, reads)  # before any work that rests on it

        def with_record(table: Path) -> Path:
            # If one changed meanwhile, the rows may follow from both versions.
            _write(table, {r: was if was == digest_of(r) else None for r, was in reads.items()})
            return table

        _write(self.work, reads)
        self.reach.clear_caches()
        with watching(Watcher(functools.partial(_is_rule, code), note)):
            yield with_record

    def _change_in(self, folders: Iterable[Path]) -> str:
        return _first_change(_recorded(folders)) if self.reach else ""


def _is_rule(code: set[CodeType], frame: FrameType, kind: str) -> bool:
    # The compiler looks up `os.environ["NAME"]` on the rules' behalf, as it does any constant.
    is_folding = str(frame.f_globals.get("__name__")).endswith("compile.scope")
    return frame.f_code in code or (is_folding and kind in ("variable", "environment"))


def _write(folder: Path, reads: Reads) -> None:
    write_durably(folder / READS, json.dumps(reads, indent=1))


def _recorded(folders: Iterable[Path]) -> Reads | None:
    try:
        with open_plain(folders, READS) as file:
            reads = json.load(file)
    except (Damage, OSError, ValueError, RecursionError):
        return None
    return reads if isinstance(reads, dict) else None


def _first_change(reads: Reads | None) -> str:
    if reads is None:
        return "it has no record of what the rules read"
    for read, digest in reads.items():
        kind, _, name = read.partition(" ")
        if kind not in _KINDS:
            return (
                f"the rules use {name}, whose input solvox cannot watch "
                "(read your data into plain values at the top of the file)"
            )
        if digest is None or digest != digest_of(read):
            return f"the rules read {_KINDS[kind]} {name}".rstrip() + ", which has changed"
    return ""
