"""The results of finished steps, so that a solve that is run again goes straight past them."""

import contextlib
import io
import pickle
import struct
import zlib
from collections.abc import Callable, Hashable
from typing import Any, TypeVar

from solver.engines.general import records
from solver.engines.general.scratch import Scratch

T = TypeVar("T")

_HEADER = struct.Struct("<II")  # an entry's length and CRC
_RECORDS = {kind.__name__: kind for kind in records.KINDS}


class Journal:
    """Entries reach the disk only after the data that they describe."""

    def __init__(self, scratch: Scratch) -> None:
        self._scratch = scratch
        self._path = scratch.folder / "journal"
        self.results: dict[Hashable, Any] = {}
        self._unwritten: list[Hashable] = []
        with contextlib.suppress(FileNotFoundError):
            self._replay()

    def once(self, step: Hashable, work: Callable[[], T]) -> T:
        if step not in self.results:
            self.record(step, work())
        return self.results[step]

    def record(self, step: Hashable, result: object) -> None:
        self.results[step] = result
        self._unwritten.append(step)
        if self._scratch.is_on_disk:
            self._scratch.spill()
            self._path.parent.mkdir(exist_ok=True)
            # One entry, because the data of an early step may be gone once a later one is done.
            entry = pickle.dumps({each: self.results[each] for each in self._unwritten})
            with self._path.open("ab") as stream:
                stream.write(_HEADER.pack(len(entry), zlib.crc32(entry)) + entry)
            self._unwritten.clear()

    def _replay(self) -> None:
        with self._path.open("r+b") as stream:
            end = 0
            while len(header := stream.read(_HEADER.size)) == _HEADER.size:
                length, crc = _HEADER.unpack(header)
                entry = stream.read(min(length, self._path.stat().st_size))
                try:
                    if zlib.crc32(entry) != crc:
                        break
                    self.results.update(_RecordsOnly(io.BytesIO(entry)).load())
                except Exception:
                    break
                end = stream.tell()
            stream.truncate(end)  # a killed solve may have left half an entry
        self._scratch.spill()


class _RecordsOnly(pickle.Unpickler):
    """A tables folder may come from someone else, so nothing in it may run as code."""

    def find_class(self, module: str, name: str) -> Any:
        if module != records.__name__ or name not in _RECORDS:
            raise pickle.UnpicklingError(name)
        return _RECORDS[name]
