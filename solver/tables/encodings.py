"""The two encodings inside a Parquet file: of a page's numbers, and of its headers and footer.

Parquet lets numbers have any width in bits. We use whole bytes, or widths that divide a byte,
because zstd finds repeats only where they fall on the same bits of a byte. The wider pages end up
smaller.

Headers are in Thrift's compact protocol. A struct is a run of fields, and each kind of field has a
function here that makes it from its number and its value.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from solver.keys import Keys
from solver.rows import KeyRuns

Bytes = NDArray[np.uint8]
#: A page of keys, and the least and greatest of them as Parquet's statistics hold them.
KeyPage = tuple[bytes, tuple[bytes, bytes]]

_MINIBLOCK = 32  # deltas that share a width
_BLOCK_MULTIPLE = 128
_RUN_MULTIPLE = 8
#: NumPy packs shorter pages, so that a small game need not wait for a compiler.
_WORTH_COMPILING = 1 << 16

#: A field's number, the code of its type, and its encoded value.
Field = tuple[int, int, bytes]

I32, I64, BINARY, _LIST, _STRUCT = 5, 6, 8, 9, 12
_LONG_LIST = 15
_BLANK = b"<blank>"


def plain(keys: Keys) -> KeyPage:
    """Encodes wide keys as PLAIN, which is just their bytes."""
    return keys.tobytes(), (keys[[keys.argmin()]].tobytes(), keys[[keys.argmax()]].tobytes())


def deltas(numbers: NDArray[np.int64]) -> KeyPage:
    """Encodes numbers that are not negative as DELTA_BINARY_PACKED.

    There is one block, whose "least delta" is always 1, so consecutive numbers take no bits.
    Deltas wrap around, so a descent takes 64.
    """
    count, first, last = len(numbers), numbers.item(0), numbers.item(-1)
    widths, packed = np.zeros(_miniblocks(count), np.uint8), np.empty(_room(count), np.uint8)
    if count < _WORTH_COMPILING:
        size = _pack_deltas(numbers, widths, packed)
    else:
        from solver.tables.encoding_kernels import pack_deltas

        size = pack_deltas(numbers, widths, packed)
    may_descend = 64 in widths.tobytes()
    least, most = (int(numbers.min()), int(numbers.max())) if may_descend else (first, last)
    return _delta_page(count, first, widths, packed[:size]), _bounds(least, most)


def deltas_of_runs(runs: KeyRuns, rows: int) -> list[KeyPage]:
    """Returns what `deltas` would for each page of `rows` keys, without listing the keys."""
    from solver.tables.encoding_kernels import pack_runs

    firsts = np.arange(0, len(runs), rows)
    widths = np.zeros((len(firsts), _miniblocks(rows)), np.uint8)
    packed = np.empty(
        min(len(firsts) * _room(rows), len(runs.starts) * _room(_MINIBLOCK)), np.uint8
    )
    cuts = np.zeros(len(firsts) + 1, np.int64)
    pack_runs(runs.starts, runs.offsets, rows, widths, packed, cuts)
    ends = zip(runs.take(firsts).tolist(), runs.take(firsts + rows - 1).tolist(), strict=True)
    return [
        (_delta_page(rows, first, widths[n], packed[cuts[n] : cuts[n + 1]]), _bounds(first, last))
        for n, (first, last) in enumerate(ends)
    ]


def indices(pages: NDArray[Any], least: int, entries: int) -> list[bytes]:
    """Encodes each row of `pages` as RLE_DICTIONARY, in a dictionary that begins at `least`."""
    width = 1
    while entries > 1 << width:
        width *= 2
    if spare := -pages.shape[1] % _RUN_MULTIPLE:
        pages = np.hstack([pages, np.full((len(pages), spare), least, pages.dtype)])
    if width >= 8:
        packed = (pages - least).astype(f"u{width // 8}")
    else:
        packed = np.empty((len(pages), pages.shape[1] * width // 8), np.uint8)
        low_bytes = pages.astype(np.int8, copy=False)  # enough to tell the entries apart
        if pages.size < _WORTH_COMPILING:
            _pack_indices(low_bytes.ravel(), least, width, packed.ravel())
        else:
            from solver.tables.encoding_kernels import pack_indices

            pack_indices(low_bytes.ravel(), least, width, packed.ravel())
    header = width.to_bytes() + _run_header(pages.shape[1])
    return [header + page.data for page in packed]


def definition_levels(present: NDArray[np.bool_]) -> bytes:
    """Encodes a bit for each row of a nullable column, which is clear for a null."""
    run = _run_header(len(present)) + np.packbits(present, bitorder="little").tobytes()
    return len(run).to_bytes(4, "little") + run


def _delta_page(count: int, first: int, widths: Bytes, packed: Bytes) -> bytes:
    header = varint(len(widths) * _MINIBLOCK) + varint(len(widths)) + varint(count) + zigzag(first)
    return b"".join([header, zigzag(1), widths.data, packed.data]) if count > 1 else header


def _bounds(least: int, most: int) -> tuple[bytes, bytes]:
    return least.to_bytes(8, "little"), most.to_bytes(8, "little")


def _miniblocks(count: int) -> int:
    return (count + -count % _BLOCK_MULTIPLE) // _MINIBLOCK


def _room(count: int) -> int:
    """Returns the most bytes that the deltas of so many numbers can take."""
    return 8 * (count + -count % _MINIBLOCK)


def _run_header(count: int) -> bytes:
    return varint((count + _RUN_MULTIPLE - 1) // _RUN_MULTIPLE << 1 | 1)


def _pack_deltas(numbers: NDArray[np.int64], widths: Bytes, packed: Bytes) -> int:
    """Fills in each miniblock's width and its deltas. Returns the bytes that the deltas take."""
    gaps = np.zeros((len(widths), _MINIBLOCK), np.uint64)
    gaps.flat[: len(numbers) - 1] = np.diff(numbers) - 1
    needed = gaps.max(axis=1, keepdims=True) >> np.arange(0, 64, 8, dtype=np.uint64) != 0
    widths[:] = 8 * needed.sum(axis=1)
    kept = gaps.view(np.uint8)[np.tile(needed, _MINIBLOCK)]
    packed[: len(kept)] = kept
    return len(kept)


def _pack_indices(numbers: NDArray[np.int8], least: int, width: int, packed: Bytes) -> None:
    """Packs each number less `least`, lowest first, at a width of 1, 2 or 4 bits."""
    packed[:] = (numbers - np.int64(least)).reshape(-1, 8 // width) @ (1 << np.arange(0, 8, width))


def varint(number: int) -> bytes:
    """Encodes seven bits to a byte, lowest first. A byte's top bit says that more follow."""
    digits = []
    while number > 127:
        digits.append(number & 127 | 128)
        number >>= 7
    digits.append(number)
    return bytes(digits)


def zigzag(number: int) -> bytes:
    """Encodes a signed number as a varint, with its sign in the lowest bit."""
    return varint(number << 1 ^ number >> 63)


def struct(*fields: Field) -> bytes:
    """Encodes a struct. The fields' numbers must ascend, in steps of at most 15."""
    encoded, previous = bytearray(), 0
    for number, kind, value in fields:
        encoded.append(number - previous << 4 | kind)
        encoded += value
        previous = number
    encoded.append(0)
    return bytes(encoded)


def template(*fields: Field) -> bytes:
    """Encodes a struct with blanks. Filling them with `%` is quicker than encoding it again."""
    return struct(*fields).replace(b"%", b"%%").replace(_BLANK, b"%b")


def blank(number: int, kind: int) -> Field:
    return number, kind, _BLANK


def i32(number: int, value: int) -> Field:
    return number, I32, zigzag(value)


def i64(number: int, value: int) -> Field:
    return number, I64, zigzag(value)


def binary(number: int, value: bytes) -> Field:
    return number, BINARY, sized(value)


def nested(number: int, *fields: Field) -> Field:
    return number, _STRUCT, struct(*fields)


def i32_list(number: int, values: Sequence[int]) -> Field:
    return _list(number, I32, [zigzag(value) for value in values])


def binary_list(number: int, values: Sequence[bytes]) -> Field:
    return _list(number, BINARY, [sized(value) for value in values])


def struct_list(number: int, structs: Sequence[bytes]) -> Field:
    return _list(number, _STRUCT, structs)


def sized(value: bytes) -> bytes:
    return varint(len(value)) + value


def _list(number: int, kind: int, items: Sequence[bytes]) -> Field:
    header = bytes([min(len(items), _LONG_LIST) << 4 | kind])
    if len(items) >= _LONG_LIST:
        header += varint(len(items))
    return number, _LIST, header + b"".join(items)
