"""Lays out a Parquet file: its row groups, and the footer that lists them. pyarrow is the reader.

Structs and the numbers of their fields are those of `parquet.thrift`, in apache/parquet-format.
"""

import functools
from collections.abc import Sequence

from solver.store import thrift
from solver.store.columns import Column, Encoding
from solver.store.pages import PLAIN, RLE, ZSTD, Bounds, Numbers, Page, encode
from solver.store.thrift import BINARY, I64, binary, blank, i32, i64, nested, struct, zigzag
from solver.version import __version__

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
