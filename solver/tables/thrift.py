"""Writes Thrift's compact protocol, in which Parquet keeps its headers and its footer.

A struct is a run of fields, each made by one of the functions here from its number and its value.
"""

from collections.abc import Sequence

#: A field's number, the code of its type, and its encoded value.
Field = tuple[int, int, bytes]

I32, I64, BINARY, _LIST, _STRUCT = 5, 6, 8, 9, 12
_LONG_LIST = 15
_BLANK = b"<blank>"


def varint(number: int) -> bytes:
    """Seven bits to a byte, lowest first. The top bit says that more follow."""
    digits = []
    while number > 127:
        digits.append(number & 127 | 128)
        number >>= 7
    digits.append(number)
    return bytes(digits)


def zigzag(number: int) -> bytes:
    """A signed varint."""
    return varint(number << 1 ^ number >> 63)


def struct(*fields: Field) -> bytes:
    """The fields' numbers must ascend, in steps of at most 15."""
    encoded, previous = bytearray(), 0
    for number, kind, value in fields:
        encoded.append(number - previous << 4 | kind)
        encoded += value
        previous = number
    encoded.append(0)
    return bytes(encoded)


def template(*fields: Field) -> bytes:
    """A struct with blanks, which `%` fills with encoded values far sooner than it is made."""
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
