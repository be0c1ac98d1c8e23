"""Lays out a Parquet file: its row groups, and the footer that lists them. pyarrow is the reader.

Structs and the numbers of their fields are those of `parquet.thrift`, in apache/parquet-format.
"""

import functools
import zlib
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from solver.rows import KeyRuns
from solver.tables import packing, thrift
from solver.tables.columns import Column, Encoding
from solver.tables.thrift import (
    BINARY,
    I32,
    I64,
    Field,
    binary,
    blank,
    i32,
    i64,
    nested,
    struct,
    template,
    zigzag,
)
from solver.version import __version__

# MERGED
# A column of a row group as Parquet's pages: one of data, after its dictionary if it has one.
#
# Structs and the numbers of their fields are those of `parquet.thrift`, in apache/parquet-format.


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


_MAGIC = b"PAR1"
_TYPES = {"int32": 1, "int64": 2, "float64": 5}
_BYTE_ARRAY, _UTF8 = 6, 0


class Encoder:
    """Gives a file's bytes in order: any number of row groups, and then the footer."""

    def __init__(self, columns: Sequence[Column]) -> None:
        self._columns = columns
        self._row_groups: list[bytes] = []  # what the footer says of each
        self._rows, self._size = 0, len(_MAGIC)

    def row_groups(self, numbers: Sequence[Numbers], rows: int) -> list[bytes]:
        """The bytes of each group of `rows` rows. Each column's numbers fill whole groups."""
        encoded = [encode(*each, rows) for each in zip(self._columns, numbers, strict=True)]
        template = _row_group(tuple(self._columns), rows)
        self._rows += len(numbers[0])
        return [self._place(template, group) for group in zip(*encoded, strict=True)]

    def footer(self) -> bytes:
        root = struct(binary(4, b"schema"), i32(5, len(self._columns)))
        by_type = struct(nested(1))  # the order that statistics follow
        metadata = struct(
            i32(1, 1),  # the version, which the format asks every writer to give as 1
            thrift.struct_list(2, [root, *map(_schema_element, self._columns)]),
            i64(3, self._rows),
            thrift.struct_list(4, self._row_groups),
            binary(6, f"solvox version {__version__}".encode()),  # created_by
            thrift.struct_list(7, [by_type] * len(self._columns)),
        )
        return metadata + len(metadata).to_bytes(4, "little") + _MAGIC

    def _place(self, template: bytes, group: Sequence[tuple[Page, Page, Bounds]]) -> bytes:
        pages = [] if self._row_groups else [_MAGIC]
        blanks: list[bytes] = []
        total = 0
        for dictionary, data, bounds in group:
            pages += dictionary.stored, data.stored
            start, data_start = self._size, self._size + len(dictionary.stored)
            self._size = data_start + len(data.stored)
            total += (uncompressed := dictionary.uncompressed_size + data.uncompressed_size)
            blanks += zigzag(uncompressed), zigzag(self._size - start), zigzag(data_start)
            if bounds:
                blanks += (thrift.sized(bound.to_bytes(8, "little")) for bound in reversed(bounds))
            else:
                blanks.append(zigzag(start))
        self._row_groups.append(template % (*blanks, zigzag(total)))
        return b"".join(pages)


@functools.lru_cache
def _row_group(columns: tuple[Column, ...], rows: int) -> bytes:
    """Its blanks are those of each column, and then the size before compression."""
    chunks = thrift.struct_list(1, [_column_chunk(column, rows) for column in columns])
    return thrift.template(chunks, blank(2, I64), i64(3, rows))


def _column_chunk(column: Column, rows: int) -> bytes:
    has_dictionary = column.encoding is Encoding.DICTIONARY
    statistics = nested(12, i64(3, 0), blank(5, BINARY), blank(6, BINARY))  # nulls, most, least
    metadata = (
        i32(1, _physical_type(column)),
        thrift.i32_list(2, [*([PLAIN] if has_dictionary else []), RLE, column.encoding]),
        thrift.binary_list(3, [column.name.encode()]),
        i32(4, ZSTD),
        i64(5, rows),
        blank(6, I64),  # the size before compression
        blank(7, I64),  # and after
        blank(9, I64),  # where the data starts
        blank(11, I64) if has_dictionary else statistics,  # where the dictionary does
    )
    return struct(i64(2, 0), nested(3, *metadata))  # the first is required, but no longer used


def _schema_element(column: Column) -> bytes:
    name = binary(4, column.name.encode())
    fields = i32(1, _physical_type(column)), i32(3, column.nullable), name
    as_text = [i32(6, _UTF8), nested(10, nested(1))]  # in the older way and the newer
    return struct(*fields, *(as_text if column.labels else []))


def _physical_type(column: Column) -> int:
    return _BYTE_ARRAY if column.labels else _TYPES[column.dtype]
