"""Telling a format by its content, and naming the layouts that no reader takes.

A new ambiguity gets an error that names the format's option, not a further guess.
"""

import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from skcmc._utils._messages import option, wording
from skcmc.detection._table import BoxTable
from skcmc.io._box_files import _folders
from skcmc.io._box_files._images import IN_PIXELS, PROJECT
from skcmc.io._box_files._lines import is_value, sample_lines
from skcmc.io._box_files._plain_text import are_per_class
from skcmc.io._box_files._rows import are_mostly_fractions
from skcmc.io._box_files._sheets import CsvSheet, roles_of
from skcmc.io._box_files._voc import is_image_set
from skcmc.io._numbers import is_number, parse_numbers
from skcmc.io._text import ReadError

_CSV_SUFFIXES = (".csv", ".tsv")
_BY_FIRST_CHARACTER = {"{": "coco", "[": "coco", "<": "voc"}
_NOT_READ = (
    ", a layout that is not read. Convert it to COCO JSON (one object for the truth, "
    "and one list of results), PASCAL VOC XML, YOLO labels, a CSV file with a row per "
    "box, or a text file per image with lines of a class, a score for detections, and "
    "four numbers."
)
_TABLE, _DOTA = "one table of all images' boxes", "DOTA's oriented boxes"
_OTHER_READERS = {
    _TABLE: wording(
        python=". Pass the file to read_box_table.",
        command_line=". Pass the file itself, as the format table.",
    ),
    _DOTA: wording(python=". Use read_dota. ", command_line=". ")
    + "They need "
    + option("iou_type", "obb")
    + " and oriented boxes on both sides, with the ground truth first.",
}
# The keys that mark a kind of JSON, if it has no "bbox".
_BY_KEYS = {
    "LabelMe's JSON": {"shapes"},
    "darknet's JSON": {"frame_id", "objects"},
    "Create ML's JSON": {"annotations", "coordinates"},
    "the JSON of the VGG Image Annotator": {"regions"},
    "Label Studio's JSON": {"rectanglelabels"},
}
_NUMBER, _WORD = r"-?[\d.]{1,30}(?:e[-+]?\d+)?", r"[a-z][\w-]{0,99}"
_PIXELS = r"(?=.*[ ,][1-9]\d)"
# How such a file begins.
_BY_START = {
    "JSON Lines": r"[{\[].*[}\]] *\n\s*[{\[]",
    "CVAT's XML": r"(<\?xml.*?\?>)?\s*<annotations>",
    "KITTI labels": rf"{_PIXELS}{_WORD} {_NUMBER} -?\d(\.0+)?( {_NUMBER}){{12,13}} *$",
    _DOTA: rf"imagesource:|({_NUMBER} ){{8}}{_WORD}( \d)? *$"
    rf"|{_PIXELS}(?!\d{{1,3}} )\S{{1,200}} 0?\.\d+( {_NUMBER}){{8}} *$",
    "MOTChallenge or VisDrone labels": rf"{_PIXELS}\d+, ?-?\d+(, ?{_NUMBER}){{6,8}},?$",
    _TABLE: r"(?=.*(class|label))(?=.*x_?(min|1))"
    r'(.{0,200}[,;\t])?"?(file_?name|image_?(id)?)"?[,;\t]',
}


def format_by_content(path: Path, truth: BoxTable | None, has_columns: bool) -> str:
    """Name the format of ground truth or, given the `truth`, of its detections."""
    try:
        return _by_kind(path, truth is None, has_columns) or _by_lines(path, truth)
    except ReadError:
        refuse_other_layout(str(path), path)
        raise


def refuse_other_layout(name: str, source: Any) -> None:
    """Replace an error about a cell or a field, where the whole layout is at fault."""
    layouts = []
    if _folders.is_path(source):
        text = _first_text(Path(source))
        layouts = [k for k, v in _BY_START.items() if re.match(v, text, re.I | re.M)]
        keys = set(re.findall(r'"(\w{1,30})"\s{0,9}:', text))
    else:
        first = source[0] if isinstance(source, list) and source else source
        keys = set(first) if isinstance(first, Mapping) else set()
    if keys.isdisjoint({"bbox", "categories"}):
        layouts += [layout for layout, own in _BY_KEYS.items() if own <= keys]
    if layouts:
        advice = _OTHER_READERS.get(layouts[0], _NOT_READ)
        raise ReadError(f"{name} looks like {layouts[0]}" + advice) from None


def _first_text(path: Path) -> str:
    """Return the start of the file, or of the first labels in the folder."""
    files = [path]
    if path.is_dir():
        names = sorted(_folders.visible_names(path))
        for suffix in (".xml", ".txt", (".json", ".jsonl")):
            if files := [path / n for n in names if n.lower().endswith(suffix)]:
                break
    texts = map(_folders.opening, files[: _folders.SAMPLED_FILES])
    return next((text for text in texts if re.search(r"\d", text)), "")


def _by_kind(path: Path, is_truth: bool, has_columns: bool) -> str | None:
    """Recognise all but text files with the boxes of one image or class."""
    if is_truth and is_image_set(path):
        return "voc"
    if not path.is_dir():
        is_text = path.suffix.lower() in (".txt", *_CSV_SUFFIXES)
        if not is_text and (first := _folders.opening(path)[:1]) in _BY_FIRST_CHARACTER:
            return _BY_FIRST_CHARACTER[first]
        return "table" if has_columns or _is_table(path, not is_truth) else None
    if not is_truth or not (xml_files := _folders.label_files(path, ".xml")):
        return None
    if text_files := _folders.label_files(path, ".txt"):
        raise ReadError(
            f"{path} holds both XML and text labels, such as {xml_files[0].name} and "
            f"{text_files[0].name}. Pass " + option("truth_format") + " as voc, yolo "
            "or text."
        )
    return "voc"


def _is_table(path: Path, has_scores: bool) -> bool:
    """Tell a table from the text file of one image or class."""
    is_csv = path.suffix.lower() in _CSV_SUFFIXES
    try:
        sheet = CsvSheet(path)
    except ReadError:
        return is_csv
    roles = {role.removesuffix("_id") for role in roles_of(sheet.header)}
    if not is_csv or "image" in roles:
        return "image" in roles and (is_csv or "label" in roles)
    cells = [cell for cell in sheet.first_box if cell.lower() != "difficult"]
    return len(cells) != 5 + has_scores or not all(map(is_number, cells[1:]))


def _by_lines(path: Path, truth: BoxTable | None) -> str:
    if truth is not None:
        files = _folders.detection_files(path)
    elif not (files := _folders.label_files(path, ".txt")):
        raise _folders.nothing_to_read(path, ".xml or .txt")
    lines = sample_lines(files)
    # Only the last four fields count, since a class may hold numbers too. Longer lines
    # are polygons, or boxes with keypoints after them.
    boxes = (line[1:][-4:] if len(line) < 10 else line[1:5] for line in lines)
    numbers = [field for box in boxes for field in box if is_number(field)]
    if are_mostly_fractions(parse_numbers(numbers)):
        if any(is_number(line[0]) for line in lines):
            return "yolo"
        argument = "truth_format" if truth is None else "detection_format"
        raise ReadError(
            f"{path} has fractions of the image, as YOLO does, but names where YOLO "
            "has class numbers. State the format: " + option(argument, "yolo") + " "
            "for centre and size, or else " + option(argument, "text") + " together "
            "with " + option("box_format") + "."
        )
    if truth is None and not lines:
        raise ReadError(f"{path} holds no box to tell its format by. Check the path.")
    if truth is None:
        return "dota" if any(map(_is_dota_label, lines)) else "text"
    iou_type = truth.columns.shapes.iou_type
    expects_yolo = truth.images.are_normalized or truth.origin.format == PROJECT
    if not lines and (expects_yolo or iou_type in IN_PIXELS):
        return "yolo"
    if iou_type == "obb" and (not lines or max(map(len, lines)) > 8):
        return "dota"
    return "voc" if are_per_class(files, truth) else "text"


def _is_dota_label(fields: list[str]) -> bool:
    """Tell whether a line has eight numbers and then a word, or opens the header."""
    opens_header = fields[0].lower().startswith("imagesource:")
    return opens_header or list(map(is_value, fields[:9])) == [True] * 8 + [False]
