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


Section = str | Sheet | Drawing


class Report:
    def _sections(self) -> Iterator[Section]:
        """A sentence that ends in a colon introduces the next section."""
        raise NotImplementedError

    def __repr__(self) -> str:
        texts = [_as_text(section) for section in self._sections()]
        return "".join(text + ("\n" if text.endswith(":") else "\n\n") for text in texts).rstrip()

    def _repr_html_(self) -> str:
        return f"<div>{''.join(map(_as_html, self._sections()))}</div>"


def without_middle(rows: Sequence[Sequence[object]], most: int) -> Sequence[Sequence[object]]:
    """The first and the last rows, where there are too many to read."""
    if len(rows) <= most:
        return rows
    return [*rows[: most // 2], ["..."] * len(rows[0]), *rows[-most // 2 :]]


def _as_text(section: Section) -> str:
    if isinstance(section, Sheet):
        return columns_text([section.header, *section.rows], section.right)
    return section.text if isinstance(section, Drawing) else section


def _as_html(section: Section) -> str:
    if isinstance(section, str):
        return f"<p>{escape(section)}</p>"
    if isinstance(section, Drawing):
        return f"<pre>{escape(section.text)}</pre>"
    rows = [_html_row(section.header, "th"), *(_html_row(row, "td") for row in section.rows)]
    return f"<table><thead>{rows[0]}</thead><tbody>{''.join(rows[1:])}</tbody></table>"


def _html_row(cells: Sequence[object], tag: str) -> str:
    return f"<tr>{''.join(f'<{tag}>{escape(cell_text(cell))}</{tag}>' for cell in cells)}</tr>"
