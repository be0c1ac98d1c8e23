"""Keeps a sharded solve's keys and outcomes: in memory while they are few, and then in files.

A file is written once, under a name that is never used again, and every read is checksummed. So a
unit of work that is killed or run twice can leave stray files, but cannot change a result.

A run's keys are packed into about two bytes each, in blocks that can be read alone. A block is
made of 64-bit words, and holds:

1. Its count of keys.
2. For each key, the gap from the key before, in 16 bits. The gaps are padded to a whole word.
3. Each key whose gap is given as 0, in full. Those are the first key, and any after a wider gap.
"""

import math
import secrets
import threading
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from games.kit.errors import ResourceError
from solver.rows import Ints
from solver.runtime.jit import inlined, kernel
from solver.runtime.machine import require_disk
from solver.runtime.os_errors import DamagedWorkError, deleted_on_failure

LAST_KEY = (1 << 63) - 1
_WORD_BYTES = 8
_BLOCK_KEYS = 4096
_WIDEST_GAP = 0xFFFF
_MIXER = 0x2545F4914F6CDD1D


class ScratchDamagedError(DamagedWorkError, ResourceError):
    pass


class Extent(NamedTuple):
    """A range of 64-bit words in a scratch file."""

    file: str
    first_word: int
    words: int
    checksum: int


class Array(NamedTuple):
    """A NumPy array that is saved in scratch."""

    extent: Extent
    dtype: str
    shape: tuple[int, ...]


class Overlap(NamedTuple):
    """The keys of a run from `low` to `high`, both included, and the blocks that hold them."""

    extent: Extent
    most_keys: int
    low: int
    high: int


class Run(NamedTuple):
    """Distinct keys in ascending order, packed in scratch."""

    file: str
    first_word: int
    size: int
    #: Each block has a row here, of its first key, its first word and the checksum of all earlier
    #: blocks. One more row has the last key, the count of words and the checksum of them all.
    directory: bytes

    def first_keys(self) -> Ints:
        """Returns the first key of each block."""
        return self._rows()[:-1, 0]

    def first_key(self) -> int:
        return int(self._rows()[0, 0])

    def last_key(self) -> int:
        return int(self._rows()[-1, 0])

    def whole(self) -> Overlap:
        rows = self._rows()
        return self._overlap(rows, 0, len(rows) - 1)

    def block(self, number: int) -> Overlap:
        return self._overlap(self._rows(), number, number + 1)

    def overlaps(self, lows: Sequence[int]) -> Iterator[tuple[int, Overlap]]:
        """Cuts the run where shards begin. Yields the index of each shard that it overlaps, too."""
        if len(lows) == 1:
            yield 0, self.whole()
            return
        rows = self._rows()
        firsts, last = rows[:-1, 0], rows[-1, 0]
        starts = (firsts.searchsorted(lows, "right") - 1).clip(0).tolist()
        stops = [*firsts.searchsorted(lows[1:]).tolist(), len(firsts)]
        for index, (low, start, stop) in enumerate(zip(lows, starts, stops, strict=True)):
            if start < stop and low <= last:
                high = lows[index + 1] - 1 if index + 1 < len(lows) else LAST_KEY
                yield index, self._overlap(rows, start, stop, low, high)

    def _rows(self) -> Ints:
        return np.frombuffer(self.directory, np.int64).reshape(-1, 3)

    def _overlap(
        self, rows: Ints, start: int, stop: int, low: int = 0, high: int = LAST_KEY
    ) -> Overlap:
        _, first, sum_before = rows[start].tolist()
        _, end, sum_after = rows[stop].tolist()
        extent = Extent(self.file, self.first_word + first, end - first, sum_after - sum_before)
        return Overlap(extent, min(self.size, (stop - start) * _BLOCK_KEYS), low, high)


class Scratch:
    def __init__(self, folder: Path, memory: int = 0) -> None:
        """Up to `memory` bytes may be saved before anything goes to disk."""
        self.folder = folder
        self._room = memory
        self._held: dict[str, Ints] = {}
        self._lock = threading.Lock()

    def __reduce__(self) -> tuple[Any, ...]:
        """A cluster's worker is sent only the folder, and reads and writes the files there."""
        return Scratch, (self.folder.absolute(),)

    @property
    def is_on_disk(self) -> bool:
        return self._room <= 0

    def spill(self) -> None:
        """Moves everything to disk, where all later saves go too."""
        self._room = 0
        for file in list(self._held):
            self._write(file, [self._held[file]])
            del self._held[file]

    def save_runs(self, key_sets: Iterable[Ints]) -> list[Run]:
        """Saves sets of ascending keys, none of them empty, in one file."""
        file, runs, contents, first_word = secrets.token_hex(8), [], [], 0
        for keys in key_sets:
            blocks = -(-len(keys) // _BLOCK_KEYS)
            words = np.empty(len(keys) + len(keys) // 4 + 2 * blocks + 1, np.int64)
            directory = np.empty((blocks + 1, 3), np.int64)
            used = _pack(keys, words, words.view(np.uint16), directory)
            runs.append(Run(file, first_word, len(keys), directory.tobytes()))
            contents.append(words[:used])
            first_word += used
        self._save(file, contents)
        return runs

    def save_arrays(self, arrays: Iterable[NDArray[Any]]) -> list[Array]:
        """Saves arrays in one file."""
        file, saved, contents, first_word = secrets.token_hex(8), [], [], 0
        for array in arrays:
            words = np.zeros(-(-array.nbytes // _WORD_BYTES), np.int64)
            words.view(array.dtype)[: array.size] = array.reshape(-1)
            extent = Extent(file, first_word, len(words), checksum(words))
            saved.append(Array(extent, array.dtype.str, array.shape))
            contents.append(words)
            first_word += len(words)
        self._save(file, contents)
        return saved

    def keys(self, overlaps: Sequence[Overlap]) -> Ints:
        """Reads the keys of each overlap, one overlap after another."""
        keys, count = np.empty(sum(overlap.most_keys for overlap in overlaps) + 1, np.int64), 0
        for extent, _, low, high in overlaps:
            words = self._read(extent)
            count += _unpack(words, words.view(np.uint16), low, high, keys[count:])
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

    def _save(self, file: str, contents: list[Ints]) -> None:
        if not contents:
            return
        with self._lock:
            self._room -= sum(words.nbytes for words in contents)
            if not self.is_on_disk:
                self._held[file] = np.concatenate(contents)
                return
        self._write(file, contents)

    def _write(self, file: str, contents: list[Ints]) -> None:
        self.folder.mkdir(exist_ok=True)
        require_disk(self.folder, sum(words.nbytes for words in contents))
        path = Path(self._path(file))
        with deleted_on_failure(path), path.open("wb") as stream:
            for words in contents:
                stream.write(words.data)

    def _read(self, extent: Extent) -> Ints:
        if (held := self._held.get(extent.file)) is not None:
            return held[extent.first_word : extent.first_word + extent.words]
        words = np.empty(extent.words, np.int64)
        try:
            with open(self._path(extent.file), "rb", buffering=0) as stream:
                stream.seek(extent.first_word * _WORD_BYTES)
                is_whole = stream.readinto(words.data) == words.nbytes
        except FileNotFoundError:
            is_whole = False
        if not is_whole or (checksum(words) - extent.checksum) % (1 << 64):
            raise ScratchDamagedError(
                f"The scratch file {self.folder / extent.file} is missing or damaged. "
                "Check the disk, then run the command again."
            )
        return words


@kernel
def checksum(words: Ints) -> int:
    """Sums a hash of each word, so that two running totals give the checksum of any blocks."""
    return _checksum(words)


@inlined
def _checksum(words: Ints) -> int:
    total = 0
    for i in range(len(words)):
        total += (words[i] ^ words[i] >> 29 & 0x7FFFFFFFF) * _MIXER + 1
    return total


@kernel
def _pack(keys: Ints, words: Ints, quarters: NDArray[np.uint16], directory: Ints) -> int:
    """Fills in the words and the directory, and returns the count of words used.

    `quarters` is the same memory as `words`, seen as 16-bit numbers.
    """
    end = total = 0
    for block in range(len(directory) - 1):
        some = keys[block * _BLOCK_KEYS : (block + 1) * _BLOCK_KEYS]
        directory[block, 0], directory[block, 1], directory[block, 2] = some[0], end, total
        first, gaps = end, quarters[4 * (end + 1) :]
        words[first] = len(some)
        end += 1 + (len(some) + 3) // 4
        words[end - 1] = 0
        previous = some[0]
        for i in range(len(some)):
            gap = some[i] - previous
            gaps[i] = gap = gap if gap <= _WIDEST_GAP else 0
            words[end] = previous = some[i]
            end += gap == 0
        total += _checksum(words[first:end])
    directory[-1, 0], directory[-1, 1], directory[-1, 2] = keys[-1], end, total
    return end


@kernel
def _unpack(words: Ints, quarters: NDArray[np.uint16], low: int, high: int, keys: Ints) -> int:
    """Writes the keys from `low` to `high` of some blocks into `keys`, and returns their count."""
    at = kept = key = 0
    while at < len(words):
        count, gaps = words[at], quarters[4 * (at + 1) :]
        at += 1 + (count + 3) // 4
        for i in range(count):
            in_full = words[min(at, len(words) - 1)]
            key = key + gaps[i] if gaps[i] else in_full
            at += gaps[i] == 0
            keys[kept] = key
            kept += (low <= key) & (key <= high)
    return kept
