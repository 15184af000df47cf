"""Decoding COCO's JSON into columns, with a fast path for the usual records."""

import json
import mmap
import os
import re
from collections.abc import Iterator, Mapping, Sized
from contextlib import suppress
from functools import cache
from operator import attrgetter
from pathlib import Path
from typing import Any, BinaryIO, TypedDict

import msgspec
import numpy as np
from msgspec import Struct

from skcmc._utils._arrays import Array
from skcmc._utils._messages import option
from skcmc.io._box_files._folders import is_path, source_name
from skcmc.io._coded import Coded
from skcmc.io._numbers import as_doubles
from skcmc.io._text import ReadError, decode, read_bytes

Id = int | str
Reference = Id | float  # data frames write 1 as 1.0, which finds the same id
_PlainBox = tuple[float, float, float, float]

_BLOCK_BYTES, _RUN = 1 << 17, 2000
_ID_FIELDS = ("image_id", "category_id")
_UP_TO_LAST_GAP = rb"(?s)(.*\})\s{0,99},(?=\s{0,99}\{)"
_UP_TO_LIST_END = rb"(?s)(.*?\})\s{0,99}\]"
_OTHER_SHAPES = {"segm": "masks", "keypoints": "keypoints"}


class Image(Struct, gc=False):
    id: Id
    file_name: str | None = None
    coco_url: Any = None  # the only name of an image in LVIS v1
    width: Any = None
    height: Any = None
    neg_category_ids: list[Reference] | None = None
    not_exhaustive_category_ids: list[Reference] | None = None


class Category(Struct, gc=False):
    id: Id
    name: str | int | None = None
    frequency: Any = None


class Content(Struct):
    """A file's lists. Each field of its records is a column: a list or an array."""

    name: str
    images: list[Image]
    categories: list[Category]
    image_ids: Coded
    category_ids: Coded
    columns: dict[str, Any]


class _Box(Struct, array_like=True, forbid_unknown_fields=True, gc=False):
    """Many of these take less memory than tuples, and no time to collect."""

    x: float
    y: float
    width: float
    height: float


class _Annotation(Struct, gc=False):
    image_id: Reference
    category_id: Reference
    area: float | None = None
    iscrowd: bool | float | None = 0.0
    ignore: Any = None
    id: Any = None


class _Result(Struct, gc=False, kw_only=True):
    image_id: Reference
    file_name: str | None = None
    category_id: Reference | None = None
    category_name: str | None = None
    score: float


class _Rle(TypedDict):
    size: tuple[float, float]
    counts: Any


# The field that holds the shapes of each `iou_type`, its type, and its description.
_SHAPE_FIELDS: dict[str, tuple[str, Any, str]] = {
    "bbox": ("bbox", _Box, "four numbers"),
    "segm": ("segmentation", _Rle | list[list[float]], "polygons or RLE"),
    "keypoints": ("keypoints", list[float], "numbers in one flat list"),
    "obb": ("poly", tuple[(float,) * 8], "four corners"),  # type: ignore[misc]
}
_FIELDS = {field for field, *_ in _SHAPE_FIELDS.values()}
_EXPECTED = {
    "truth": "COCO ground truth is an object with 'images', 'annotations' and "
    "'categories', and goes first; each annotation has ",
    "detections": "COCO detections are a list of results, or a data set of them, and "
    "go second; each has a 'score', ",
}


# The usual records. All their numbers are floats, so that `as_doubles` can take them.
class _PlainAnnotation(Struct, gc=False):
    image_id: float
    category_id: float
    bbox: _PlainBox
    area: float
    iscrowd: float = 0.0
    ignore: float = 0.0
    id: float = np.nan


class _PlainResult(Struct, gc=False):
    image_id: float
    category_id: float
    bbox: _PlainBox
    score: float


class _PlainRle(Struct, gc=False):
    size: tuple[float, float]
    counts: str


class _PlainMask(_PlainResult):
    segmentation: _PlainRle


class _BareMask(_PlainMask, kw_only=True):
    bbox: None = None  # type: ignore[assignment]


_NO_BOX, _NO_MASK = (0.0, 0.0, 0.0, 0.0), _PlainRle((0.0, 0.0), "")
_BLANKS: dict[tuple[str, str], list[Struct]] = {
    ("truth", "bbox"): [_PlainAnnotation(0.0, 0.0, _NO_BOX, 0.0)],
    ("detections", "bbox"): [_PlainResult(0.0, 0.0, _NO_BOX, 0.0)],
    ("detections", "segm"): [
        _PlainMask(0.0, 0.0, _NO_BOX, 0.0, _NO_MASK),
        _BareMask(0.0, 0.0, score=0.0, segmentation=_NO_MASK),
    ],
}


def load(side: str, source: Any, iou_type: str) -> Content:
    """Read "truth" or "detections" from a file or loaded JSON."""
    name, kind = source_name(side, source), _file_type(side, iou_type)
    blanks = _BLANKS.get((side, iou_type), []) if _is_file(source) else []
    for blank in blanks:
        # The general way judges any other file, good or bad.
        with suppress(ValueError, msgspec.DecodeError, RecursionError):
            return _content(name, *_decode_plain(source, kind, blank))
    try:
        loaded = (_decode if is_path(source) else _convert)(source, kind)
    except msgspec.ValidationError as error:
        problem, _, where = str(error).partition(" - at `$")
        place = f"{name}, field {where.strip('.`')}" if where else name
        field, _, description = _SHAPE_FIELDS[iou_type]
        message = f"{place}: {problem}. {_EXPECTED[side]}an 'image_id', a "
        message += f"'category_id' and a {field!r} of {description}."
        if f"missing required field `{field}`" in problem:
            message += " For other shapes, pass " + option("iou_type")
            message += " as 'bbox', 'segm', 'keypoints' or, for a 'poly', 'obb'."
        raise ReadError(message) from None
    except RecursionError:
        raise ReadError(f"{name} is nested too deeply to be COCO JSON.") from None
    records = getattr(loaded, "annotations", loaded)
    return _content(name, loaded, _as_columns(records, side, iou_type))


def held_fields(source: Any, is_truth: bool) -> list[str]:
    """Name each `iou_type` whose field the first annotations or results fill."""
    keys: set[str] = set()
    if _is_file(source) and os.path.getsize(source):
        with open(source, "rb") as file, _mapped(file) as content:
            at = content.find(b'"category_id"' if is_truth else b'"score"')
            around = content[max(at - _BLOCK_BYTES, 0) : at + _BLOCK_BYTES]
        filled = rb'"(bbox|segmentation|keypoints|poly)"\s*:\s*(?:\{|\[\s*[-\d[])'
        keys = {key.decode() for key in re.findall(filled, around)}
    elif not is_path(source):
        records = source.get("annotations") if isinstance(source, Mapping) else source
        for record in records[:100] if isinstance(records, list) else ():
            fields = record.items() if isinstance(record, Mapping) else ()
            keys.update(
                k for k, v in fields if k in _FIELDS and isinstance(v, Sized) and len(v)
            )
    return [kind for kind, (key, *_) in _SHAPE_FIELDS.items() if key in keys]


def other_shapes(source: Any) -> tuple[str, ...]:
    """Name what the first of some valid results hold beside their boxes."""
    held = held_fields(source, is_truth=False)
    return tuple(name for kind, name in _OTHER_SHAPES.items() if kind in held)


def _is_file(source: Any) -> bool:
    return is_path(source) and os.path.isfile(source)


def _mapped(file: BinaryIO) -> mmap.mmap:
    return mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)


@cache
def _record_type(side: str, iou_type: str) -> Any:
    fields: list[Any] = [_SHAPE_FIELDS[iou_type][:2]]
    if iou_type == "keypoints" or (side, iou_type) == ("detections", "segm"):
        fields.append(("bbox", list[float] | None, None))
    if (side, iou_type) == ("truth", "keypoints"):
        fields.append(("num_keypoints", float | None, None))
    base = _Annotation if side == "truth" else _Result
    return msgspec.defstruct("Record", fields, bases=(base,), kw_only=True)


@cache
def _file_type(side: str, iou_type: str) -> Any:
    records: Any = list[_record_type(side, iou_type)]  # type: ignore[misc]
    fields: list[Any] = [
        ("images", list[Image], msgspec.NODEFAULT if side == "truth" else []),
        ("annotations", records),
        ("categories", list[Category], []),
    ]
    data_set = msgspec.defstruct("DataSet", fields, kw_only=True)
    return data_set if side == "truth" else records | data_set


def _as_columns(records: list[Any], side: str, iou_type: str) -> dict[str, Any]:
    """Move records to columns, in runs that fit the cache. Names go by the first."""
    has_boxes = iou_type == "bbox"
    others: dict[str, Any] = {
        field: []
        for field in _record_type(side, iou_type).__struct_fields__
        if field not in (*_ID_FIELDS, *["bbox"] * has_boxes)
        and (not field.endswith("_name") or (records and getattr(records[0], field)))
    }
    images, classes, boxes = [], [], np.empty((4, len(records) * has_boxes))
    for start in range(0, len(records), _RUN):
        run = records[rows := slice(start, start + _RUN)]
        records[rows] = [None] * len(run)  # so that they are freed with the run
        images += [record.image_id for record in run]
        classes += [record.category_id for record in run]
        if has_boxes:
            boxes[:, rows] = as_doubles([record.bbox for record in run], _Box(*_NO_BOX))
        for field, column in others.items():
            column += map(attrgetter(field), run)
    return {"image_id": images, "category_id": classes, "bbox": boxes.T} | others


def _content(name: str, loaded: Any, columns: dict[str, Any]) -> Content:
    start = f"{name}, field " + ("" if isinstance(loaded, list) else "annotations")
    code = Coded.of if isinstance(columns["image_id"], list) else Coded.of_integers
    images, classes = (
        code(columns.pop(field), lambda row: f"{start}[{row}]") for field in _ID_FIELDS
    )
    lists = getattr(loaded, "images", []), getattr(loaded, "categories", [])
    return Content(name, *lists, images, classes, columns)


def _decode(source: Any, kind: Any) -> Any:
    content = read_bytes(path := Path(source))
    try:
        return msgspec.json.decode(content, type=kind, strict=False)
    except msgspec.ValidationError as error:
        has_upper_case_key = re.search(rb'[A-Z][a-z_]{0,20}"\s{0,9}:', content)
        # Only `convert` names the field of a box that has too many numbers.
        if not has_upper_case_key and "at most" not in str(error):
            raise
    except (msgspec.DecodeError, UnicodeError):
        pass
    # Python's parser also takes the NaN that Python writes, and names lines.
    text = decode(content, path).rstrip("\x1a")
    try:
        loaded = json.loads(text, object_pairs_hook=_with_lower_case_keys)
    except json.JSONDecodeError as error:
        raise ReadError(
            f"{path}, line {error.lineno}, column {error.colno}: not valid JSON "
            f"({error.msg}). The file may be empty, cut short or of another kind."
        ) from None
    except ValueError:
        raise ReadError(f"{path} holds a number with thousands of digits.") from None
    return _convert(loaded, kind)


def _with_lower_case_keys(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    return {key.lower(): value for key, value in pairs}


def _convert(loaded: Any, kind: Any) -> Any:
    try:
        with suppress(msgspec.ValidationError):
            return msgspec.convert(loaded, kind, strict=False)
        return msgspec.convert(_without_arrays(loaded), kind, strict=False)
    except (UnicodeError, OverflowError, SystemError) as error:
        # msgspec 0.18 wraps the overflow of a huge integer in a SystemError.
        raise msgspec.ValidationError(str(error.__cause__ or error)) from None


def _without_arrays(value: Any) -> Any:
    """Replace the arrays, tensors and NumPy scalars in loaded JSON."""
    if isinstance(value, dict):
        return {key: _without_arrays(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_without_arrays(item) for item in value]
    return value.tolist() if hasattr(value, "tolist") else value


def _decode_plain(path: Any, kind: Any, blank: Struct) -> tuple[Any, dict[str, Any]]:
    """Return the file without its records, and their columns, if they are like `blank`.

    Raises `ValueError` or `DecodeError` if not. The strings of masks become "counts".
    """
    with open(path, "rb") as file:
        with _mapped(file) as content:
            opening = re.match(rb"\s*\[", content)
            opening = opening or re.search(rb'"annotations"\s*:\s*\[', content)
            head = file.read(opening.end() if opening else 0)
            first_records = content[len(head) : len(head) + _BLOCK_BYTES]
        if b'"category_name"' in first_records or b'"file_name"' in first_records:
            raise ValueError("The records may go by names.")
        if not head.lstrip().startswith(b"["):  # then the key must be at the top level
            msgspec.json.decode(head + b"]}", type=msgspec.Raw)
        numbers, strings = _read_numbers(file, blank)
        tail = file.read()
    if b'"annotations"' in tail:
        raise ValueError("The key may be repeated, and then its last value counts.")
    rest = msgspec.json.decode(head + b"]" + tail, type=kind, strict=False)
    is_exact = max(-numbers[:2].min(), numbers[:2].max()) < 2**53
    if not is_exact or ((ids := numbers[:2].astype(np.int64)) != numbers[:2]).any():
        raise ValueError("An id is no whole number that a float holds exactly.")
    columns: dict[str, Any] = {"counts": strings}
    for field, value in msgspec.structs.asdict(blank).items():
        if n := len(as_doubles([], value)):
            own, numbers = numbers[:n], numbers[n:]
            columns[field] = own[0] if n == 1 else own.T
    return rest, columns | dict(zip(_ID_FIELDS, ids, strict=True))


def _read_numbers(file: BinaryIO, blank: Struct) -> tuple[Array, list[str]]:
    """Return a row for each number of a record, and the strings of any masks."""
    numbers, strings, stop = np.empty((len(as_doubles([], blank)), 0)), [], 0
    opening, n_bytes = file.tell(), os.fstat(file.fileno()).st_size - file.tell()
    for records in _batches(file, type(blank)):
        for record in records if isinstance(blank, _PlainMask) else ():
            strings.append(record.segmentation.counts)
            record.segmentation.counts = ""
        start, stop = stop, stop + len(records)
        if stop > numbers.shape[1]:  # make room for as many as the file seems to hold
            room = int(1.2 * stop * n_bytes / (file.tell() - opening))
            numbers, before = np.empty((len(numbers), room)), numbers
            numbers[:, :start] = before[:, :start]
        for row, doubles in zip(numbers, as_doubles(records, blank), strict=True):
            row[start:stop] = doubles
    return numbers[:, :stop], strings


def _batches(file: BinaryIO, record: Any) -> Iterator[list[Any]]:
    """Decode the rest of a list in short runs, whose Python objects fit the cache.

    A cut inside a record or a string, or past the end of the list, leaves text that
    is no valid list. So the runs that decode hold the list's own items.
    """
    decoder, has_ended = msgspec.json.Decoder(list[record]), False
    while not has_ended:
        block = file.read(_BLOCK_BYTES)
        for pattern in (_UP_TO_LAST_GAP, _UP_TO_LIST_END):
            if run := re.match(pattern, block):
                with suppress(msgspec.DecodeError):
                    records = decoder.decode(b"[%b]" % run[1])
                    break
        else:
            raise ValueError("A record is of another kind, or longer than a block.")
        has_ended = pattern is _UP_TO_LIST_END
        file.seek(run.end() - len(block), os.SEEK_CUR)
        yield records
