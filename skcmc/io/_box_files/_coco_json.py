"""Decoding COCO's JSON, from a file or already loaded, into columns."""

import re
from collections.abc import Mapping, Sized
from contextlib import suppress
from functools import cache
from operator import attrgetter
from typing import Any, TypedDict

import msgspec
import numpy as np
from msgspec import Struct

from skcmc._utils._messages import option
from skcmc.io._box_files import _coco_batches
from skcmc.io._box_files._folders import FORMATS_READ, source_name
from skcmc.io._coded import Coded
from skcmc.io._text import File, ReadError

Id = int | str
Reference = Id | float  # data frames write 1 as 1.0, which finds the same id

_RUN, _SAMPLED_BYTES = 2000, 1 << 17
_ID_FIELDS = ("image_id", "category_id")
_FILLED_FIELD = rb'"(bbox|segmentation|keypoints|poly)"\s*:\s*(?:\{|\[\s*[-\d[])'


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


_NO_BOX = _Box(0.0, 0.0, 0.0, 0.0)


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


def load(side: str, source: Any, iou_type: str) -> Content:
    """Read "truth" or "detections" from a file or loaded JSON."""
    name, kind = source_name(side, source), _file_type(side, iou_type)
    try:
        if not isinstance(source, File):
            loaded = _convert(source, kind)
        elif batched := _coco_batches.decode(_utf8(source), side, iou_type, kind):
            return _content(name, *batched)
        else:
            loaded = _decode(_utf8(source), kind)
    except msgspec.ValidationError as error:
        raise _unexpected(name, str(error), side, iou_type) from None
    except msgspec.DecodeError as error:
        content = _utf8(source)
        at = re.search(r"byte (\d+)", str(error))
        line = content.count(b"\n", 0, int(at[1]) if at else len(content)) + 1
        raise ReadError(
            f"{name}, line {line}: not valid JSON ({error}). The file may be empty, "
            "cut short or of another kind, or hold NaN, which JSON lacks."
        ) from None
    except UnicodeError as error:
        raise ReadError(f"{name} is not valid JSON ({error}).") from None
    except RecursionError:
        raise ReadError(f"{name} is nested too deeply to be COCO JSON.") from None
    records = getattr(loaded, "annotations", loaded)
    return _content(name, loaded, _as_columns(records, side, iou_type))


def held_shapes(source: Any, is_truth: bool) -> list[str]:
    """Name each `iou_type` whose field the first annotations or results fill."""
    if isinstance(source, File):
        content = _utf8(source)
        at = content.find(b'"category_id"' if is_truth else b'"score"')
        around = content[max(at - _SAMPLED_BYTES, 0) : at + _SAMPLED_BYTES]
        keys = {key.decode() for key in re.findall(_FILLED_FIELD, around)}
    else:
        first = _records(source)[:100]
        pairs = (pair for r in first if isinstance(r, Mapping) for pair in r.items())
        keys = {k for k, v in pairs if k in _FIELDS and isinstance(v, Sized) and len(v)}
    return [kind for kind, (key, *_) in _SHAPE_FIELDS.items() if key in keys]


def without_derived_boxes(source: Any) -> Any:
    """Undo ``COCO.loadRes``, which puts a box around results that have none."""
    records = _records(source)
    if not (records and all(map(_has_derived_box, records))):
        return source
    bare = [{k: v for k, v in record.items() if k != "bbox"} for record in records]
    return {**source, "annotations": bare} if isinstance(source, Mapping) else bare


def _has_derived_box(result: Any) -> bool:
    """Tell it by what `loadRes` adds. Beside a stated box, that is a polygon."""
    if not (isinstance(result, dict) and {"id", "area", "bbox"} <= result.keys()):
        return False
    if "segmentation" in result:  # only a mask's area is one of NumPy's integers
        return isinstance(result["area"], np.uint32)
    with suppress(KeyError, TypeError, ValueError):
        x, y = result["keypoints"][0::3], result["keypoints"][1::3]
        extent = [min(x), min(y), max(x) - min(x), max(y) - min(y)]
        return list(result["bbox"]) == extent
    return False


def _records(loaded: Any) -> list[Any]:
    """Return the annotations or results of loaded JSON; none if it is malformed."""
    records = loaded.get("annotations") if isinstance(loaded, Mapping) else loaded
    return records if isinstance(records, list) else []


def _utf8(file: File) -> bytes:
    """Return the bytes for msgspec. Most JSON is ASCII, which is UTF-8 already."""
    content = file.content
    is_ascii = content.isascii() and b"\0" not in content[:2]  # else UTF-16
    return content.rstrip(b"\x1a") if is_ascii else file.text().encode()


def _unexpected(name: str, error: str, side: str, iou_type: str) -> ReadError:
    """Explain msgspec's complaint about valid JSON."""
    problem, _, where = error.partition(" - at `$")
    place = f"{name}, field {where.strip('.`')}" if where else name
    field, _, description = _SHAPE_FIELDS[iou_type]
    message = f"{place}: {problem}. {_EXPECTED[side]}an 'image_id', a "
    message += f"'category_id' and a {field!r} of {description}."
    if f"missing required field `{field}`" in problem:
        message += " For other shapes, pass " + option("iou_type")
        message += " as 'bbox', 'segm', 'keypoints' or, for a 'poly', 'obb'."
    elif where in ("", "[0]`"):
        message += FORMATS_READ
    return ReadError(message)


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
    """Move records to columns, in chunks that fit the cache. Names go by the first."""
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
        records[rows] = [None] * len(run)  # so that they are freed with the chunk
        images += [record.image_id for record in run]
        classes += [record.category_id for record in run]
        if has_boxes:
            boxes[:, rows] = _coco_batches.as_doubles([r.bbox for r in run], _NO_BOX)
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


def _decode(content: bytes, kind: Any) -> Any:
    try:
        return msgspec.json.decode(content, type=kind, strict=False)
    except msgspec.ValidationError as error:
        if "at most" not in str(error):
            raise
    # Only `convert` names the record whose box has too many numbers.
    return _convert(msgspec.json.decode(content), kind)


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
