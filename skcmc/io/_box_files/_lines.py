"""Text files with one box per line: a class or an image, and then numbers."""

import re
from array import array
from collections.abc import Callable, Iterator, Sequence
from itertools import chain, islice
from pathlib import Path
from typing import NamedTuple, TypeAlias

import numpy as np

from skcmc._utils._arrays import Array
from skcmc._utils._messages import option
from skcmc.io._box_files._classes import unquote
from skcmc.io._box_files._folders import SAMPLED_FILES
from skcmc.io._box_files._rows import CORNERS
from skcmc.io._box_files._sheets import BOX_ROLES, roles_of
from skcmc.io._cells import find_separator, split_line, split_table, trimmed
from skcmc.io._coded import Coded
from skcmc.io._numbers import check_marks, is_number, parse_numbers
from skcmc.io._text import SUMMARY, ReadError, line_error, quote, read_lines

Line: TypeAlias = tuple[int, list[str]]  # its number in the file, and its fields

_COLUMNS = {"xyxy": "x y x2 y2", "xywh": "x y w h", "cxcywh": "cx cy w h"}
_COLUMNS[CORNERS] = "x1 y1 x2 y2 x3 y3 x4 y4"
_PUNCTUATION = re.compile("[,;|\"'#\x1a]")
COMMENT_MARKS = ("#", "// ", "% ")
_COMMENT = re.compile(r"sep=|#(?!N/A|[A-Z/0]{3,6}[!?])")  # not a spreadsheet's error
_LONGEST_TITLE, _SAMPLED_LINES, _SAMPLED_FOR_SEPARATOR = 10, 50, 6
_FIELDS_PER_BATCH = 2000


class BoxLines(NamedTuple):
    """Each line's head, which stands before its numbers, and the stem of its file.

    `values` holds the `counts` numbers of all lines, end to end.
    """

    heads: Coded
    stems: Coded
    values: Array
    counts: Array
    is_difficult: Array


def box_columns(layout: str) -> list[str]:
    """Name the numbers of a box."""
    return _COLUMNS[layout.removesuffix("_inclusive")].split()


def read_box_lines(
    files: list[Path],
    expected: Sequence[str],
    *,
    any_count: bool = False,
    is_name: Callable[[str], bool] = lambda _: False,
    read: Callable[[Path, Sequence[str]], Iterator[Line]] | None = None,
) -> BoxLines:
    """Read lines of the `expected` fields, or of a head and `any_count` of numbers.

    Numbers are counted from the end, so that the head may hold spaces and digits.
    A line that begins with a comment's mark is skipped, unless its head `is_name`.
    A format with another order of fields can `read` them in place of `read_fields`.
    """
    read, columns = read or read_fields, expected[1:]
    heads: list[str] = []
    counts, line_numbers, totals, difficult = array("q"), array("q"), [0], []
    batches, pending = [], list[str]()
    for path in files:
        for number, fields in read(path, columns):
            if is_marked := fields[-1].lower() == "difficult":
                fields.pop()
            start = _first_number(fields) if any_count else len(fields) - len(columns)
            name = " ".join(fields[: max(start, 1)])
            if name.startswith(COMMENT_MARKS) and not (start > 0 and is_name(name)):
                continue
            if start < 1:
                raise _bad_line(path, (number, fields), expected)
            if is_marked:
                difficult.append(len(heads))
            heads.append(name)
            counts.append(len(fields) - start)
            line_numbers.append(number)
            pending += fields[start:]
            if len(pending) > _FIELDS_PER_BATCH:
                batches.append(parse_numbers(pending))
                pending.clear()
        totals.append(len(heads))
    values = np.concatenate([*batches, parse_numbers(pending)])
    owners, ends = np.repeat(np.arange(len(files)), np.diff(totals)), np.cumsum(counts)
    if np.isnan(values).any():
        index = np.isnan(values).argmax()
        row = int(ends.searchsorted(index, side="right"))
        path, number = files[owners[row]], line_numbers[row]
        fields = dict(read(path, columns))[number]
        fields = fields[: -1 if row in difficult else None]
        raise _bad_line(path, (number, fields), expected, fields[index - ends[row]])

    def place(row: int) -> str:
        return f"{files[owners[row]]}, line {line_numbers[row]}"

    lines = BoxLines(
        Coded.of(heads, place).map(unquote),
        Coded([file.stem for file in files], owners, place),
        values,
        np.array(counts),
        np.bincount(np.array(difficult, dtype=int), minlength=len(heads)) > 0,
    )
    _refuse_totals(lines, ends)
    return lines


def sample_lines(files: list[Path]) -> list[list[str]]:
    """Return the fields of the first lines of the first files that have any."""
    per_file = (list(islice(read_fields(path), _SAMPLED_LINES)) for path in files)
    sampled = islice(filter(None, per_file), SAMPLED_FILES)
    lines = [fields for rows in sampled for _, fields in rows]
    return [f for f in lines if not " ".join(f).startswith(COMMENT_MARKS)] or lines


def is_value(field: str) -> bool:
    """Tell a number, or the NaN in place of one, from a word of a class name."""
    return is_number(field) or field.lower() in ("nan", "-nan")


def _first_number(fields: list[str]) -> int:
    for position in range(1, len(fields)):
        if fields[0].isdecimal() or is_value(fields[position]) or is_value(fields[0]):
            return position
    return 0


def _bad_line(
    path: Path, line: Line, expected: Sequence[str], word: str | None = None
) -> ReadError:
    """Describe a short line, or one with a `word` in place of a number."""
    number, fields = line
    shown = f"{' '.join(fields)!r:.100}"
    problem = f"found only {len(fields)} fields in {shown}"
    if word is not None:
        problem = f"{quote(word)} in {shown} is not a number"
    if "score" in expected and len(fields) > 4 and all(map(is_number, fields[-4:])):
        problem += ". The detections may have been saved without their scores"
    return line_error(path, number, f"expected '{' '.join(expected)}', but {problem}.")


def _refuse_totals(lines: BoxLines, ends: Array) -> None:
    """Tell a total by its sums, since receipts have a class of that name."""
    heads, files = lines.heads, lines.stems.codes
    if not any(is_total := [bool(SUMMARY.fullmatch(head)) for head in heads.values]):
        return
    boxes = lines.values[ends[:, None] - np.arange(1, 5).clip(max=lines.counts.min())]
    is_last = np.append(np.diff(files) > 0, True)
    for row in np.flatnonzero(heads.expand(is_total) & is_last).tolist():
        above = boxes[files.searchsorted(files[row]) : row]
        if len(above) and np.allclose(above.sum(axis=0), boxes[row], rtol=1e-3):
            problem = "this line sums up those above it, and is no box. Remove it."
            raise ReadError(f"{heads.place(row)}: {problem}")


def read_fields(path: Path, columns: Sequence[str] | None = None) -> Iterator[Line]:
    """Return the lines that should hold a box. A header must name any `columns`."""
    texts = read_lines(path)
    if _PUNCTUATION.search("".join(texts)):
        lines = iter(_with_decimal_points(path, texts))
    else:
        lines = ((n, f) for n, f in enumerate(map(str.split, texts), 1) if f)
    top = []
    for number, fields in islice(lines, _LONGEST_TITLE):
        top.append((number, fields))
        if _ends_like_box(fields):
            break
        if header := _header(fields):
            if columns is not None:
                _check_header(path, number, header, columns)
            return lines
    return chain(top, lines)


def _split_punctuated(path: Path, texts: list[str]) -> list[Line]:
    """Split at white space where that gives a box, since a class may hold commas."""
    texts = [text.replace("\t", " ").strip().strip(",;|\x1a ") for text in texts]
    rows = [[word.strip('"') for word in text.split()] for text in texts]
    delimited = {
        number: text
        for number, (text, words) in enumerate(zip(texts, rows, strict=True), 1)
        if max(map(text.count, ",;|")) >= 4 and not _ends_like_box(words)
    }
    for number, cells in _split_delimited(path, delimited):
        rows[number - 1] = cells
    lines = []
    for number, (text, cells) in enumerate(zip(texts, rows, strict=True), 1):
        fields = trimmed([unquote(cell.strip()) for cell in cells])
        is_comment = _COMMENT.match(text) and not _ends_like_box(fields)
        if any(fields) and (not is_comment or _header(fields)):
            lines.append((number, fields))
    return lines


def _split_delimited(path: Path, texts: dict[int, str]) -> list[Line]:
    """Split the lines, given by number, that have enough separators for a box."""
    sample = list(islice(texts.values(), _SAMPLED_FOR_SEPARATOR))
    # Commas rank above bars as separators, but between bars they are decimal marks.
    sample = [t.replace(",", ".") if t.count("|") >= 4 else t for t in sample]
    if (separator := find_separator(sample)) == " ":  # a header without any box
        separator = find_separator(sample, has_numbers=False)
    texts = {n: text for n, text in texts.items() if text.count(separator) >= 4}
    if separator == " " or not texts:
        return []
    try:
        rows = split_table(list(texts.values()), separator).tolist()
    except ValueError:  # polygons differ in length
        rows = [split_line(text, separator, path, n) for n, text in texts.items()]
    return list(zip(texts, rows, strict=True))


def _ends_like_box(fields: list[str]) -> bool:
    if len(fields) < 5:
        return False
    last = fields[-5:-1] if fields[-1].lower() == "difficult" else fields[-4:]
    return all(map(is_value, last))


def _with_decimal_points(path: Path, texts: list[str]) -> list[Line]:
    """Split the lines, and refuse a mark that may stand for thousands."""
    lines = _split_punctuated(path, texts)
    boxes = []
    for row, (number, fields) in enumerate(lines):
        may_be_prose = row < _LONGEST_TITLE or fields[0].startswith(("#", "//", "%"))
        is_prose = may_be_prose and sum(map(is_number, fields)) < 4
        if len(fields) > 4 and fields[0] != "#" and not is_prose:
            # DOTA's long lines begin with a coordinate, and others with a name.
            boxes.append((number, fields if len(fields) > 8 else fields[1:]))
    owners = [number for number, fields in boxes for _ in fields]
    check_marks(
        [cell for _, fields in boxes for cell in fields],
        lambda index: f"{path}, line {owners[index]}",
        doubts_points=any(";" in texts[number - 1] for number, _ in boxes),
    )
    return [
        (n, [f.replace(",", ".") if "," in f and is_number(f) else f for f in fields])
        for n, fields in lines
    ]


def _header(fields: list[str]) -> list[str]:
    """Return the columns that a line names, if they are enough to be a header."""
    columns = [role for role in roles_of(fields[:20]) if role in BOX_ROLES]
    return columns if len(columns) >= 4 else []


def _check_header(
    path: Path, number: int, header: list[str], columns: Sequence[str]
) -> None:
    # A centre is often headed plain x and y, and a score by a word of its own.
    named = [c.removeprefix("c") if c not in header else c for c in _header([*columns])]
    if header not in (named, [column for column in named if column != "score"]):
        raise line_error(
            path,
            number,
            f"the header names the columns {' '.join(header)}, but they would be read "
            f"as {' '.join(columns)}. Reorder them, or check the "
            "format, " + option("box_format") + " and, for the place of the "
            "score, " + option("score_column") + ".",
        )
