"""Aligned tables for terminals and notebooks."""

import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

_BIDI_CONTROLS = ("LRE", "RLE", "LRO", "RLO", "PDF", "LRI", "RLI", "FSI", "PDI")


@dataclass(frozen=True)
class Table:
    """A title, lines of notes, and rows whose first cell is their name."""

    title: str
    notes: Sequence[str]
    rows: Sequence[Sequence[object]]
    header: Sequence[str] = ()

    def text(self) -> str:
        """Lay the table out in a fixed-width font."""
        rows = [list(map(cell_text, row)) for row in (self.header, *self.rows) if row]
        widths = [max(map(_width, column)) for column in zip(*rows, strict=True)]
        lines = [plain(line) for line in (self.title, *self.notes) if line]
        for row in rows:
            pads = [" " * (w - _width(c)) for c, w in zip(row, widths, strict=True)]
            cells = [pad + cell for pad, cell in zip(pads, row, strict=True)][1:]
            lines.append("  " + "  ".join([row[0] + pads[0], *cells]))
        return "\n".join(lines)

    def html(self) -> str:
        """Lay the table out in HTML."""
        caption = [f"<b>{_escape(self.title)}</b>", *map(_escape, self.notes)]
        rows = [_html_row(row, "td") for row in self.rows]
        if self.header:
            rows.insert(0, _html_row(self.header, "th"))
        # The classes keep notebooks from typesetting text between dollar signs.
        return (
            '<div class="tex2jax_ignore mathjax_ignore">'
            f"<p>{'<br>'.join(caption)}</p><table>{''.join(rows)}</table></div>"
        )


class Printable:
    """Prints as its tables, in a terminal and in a notebook."""

    def _tables(self) -> list[Table]:
        raise NotImplementedError

    def __repr__(self) -> str:
        return "\n\n".join(table.text() for table in self._tables())

    def _repr_html_(self) -> str:
        return "".join(table.html() for table in self._tables())


def describe(result: Printable) -> str:
    """State in one line what was counted, and under which options."""
    table = result._tables()[0]
    return "; ".join([table.title, *table.notes])


def merged_notes(notes: dict[str, list[str]]) -> list[str]:
    """Say once what holds for all models, and name the models for the rest."""
    owners: dict[str, list[str]] = {}
    for model, own in notes.items():
        for note in dict.fromkeys(own):
            owners.setdefault(note, []).append(model)
    return [
        note if len(models) == len(notes) else f"{', '.join(models)}: {note}"
        for note, models in owners.items()
    ]


def plain(text: str) -> str:
    """Escape line breaks, terminal control codes and bidirectional overrides."""
    if text.isprintable():
        return text
    return "".join(ascii(char)[1:-1] if _is_control(char) else char for char in text)


def shortened(text: str, length: int = 40) -> str:
    """Cut the middle out of a name that is too long for a plot."""
    half = length // 2
    return text if len(text) <= length else f"{text[: half - 1]}…{text[-half:]}"


def _is_control(char: str) -> bool:
    # Other invisible characters stay: Persian and emoji need their joiners.
    is_bidi_control = unicodedata.bidirectional(char) in _BIDI_CONTROLS
    return is_bidi_control or unicodedata.category(char) in ("Cc", "Cs", "Zl", "Zp")


def describe_options(**options: object) -> str:
    """Write options as the caller would type them."""
    return ", ".join(f"{name}={value!r}" for name, value in options.items())


def describe_counts(counts: dict[str, Any]) -> str:
    """Write "1 image, 2 boxes"."""
    return ", ".join(
        f"{n} {noun}" + ("" if n == 1 else "es" if noun[-1] in "sx" else "s")
        for noun, n in counts.items()
    )


def cell_text(value: object) -> str:
    return f"{value:.4f}" if isinstance(value, float) else plain(str(value))


def _width(text: str) -> int:
    if text.isascii():
        return len(text)
    wide = sum(unicodedata.east_asian_width(char) in "WF" for char in text)
    return len(text) + wide - sum(unicodedata.combining(char) > 0 for char in text)


def _escape(value: object) -> str:
    import html

    return html.escape(cell_text(value))


def _html_row(row: Sequence[object], tag: str) -> str:
    cells = "".join(
        f'<{tag} style="text-align:right">{_escape(cell)}</{tag}>' for cell in row[1:]
    )
    return f'<tr><th style="text-align:left">{_escape(row[0])}</th>{cells}</tr>'
