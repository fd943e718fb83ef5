"""Shows records as a table, in a terminal or a notebook. Their values stay text in both."""

import html
import re
from collections.abc import Sequence
from typing import ClassVar, Protocol, TypeVar

# Control characters, and those that reverse the direction of text.
_UNPRINTABLE = re.compile("[\x00-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")


class Record(Protocol):
    #: The attributes that a table of such records shows.
    _SHOWN: ClassVar[tuple[str, ...]]


R = TypeVar("R", bound=Record, covariant=True)


class Table(tuple[R, ...]):
    """A tuple of records that prints as a table."""

    __slots__ = ()

    def __repr__(self) -> str:
        lines = self._lines()
        widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
        padded = ("  ".join(map(str.ljust, line, widths)).rstrip() for line in lines)
        return "\n".join(padded) or "()"

    def _repr_html_(self) -> str:
        rows = [_html_row("td" if at else "th", line) for at, line in enumerate(self._lines())]
        # Without these classes, a notebook typesets whatever stands between two dollar signs.
        return f'<table class="tex2jax_ignore mathjax_ignore">{"".join(rows)}</table>'

    def _lines(self) -> list[Sequence[str]]:
        """The header and a line for each record, or nothing if there is no record."""
        if not self:
            return []
        names = self[0]._SHOWN
        return [names, *([_cell(getattr(record, name)) for name in names] for record in self)]


def printable(text: str) -> str:
    """The text with each character that could drive a terminal spelt out."""
    return _UNPRINTABLE.sub(lambda found: ascii(found[0])[1:-1], text)


def html_paragraph(text: str) -> str:
    return f'<p class="tex2jax_ignore mathjax_ignore">{html.escape(printable(text))}</p>'


def _cell(value: object) -> str:
    if value is None:
        return ""
    return f"{value:.4f}" if isinstance(value, float) else printable(str(value))


def _html_row(tag: str, cells: Sequence[str]) -> str:
    return "<tr>" + "".join(f'<{tag} style="text-align: left">{html.escape(cell)}</{tag}>' for cell in cells) + "</tr>"
