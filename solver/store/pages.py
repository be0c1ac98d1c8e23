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

from solver.model.key_runs import KeyRuns
from solver.store import packing
from solver.store.columns import Column, Encoding
from solver.store.thrift import I32, Field, blank, i32, nested, template, zigzag

PLAIN, RLE = 0, 3  # the encodings of a dictionary, and of the marks for nulls
ZSTD = 6

_DATA_PAGE, _DICTIONARY_PAGE = 0, 2
_ZSTD_LEVEL = 1
_LONGEST_RANGE = 256

#: One column's numbers, in the order of the rows.
Numbers = NDArray[Any] | KeyRuns
#: The least and greatest number, if the column has statistics.
Bounds = tuple[int, int] | None


class Page(NamedTuple):
    stored: bytes  # with its header
    uncompressed_size: int


#: A dictionary, the data before it is compressed, and its bounds.
_Packed = tuple[Page, bytes, Bounds]
_NO_PAGE = Page(b"", 0)


def encode(column: Column, numbers: Numbers, rows: int) -> list[tuple[Page, Page, Bounds]]:
    """The dictionary, data and bounds of one column of some row groups, each of `rows` rows.

    The groups take each step together. A call for each would have threads queue for the GIL.
    """
    packed: list[_Packed]
    if isinstance(numbers, KeyRuns):
        packed = [(_NO_PAGE, *each) for each in packing.deltas_of_runs(numbers, rows)]
    elif column.encoding is Encoding.DELTA:
        groups = np.ascontiguousarray(numbers, np.int64).reshape(-1, rows)
        packed = [(_NO_PAGE, *packing.deltas(group)) for group in groups]
    else:
        packed = _by_dictionary(column, np.ascontiguousarray(numbers).reshape(-1, rows))
    dictionaries, bodies, bounds = zip(*packed, strict=True)
    pages = _pages(_data_header(rows, column.encoding), bodies)
    return list(zip(dictionaries, pages, bounds, strict=True))


def _by_dictionary(column: Column, groups: NDArray[Any]) -> list[_Packed]:
    if not column.nullable:
        return _by_range(column, groups) or [_by_search(column, group) for group in groups]
    packed: list[_Packed] = []
    for group in groups:
        present = group != column.null
        numbers = group[present]
        ((dictionary, body, _),) = _by_range(column, numbers[None]) or [_by_search(column, numbers)]
        packed.append((dictionary, packing.definition_levels(present) + body, None))
    return packed


def _by_range(column: Column, groups: NDArray[Any]) -> list[_Packed] | None:
    """Where every number from the least to the most can be listed, none has to be looked up."""
    if not groups.size or groups.dtype.kind != "i":
        return None
    least, most = int(groups.min()), int(groups.max())
    if least == column.null:
        raise ValueError(f"The engine gave a null for the required column {column.name}.")
    if (entries := most - least + 1) > _LONGEST_RANGE:
        return None
    dictionary = _range_page(column, least, entries)
    return [(dictionary, body, None) for body in packing.indices(groups, least, entries)]


def _by_search(column: Column, numbers: NDArray[Any]) -> _Packed:
    distinct, places = np.unique(numbers, return_inverse=True)
    (body,) = packing.indices(places[None], 0, len(distinct))
    return _dictionary_page(column, distinct), body, None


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
    return _pages(_header(_DICTIONARY_PAGE, details), [plain])[0]


@functools.lru_cache
def _data_header(rows: int, encoding: Encoding) -> bytes:
    return _header(_DATA_PAGE, nested(5, i32(1, rows), i32(2, encoding), i32(3, RLE), i32(4, RLE)))


def _header(kind: int, details: Field) -> bytes:
    """Its blanks are the page's size before and after compression, and its checksum."""
    return template(i32(1, kind), blank(2, I32), blank(3, I32), blank(4, I32), details)


def _pages(header: bytes, bodies: Sequence[bytes]) -> list[Page]:
    codec = pa.Codec("zstd", _ZSTD_LEVEL)  # Arrow does not promise that threads can share one
    compressed = [codec.compress(body, asbytes=True) for body in bodies]
    pages = []
    for body, stored in zip(bodies, compressed, strict=True):
        signed_crc = (zlib.crc32(stored) ^ 1 << 31) - (1 << 31)
        filled = header % (zigzag(len(body)), zigzag(len(stored)), zigzag(signed_crc))
        pages.append(Page(filled + stored, len(filled) + len(body)))
    return pages
