"""How a result shows itself: as text in a terminal, and as HTML in a notebook."""

from collections.abc import Iterator, Sequence
from html import escape
from typing import NamedTuple

from solver.present.columns import cell_text, columns_text


class Sheet(NamedTuple):
    header: Sequence[object]
    rows: Sequence[Sequence[object]]
    #: The columns that align right, besides those of whole numbers.
    right: Sequence[int] = ()


class Drawing(NamedTuple):
    """Text whose spacing matters."""

    text: str


Block = str | Sheet | Drawing


class Report:
    def _blocks(self) -> Iterator[Block]:
        """A sentence that ends in a colon introduces the next block."""
        raise NotImplementedError

    def __repr__(self) -> str:
        texts = [_as_text(block) for block in self._blocks()]
        return "".join(text + ("\n" if text.endswith(":") else "\n\n") for text in texts).rstrip()

    def _repr_html_(self) -> str:
        return f"<div>{''.join(map(_as_html, self._blocks()))}</div>"


def shortened(rows: Sequence[Sequence[object]], most: int) -> Sequence[Sequence[object]]:
    """The first and the last rows, where there are too many to read."""
    if len(rows) <= most:
        return rows
    return [*rows[: most // 2], ["..."] * len(rows[0]), *rows[-most // 2 :]]


def _as_text(block: Block) -> str:
    if isinstance(block, Sheet):
        return columns_text([block.header, *block.rows], block.right)
    return block.text if isinstance(block, Drawing) else block


def _as_html(block: Block) -> str:
    if isinstance(block, str):
        return f"<p>{escape(block)}</p>"
    if isinstance(block, Drawing):
        return f"<pre>{escape(block.text)}</pre>"
    rows = [_html_row(block.header, "th"), *(_html_row(row, "td") for row in block.rows)]
    return f"<table><thead>{rows[0]}</thead><tbody>{''.join(rows[1:])}</tbody></table>"


def _html_row(cells: Sequence[object], tag: str) -> str:
    return f"<tr>{''.join(f'<{tag}>{escape(cell_text(cell))}</{tag}>' for cell in cells)}</tr>"
