"""A column of a row group as Parquet's pages: one of data, after its dictionary if it has one.

Structs and the numbers of their fields are those of `parquet.thrift`, in apache/parquet-format.
"""

import functools
import zlib
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from solver.store import packing
from solver.store.columns import Column, Encoding
from solver.store.thrift import Field, i32, nested, struct

PLAIN, RLE = 0, 3  # the encodings of a dictionary, and of the marks for nulls
ZSTD = 6

_DATA_PAGE, _DICTIONARY_PAGE = 0, 2
_ZSTD_LEVEL = 1
_LONGEST_RANGE = 256

#: The least and greatest number, if the column has statistics.
Bounds = tuple[int, int] | None


class Page(NamedTuple):
    stored: bytes  # with its header
    uncompressed_size: int


class Pages(NamedTuple):
    rows: int
    dictionary: Page
    data: Page
    bounds: Bounds


_NO_PAGE = Page(b"", 0)


def encode(column: Column, arrays: Sequence[NDArray[Any]]) -> list[Pages]:
    """One column of some row groups. They take each step together, which keeps its code cached."""
    pack = _by_deltas if column.encoding is Encoding.DELTA else _by_dictionary
    packed = [pack(column, np.ascontiguousarray(array)) for array in arrays]
    compressed = _compress([body for _, body, _ in packed])
    encoded = []
    for array, (dictionary, body, bounds), stored in zip(arrays, packed, compressed, strict=True):
        data = _page(_DATA_PAGE, _data_header(len(array), column.encoding), len(body), stored)
        encoded.append(Pages(len(array), dictionary, data, bounds))
    return encoded


def _by_deltas(column: Column, numbers: NDArray[Any]) -> tuple[Page, bytes, Bounds]:
    return _NO_PAGE, *packing.deltas(numbers.astype(np.int64, copy=False))


def _by_dictionary(column: Column, numbers: NDArray[Any]) -> tuple[Page, bytes, Bounds]:
    levels = b""
    if column.nullable:
        present = numbers != column.null
        numbers, levels = numbers[present], packing.definition_levels(present)
    # Where every number from the least to the most can be listed, none has to be looked up.
    if len(numbers) and numbers.dtype.kind == "i":
        least, most = packing.bounds(numbers)
        if least == column.null:
            raise ValueError(f"The engine gave a null for the required column {column.name}.")
        if (entries := most - least + 1) <= _LONGEST_RANGE:
            body = levels + packing.indices(numbers, least, entries)
            return _range_page(column, least, entries), body, None
    distinct, places = np.unique(numbers, return_inverse=True)
    body = levels + packing.indices(places, 0, len(distinct))
    return _dictionary_page(column, distinct), body, None


@functools.lru_cache
def _data_header(rows: int, encoding: Encoding) -> Field:
    return nested(5, i32(1, rows), i32(2, encoding), i32(3, RLE), i32(4, RLE))


@functools.lru_cache(256)
def _range_page(column: Column, least: int, entries: int) -> Page:
    return _dictionary_page(column, least + np.arange(entries))


def _dictionary_page(column: Column, entries: NDArray[Any]) -> Page:
    plain = entries.astype(column.dtype).tobytes()
    if column.labels:
        labels = dict(column.labels)
        texts = [labels[code].encode() for code in entries.tolist()]
        plain = b"".join(len(text).to_bytes(4, "little") + text for text in texts)
    details = nested(7, i32(1, len(entries)), i32(2, PLAIN))
    return _page(_DICTIONARY_PAGE, details, len(plain), *_compress([plain]))


def _page(kind: int, details: Field, size: int, compressed: bytes) -> Page:
    signed_crc = (zlib.crc32(compressed) ^ 1 << 31) - (1 << 31)
    sizes = i32(2, size), i32(3, len(compressed))
    header = struct(i32(1, kind), *sizes, i32(4, signed_crc), details)
    return Page(header + compressed, len(header) + size)


def _compress(bodies: list[bytes]) -> list[bytes]:
    codec = pa.Codec("zstd", _ZSTD_LEVEL)  # Arrow does not promise that threads can share one
    return [codec.compress(body, asbytes=True) for body in bodies]
