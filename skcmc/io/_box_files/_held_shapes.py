"""Which kinds of shape the truth and the detections both hold, for ``iou_type="auto"``.

A file that cannot be read counts as boxes here, and gets its error from the reader.
"""

from contextlib import suppress
from pathlib import Path
from typing import Any

from skcmc.detection._table import Boxes, table_of
from skcmc.io._box_files import _folders
from skcmc.io._box_files._formats import Options
from skcmc.io._text import ReadError


def shared_shapes(
    format: str, truth: Any, detections: Any, options: Options
) -> list[str]:
    """Return "bbox" if the detections state boxes, and the others that both hold."""
    if isinstance(truth, Boxes):
        return [table_of(truth).columns.shapes.iou_type]
    if format not in ("coco", "yolo"):
        return ["obb" if format == "dota" else "bbox"]
    with suppress(ReadError, OSError, ValueError):
        if detections is None:
            true = _held(truth, options, is_truth=True) if format == "coco" else []
            return ["bbox"] if "bbox" in true or not true else true
        if (detected := _held(detections, options, is_truth=False)) != ["bbox"]:
            true = ["bbox", *_held(truth, options, is_truth=True)]
            return [kind for kind in detected if kind in true] or ["bbox"]
    return ["bbox"]


def _held(source: Any, options: Options, is_truth: bool) -> list[str]:
    is_text = _folders.is_path(source) and (
        Path(source).is_dir()
        or Path(source).suffix.lower() in (".txt", ".yaml", ".yml")
    )
    if is_text:
        from skcmc.io._box_files._yolo import held_shapes

        return held_shapes(Path(source), options, is_truth)
    from skcmc.io._box_files._coco_json import held_fields

    return held_fields(source, is_truth)
