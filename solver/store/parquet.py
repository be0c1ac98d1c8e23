"""Lays out a Parquet file: its row groups, and the footer that lists them. pyarrow is the reader.

Structs and the numbers of their fields are those of `parquet.thrift`, in apache/parquet-format.
"""

import functools
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from solver.store.columns import Column, Encoding
from solver.store.pages import PLAIN, RLE, ZSTD, Bounds, Pages, encode
from solver.store.thrift import (
    Field,
    binary,
    binary_list,
    i32,
    i32_list,
    i64,
    nested,
    struct,
    struct_list,
)

_MAGIC = b"PAR1"
_TYPES = {"int32": 1, "int64": 2, "float64": 5}
_BYTE_ARRAY, _UTF8 = 6, 0


class _Chunk(NamedTuple):
    """What the footer says of one column of one row group."""

    rows: int
    start: int
    data_start: int  # after any dictionary
    end: int
    uncompressed_size: int
    bounds: Bounds


class Encoder:
    """Gives a file's bytes in order: any number of row groups, and then the footer."""

    def __init__(self, columns: Sequence[Column]) -> None:
        self._columns = columns
        self._row_groups: list[list[_Chunk]] = []
        self._size = len(_MAGIC)

    def row_groups(self, groups: Sequence[Sequence[NDArray[Any]]]) -> list[bytes]:
        """The bytes of some groups. Each has an array for each column, and at least one row."""
        by_column = zip(self._columns, zip(*groups, strict=True), strict=True)
        encoded = [encode(column, arrays) for column, arrays in by_column]
        return [self._place(group) for group in zip(*encoded, strict=True)]

    def footer(self) -> bytes:
        root = struct(binary(4, b"schema"), i32(5, len(self._columns)))
        by_type = struct(nested(1))  # the order that statistics follow
        metadata = struct(
            i32(1, 2),  # version
            struct_list(2, [root, *map(_schema_element, self._columns)]),
            i64(3, sum(chunks[0].rows for chunks in self._row_groups)),
            struct_list(4, [_row_group(self._columns, chunks) for chunks in self._row_groups]),
            binary(6, b"solvox"),  # created_by
            struct_list(7, [by_type] * len(self._columns)),
        )
        return metadata + len(metadata).to_bytes(4, "little") + _MAGIC

    def _place(self, group: Sequence[Pages]) -> bytes:
        pages, chunks = [] if self._row_groups else [_MAGIC], []
        for rows, dictionary, data, bounds in group:
            pages += dictionary.stored, data.stored
            start, data_start = self._size, self._size + len(dictionary.stored)
            self._size = data_start + len(data.stored)
            uncompressed = dictionary.uncompressed_size + data.uncompressed_size
            chunks.append(_Chunk(rows, start, data_start, self._size, uncompressed, bounds))
        self._row_groups.append(chunks)
        return b"".join(pages)


def _row_group(columns: Sequence[Column], chunks: Sequence[_Chunk]) -> bytes:
    return struct(
        struct_list(1, list(map(_column_chunk, columns, chunks))),
        i64(2, sum(chunk.uncompressed_size for chunk in chunks)),
        i64(3, chunks[0].rows),
    )


def _column_chunk(column: Column, chunk: _Chunk) -> bytes:
    fields = [
        *_constant_metadata(column),
        i64(5, chunk.rows),
        i64(6, chunk.uncompressed_size),
        i64(7, chunk.end - chunk.start),
        i64(9, chunk.data_start),
    ]
    if column.encoding is Encoding.DICTIONARY:
        fields.append(i64(11, chunk.start))
    if chunk.bounds:
        least, most = (np.array(bound, column.dtype).tobytes() for bound in chunk.bounds)
        fields.append(nested(12, i64(3, 0), binary(5, most), binary(6, least)))  # and no nulls
    return struct(i64(2, 0), nested(3, *fields))  # the first is required, but no longer used


@functools.cache
def _constant_metadata(column: Column) -> list[Field]:
    of_dictionary = [PLAIN] if column.encoding is Encoding.DICTIONARY else []
    return [
        i32(1, _physical_type(column)),
        i32_list(2, [*of_dictionary, RLE, column.encoding]),
        binary_list(3, [column.name.encode()]),
        i32(4, ZSTD),
    ]


def _schema_element(column: Column) -> bytes:
    name = binary(4, column.name.encode())
    fields = i32(1, _physical_type(column)), i32(3, column.nullable), name
    as_text = [i32(6, _UTF8), nested(10, nested(1))]  # in the older way and the newer
    return struct(*fields, *(as_text if column.labels else []))


def _physical_type(column: Column) -> int:
    return _BYTE_ARRAY if column.labels else _TYPES[column.dtype]
