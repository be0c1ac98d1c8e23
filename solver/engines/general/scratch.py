"""Where units of work leave their data: in memory while the job is small, then in files.

A file is written once, under a name that is never used again, and every read is checksummed. So
a unit that is killed or run twice can leave litter, but cannot change a result.
"""

import math
import secrets
import threading
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from games.kit.errors import ResourceError
from solver.engines.general import packing
from solver.engines.general.records import LAST_KEY, Array, Extent, Overlap, Run
from solver.rows import Ints
from solver.runtime.machine import require_disk
from solver.runtime.os_errors import DamagedWorkError, deleted_on_failure

_WORD = 8


class ScratchDamagedError(DamagedWorkError, ResourceError):
    pass


class Scratch:
    def __init__(self, folder: Path, memory: int = 0) -> None:
        """Up to `memory` bytes may be written before any goes to disk."""
        self.folder = folder
        self._room = memory
        self._held: dict[str, Ints] = {}
        self._lock = threading.Lock()

    def __reduce__(self) -> tuple[Any, ...]:
        return Scratch, (self.folder.absolute(),)

    @property
    def is_on_disk(self) -> bool:
        return self._room <= 0

    def spill(self) -> None:
        """Moves everything to disk, for good."""
        self._room = 0
        for file in list(self._held):
            self._write(file, [self._held[file]])
            del self._held[file]

    def save_runs(self, key_sets: Iterable[Ints]) -> list[Run]:
        """Saves sets of ascending keys, none of them empty, in one file."""
        file, runs, packed, first_word = secrets.token_hex(8), [], [], 0
        for keys in key_sets:
            words, directory = packing.pack(keys)
            runs.append(Run(file, first_word, len(keys), directory.tobytes()))
            packed.append(words)
            first_word += len(words)
        self._save(file, packed)
        return runs

    def save_arrays(self, arrays: Iterable[NDArray[Any]]) -> list[Array]:
        file, saved, padded, first_word = secrets.token_hex(8), [], [], 0
        for array in arrays:
            words = np.zeros(-(-array.nbytes // _WORD), np.int64)
            words.view(array.dtype)[: array.size] = array.reshape(-1)
            extent = Extent(file, first_word, len(words), packing.checksum(words))
            saved.append(Array(extent, array.dtype.str, array.shape))
            padded.append(words)
            first_word += len(words)
        self._save(file, padded)
        return saved

    def keys(self, overlaps: Sequence[Overlap], low: int = 0, high: int = LAST_KEY) -> Ints:
        """The keys from `low` to `high` of each overlap, one overlap after another."""
        keys, count = np.empty(sum(overlap.most_keys for overlap in overlaps) + 1, np.int64), 0
        for overlap in overlaps:
            count += packing.unpack(self._read(overlap.extent), low, high, keys[count:])
        return keys[:count]

    def array(self, saved: Array) -> NDArray[Any]:
        flat = self._read(saved.extent).view(saved.dtype)
        return flat[: math.prod(saved.shape)].reshape(saved.shape)

    def delete(self, files: Iterable[str]) -> None:
        for file in set(files):
            if self._held.pop(file, None) is None:
                Path(self._path(file)).unlink(missing_ok=True)

    def _path(self, file: str) -> str:
        if not file.isalnum():  # the name came from a journal, which may not be ours
            raise ScratchDamagedError(f"The journal in {self.folder} is damaged.")
        return f"{self.folder}/{file}"

    def _save(self, file: str, pieces: list[Ints]) -> None:
        if not pieces:
            return
        with self._lock:
            self._room -= sum(piece.nbytes for piece in pieces)
            if not self.is_on_disk:
                self._held[file] = np.concatenate(pieces)
                return
        self._write(file, pieces)

    def _write(self, file: str, pieces: list[Ints]) -> None:
        self.folder.mkdir(exist_ok=True)
        require_disk(self.folder, sum(piece.nbytes for piece in pieces))
        path = Path(self._path(file))
        with deleted_on_failure(path), path.open("wb") as stream:
            for piece in pieces:
                stream.write(piece.data)

    def _read(self, extent: Extent) -> Ints:
        if (held := self._held.get(extent.file)) is not None:
            return held[extent.first_word : extent.first_word + extent.words]
        words = np.empty(extent.words, np.int64)
        try:
            with open(self._path(extent.file), "rb", buffering=0) as stream:
                stream.seek(extent.first_word * _WORD)
                is_whole = stream.readinto(words.data) == words.nbytes
        except FileNotFoundError:
            is_whole = False
        if not is_whole or (packing.checksum(words) - extent.checksum) % (1 << 64):
            raise ScratchDamagedError(
                f"The scratch file {self.folder / extent.file} is missing or damaged. "
                "Check the disk, then run the command again."
            )
        return words
