"""Reading truth and detections in any mix of formats."""

import os
from collections.abc import Sequence
from contextlib import suppress
from types import ModuleType
from typing import Any, NamedTuple

from skcmc._utils._messages import option
from skcmc._utils._validation import check_option
from skcmc.detection._geometries import GEOMETRIES
from skcmc.detection._table import Boxes, BoxTable, table_of
from skcmc.io._box_files import (
    _coco,
    _coco_json,
    _dota,
    _folders,
    _plain_text,
    _tables,
    _voc,
    _yolo,
)
from skcmc.io._box_files._classes import COCO_IDS, with_names
from skcmc.io._box_files._images import PROJECT, check_new_images, image_names
from skcmc.io._box_files._options import Options
from skcmc.io._box_files._recognition import is_json, recognise
from skcmc.io._box_files._rows import Rows, completed_truth, detection_table
from skcmc.io._box_files._sizes import ImageSizes, with_sizes
from skcmc.io._text import File, PathLike, ReadError, as_file

# The module with each format's `read_truth` and `read_detections`.
FORMATS = {
    "coco": _coco,
    "voc": _voc,
    "yolo": _yolo,
    "text": _plain_text,
    "table": _tables,
    "dota": _dota,
}
# The formats that hold other shapes than "bbox". The first shape is the default.
_IOU_TYPES = {"coco": [*GEOMETRIES], "yolo": [*GEOMETRIES], "dota": ["obb", "bbox"]}
# The formats of truth, and those of detections, on which each option has an effect.
_USERS = {
    "names": ({"yolo", "text", "table", "dota"}, set(FORMATS)),
    "prediction_names": (set(), set(FORMATS)),
    "image_sizes": ({"yolo", "table"}, {"yolo", "table"}),
    "score_column": (set(), {"yolo"}),
    "box_format": ({"text", "table"}, {"voc", "text", "table"}),
    "columns": ({"table"}, {"table"}),
    "split": ({"yolo"}, set()),
    "first_class_id": (set(), {"coco"}),
}


class ChosenFormats(NamedTuple):
    """The format taken for the truth, and for each set of detections."""

    truth: str
    detections: list[str]


def read_pair(
    format: str, truth: Any, detections: Any, options: Options, other: str = ""
) -> tuple[Boxes, Boxes | None]:
    """Return what a public reader does. Detections may be in an `other` format."""
    truth, detections = as_file(truth), as_file(detections)
    if options.iou_type == "auto":
        options.iou_type, *others = _shared_shapes(format, truth, detections, options)
        if others and options.iou_type != "bbox":
            raise ReadError(
                "The files hold several kinds of shape and no boxes. Pass "
                + option("iou_type", options.iou_type)
                + " or "
                + option("iou_type", others[0])
                + "."
            )
    models = [] if detections is None else [(other or format, detections)]
    reading = _Reading(format, truth, options, has_models=bool(models))
    y_true, found = reading.finish(models)
    return y_true, found[0] if found else None


def shapes_by_model(
    truth: File, detections: Sequence[File], truth_format: str | None, **arguments: Any
) -> list[list[str]]:
    """Return each ``iou_type`` that the truth and each model's detections both hold."""
    given = {name: value for name, value in arguments.items() if value is not None}
    format = truth_format or recognise(truth, None, "columns" in given)
    options = Options(truth, **given)
    return [_shared_shapes(format, truth, source, options) for source in detections]


def read_boxes(
    truth: PathLike | File,
    detections: Sequence[PathLike | File],
    *,
    truth_format: str | None = None,
    detection_format: str | None = None,
    iou_type: str | None = None,
    check_input: bool = True,
    **arguments: Any,
) -> tuple[Boxes, list[Boxes], ChosenFormats]:
    """Read the truth once, and each model's detections, as the command line does.

    A format that is None is recognised, path by path. The `arguments` are those of
    `Options`, but `image_sizes` may also be the path of truth that states the sizes.
    """
    check_option("truth_format", truth_format, (*FORMATS, None))
    check_option("detection_format", detection_format, (*FORMATS, None))
    source, sources = as_file(truth), list(map(as_file, detections))
    given = {name: value for name, value in arguments.items() if value is not None}
    if isinstance(sizes := as_file(given.get("image_sizes")), File):
        given["image_sizes"] = _stated_sizes(sizes)
    format = truth_format or recognise(source, None, "columns" in given)
    iou_type = iou_type or _IOU_TYPES.get(format, ["bbox"])[0]
    options = Options(source, iou_type=iou_type, check_input=check_input, **given)
    reading = _Reading(format, source, options, has_models=bool(sources))
    taken = [
        detection_format or recognise(other, reading.truth, "columns" in given)
        for other in sources
    ]
    for name in given:
        in_truth, in_detections = _USERS[name]
        is_replaced = name == "names" and "prediction_names" in given
        if format not in in_truth and (is_replaced or in_detections.isdisjoint(taken)):
            raise ReadError(
                option(name) + f" has no effect on {format} truth with "
                f"{' and '.join(dict.fromkeys(taken)) or 'no'} detections. Leave it "
                "out, or pass " + option("truth_format") + " or, if theirs is "
                "wrong, " + option("detection_format") + "."
            )
    y_true, found = reading.finish(list(zip(taken, sources, strict=True)))
    return y_true, found, ChosenFormats(format, taken)


def choices_made(boxes: Boxes) -> str:
    """End a line with where a project's images lie, or how results number classes."""
    table = table_of(boxes)
    if table.origin.format == PROJECT:
        folders = {os.path.dirname(f or "") for f in table.images.file_names or []}
        return f": {len(boxes)} images in {os.path.commonpath(list(folders))}"
    if table.columns.scores is None or not (names := table.categories):
        return ""
    kind = "is COCO's, from" if list(names) == COCO_IDS else "counts from"
    return f": category_id {kind} {min(names)} ({min(names)} is {names[min(names)]!r})"


class _Reading:
    """Reads the `truth` first, since detections are recognised and joined by it."""

    def __init__(
        self, format: str, source: Any, options: Options, has_models: bool
    ) -> None:
        self._format, self._source, self._options = format, source, options
        self._labels: _yolo.Labels | None = None  # only if some images may be skipped
        if isinstance(source, Boxes):
            self.truth = _reused(table_of(source), options)
            return
        reader = _reader(format, "truth", source, options)
        if format != "yolo":
            truth = reader.read_truth(source, options)
            self.truth = with_sizes(truth, options.image_sizes)
        elif (labels := _yolo.Labels(source, options)).skipped and has_models:
            self._labels = labels
            self.truth = labels.as_truth(emptied=set().union(*labels.skipped))
        else:
            self.truth = labels.as_truth()
        _forget(source)

    def finish(self, models: list[tuple[str, Any]]) -> tuple[Boxes, list[Boxes]]:
        """Read each format and source of detections, for the same images and units."""
        truth, options = self.truth, self._options
        if options.check_input:
            self._check_subfolders([source for _, source in models])
        listed = [self._read_detections(format, source) for format, source in models]
        if self._labels:
            names = (_folders.source_name("detections", source) for _, source in models)
            detected = (set(rows.images.values) for rows in listed)
            truth = self._labels.as_seen(dict(zip(names, detected, strict=True)))
        for rows in listed:
            truth = completed_truth(truth, rows, options.image_sizes)
        tables = [detection_table(listed.pop(0), truth) for _ in models]
        options.columns.check_all_found()
        found = [
            Boxes(t.skipping_checks(*options.skipped_checks(is_truth=False)))
            for t in tables
        ]
        return Boxes(
            truth.skipping_checks(*options.skipped_checks(is_truth=True))
        ), found

    def _read_detections(self, format: str, source: Any) -> Rows:
        reader = _reader(format, "detections", source, self._options)
        rows: Rows = reader.read_detections(source, self.truth, self._options)
        _forget(source)
        if not self._options.check_input:
            rows.format_hypotheses = ()
        elif self.truth.origin.format == "table":
            check_new_images(rows.images, self.truth)
        return rows

    def _check_subfolders(self, detections: list[Any]) -> None:
        files = [s for s in (self._source, *detections) if isinstance(s, File)]
        for file in files:
            is_xml = file is self._source and self._format == "voc"
            _folders.check_subfolders(file, ".xml" if is_xml else ".txt", files)


def _forget(source: Any) -> None:
    if isinstance(source, File):
        source.forget()


def _reused(truth: BoxTable, options: Options) -> BoxTable:
    """Apply the options to truth that another call has read."""
    if truth.columns.scores is not None:
        raise ReadError("truth holds detections. Pass the first of a reader's results.")
    if (read_as := truth.columns.shapes.iou_type) != options.iou_type:
        raise ReadError(
            "truth was read with " + option("iou_type", read_as) + ", but this "
            "reads for " + option("iou_type", options.iou_type) + ". Read both "
            "sides for the same one."
        )
    return with_sizes(with_names(truth, options.names), options.image_sizes)


def _reader(format: str, argument: str, source: Any, options: Options) -> ModuleType:
    """Return a format's module, if it can take this source and give these shapes."""
    if format not in ("coco", "table") and not isinstance(source, File):
        found = type(source).__name__
        raise ReadError(f"{argument} must be the path of a folder; got {found}.")
    if options.iou_type not in (held := _IOU_TYPES.get(format, ["bbox"])):
        raise ReadError(
            f"{_folders.source_name(argument, source)} is in a format that cannot hold "
            "the shapes of " + option("iou_type", options.iou_type) + ", only those of "
            f"{held[0]!r}. COCO's JSON has masks and keypoints, DOTA's files have "
            "oriented boxes, and YOLO's have all."
        )
    return FORMATS[format]


def _shared_shapes(
    format: str, truth: Any, detections: Any, options: Options
) -> list[str]:
    """Return "bbox" if the detections state boxes, and the others that both hold.

    A file that cannot be read counts as the usual shape, and its reader refuses it.
    """

    def held(source: Any, is_truth: bool) -> list[str]:
        with suppress(ValueError, OSError):
            if is_json(source) or (is_truth and format == "coco"):
                return _coco_json.held_shapes(source, is_truth)
            if isinstance(source, File):
                return _yolo.held_shapes(source, options, is_truth)
        return []

    if isinstance(truth, Boxes):
        return [table_of(truth).columns.shapes.iou_type]
    if format not in _IOU_TYPES:
        return ["bbox"]
    if detections is None and format == "coco":
        true = held(truth, is_truth=True)
        return ["bbox"] if "bbox" in true or not true else true
    detected = held(detections, is_truth=False)
    if format == "dota":
        return ["bbox" if detected == ["bbox"] else "obb"]
    true = ["bbox", *(held(truth, is_truth=True) if set(detected) - {"bbox"} else [])]
    return [kind for kind in detected if kind in true] or ["bbox"]


def _stated_sizes(source: File) -> ImageSizes:
    """Return the sizes that truth states. A folder of images stands for itself."""
    # VOC's XML files may lie among their images.
    if _folders.images_in(source.path) and not _folders.label_files(source, ".xml"):
        return source.path
    truth = FORMATS[recognise(source, None, False)].read_truth(source, Options(source))
    pairs = zip(image_names(truth), truth.images.sizes or [], strict=False)
    if sizes := {name: size for name, size in pairs if size}:
        return sizes
    raise ReadError(
        f"{source} states no image sizes. Pass truth that does, or the folder of the "
        "images, as " + option("image_sizes") + "."
    )
