"""The lines of a text file, in whatever encoding a person or a spreadsheet saved it."""

import codecs
import io
import itertools
import re
from collections.abc import Iterable, Iterator
from typing import Any

from games.kit.errors import UsageError
from games.kit.limits import TEXT_LENGTH

TOO_LONG = f"A line of the file is longer than the limit, {TEXT_LENGTH:,} characters."
_LONGEST_SKIPPED = 16 << 20  # a line longer than this may never end
_BYTE_ORDER_MARKS = {
    **dict.fromkeys((codecs.BOM_UTF32_LE, codecs.BOM_UTF32_BE), "utf-32"),
    **dict.fromkeys((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE), "utf-16"),
}
_NOT_TEXT = {
    b"PK\x03\x04": "a spreadsheet or a zip archive",
    b"\xd0\xcf\x11\xe0": "a spreadsheet",
    b"\x1f\x8b": "compressed",
    b"%PDF": "a PDF",
}
# An empty row, the fence around text that was pasted from Markdown, or Excel's hint.
_NOTHING = re.compile(r"[\s,;\"\ufeff\u200b\x1a]*|```\w*|sep=.")


def lines_in(file: Any) -> Iterator[str]:
    return lines_of(text_blocks(file, file.read(4)))


def text_blocks(file: Any, start: bytes) -> Iterator[str]:
    """The text of a file, of which the first four bytes have been read."""
    decoder = io.IncrementalNewlineDecoder(
        codecs.getincrementaldecoder(_encoding(start))(errors="replace"), translate=True
    )
    while block := start + file.read(TEXT_LENGTH):
        yield decoder.decode(block)
        start = b""
    yield decoder.decode(b"", final=True)


def lines_of(blocks: Iterable[str]) -> Iterator[str]:
    """Those that are not empty. One that is too long is cut just past the limit."""
    rest, unbroken = "", 0
    for block in itertools.chain(blocks, ["\n"]):
        *lines, rest = (rest + block).split("\n")
        rest, unbroken = rest[: TEXT_LENGTH + 1], 0 if lines else unbroken + len(block)
        if unbroken > _LONGEST_SKIPPED:
            raise UsageError(f"{TOO_LONG} Put one position on each line of a text file.")
        for line in lines:
            if len(line) > TEXT_LENGTH or not _NOTHING.fullmatch(line):
                yield line[: TEXT_LENGTH + 1]


def _encoding(start: bytes) -> str:
    for signature, kind in _NOT_TEXT.items():
        if start.startswith(signature):
            raise UsageError(f"The file is {kind}, not text. Save it as CSV.")
    for mark, encoding in _BYTE_ORDER_MARKS.items():
        if start.startswith(mark):
            return encoding
    if 0 in start[:2]:
        return "utf-16-be" if start[0] == 0 else "utf-16-le"
    return "utf-8-sig"
