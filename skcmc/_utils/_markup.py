"""Tables as Markdown, LaTeX and CSV, in which names stay text."""

import re
from collections.abc import Callable
from typing import Any, NamedTuple

from skcmc._utils._printing import plain

# An underscore inside a word has no meaning in Markdown.
_MARKDOWN_SPECIALS = re.compile(r"[\\`*\[\]<>|$~&]|(?<![^\W_])_|_(?![^\W_])")
_LATEX_ESCAPES = str.maketrans(
    {char: "\\" + char for char in "&%$#_{}"}
    # After the end of a row, "[" and "*" would be options of that line break.
    | {char: "{" + char + "}" for char in "[*`"}
    | {
        "\\": r"\textbackslash{}",
        "~": r"\textasciitilde{}",
        "^": r"\textasciicircum{}",
        "<": r"\textless{}",
        ">": r"\textgreater{}",
        "|": r"\textbar{}",
    }
)
_FORMULA = re.compile(r"\s*[-=+@]")


class Markup(NamedTuple):
    """How a language writes a name, a cell of numbers, and bold type."""

    escape: Callable[[str], str]
    numbers: Callable[[str], str]
    bold: Callable[[str], str]


MARKDOWN = Markup(
    escape=lambda text: _MARKDOWN_SPECIALS.sub(r"\\\g<0>", plain(text)),
    numbers=str,
    bold=lambda text: f"**{text}**",
)
LATEX = Markup(
    escape=lambda text: re.sub("-(?=-)", "-{}", plain(text).translate(_LATEX_ESCAPES)),
    numbers=lambda text: re.sub(r"-(?=\d)", "$-$", text).replace("±", r"$\pm$"),
    bold=lambda text: rf"\textbf{{{text}}}",
)


def markdown_table(rows: list[list[str]]) -> str:
    """Lay out a header and rows of marked-up cells."""
    header, *body = _aligned(rows)
    first, *others = ("-" * (len(cell) + 1) for cell in header)
    rule = "|".join(["", f":{first}", *(f"{dashes}:" for dashes in others), ""])
    header_line, *lines = (f"| {' | '.join(row)} |" for row in (header, *body))
    return "\n".join([header_line, rule, *lines])


def latex_table(rows: list[list[str]]) -> str:
    """Lay out a header and rows of marked-up cells."""
    header, *body = (" & ".join(row) + r" \\" for row in _aligned(rows))
    begin = rf"\begin{{tabular}}{{l{'r' * (len(rows[0]) - 1)}}}"
    rule = r"\hline"
    return "\n".join([begin, rule, header, rule, *body, rule, r"\end{tabular}"])


def csv_table(columns: dict[str, list[Any]]) -> str:
    """Write columns of text and numbers. NaN is an empty cell."""
    rows = (map(_csv_cell, row) for row in zip(*columns.values(), strict=True))
    return "".join(",".join(row) + "\n" for row in (columns, *rows))


def _csv_cell(value: Any) -> str:
    if not isinstance(value, str):
        # The csv module would quote an empty cell, which polars reads as text.
        return str(value) if value == value else ""
    text = "'" * bool(_FORMULA.match(value)) + plain(value)
    # The quotes keep a name whole in spreadsheets that also split at semicolons.
    return '"' + text.replace('"', '""') + '"'


def _aligned(rows: list[list[str]]) -> list[list[str]]:
    first, *widths = (max(map(len, column)) for column in zip(*rows, strict=True))
    return [[row[0].ljust(first), *map(str.rjust, row[1:], widths)] for row in rows]
