"""The formats and their options, and reading truth and detections in any mix."""

import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from importlib import import_module
from numbers import Integral
from pathlib import Path
from types import ModuleType
from typing import Any, NamedTuple

from skcmc._utils._messages import option
from skcmc._utils._validation import check_flag, check_option
from skcmc.detection._geometry import GEOMETRIES, box_format_pair, check_box_formats
from skcmc.detection._table import Boxes, BoxTable, table_of
from skcmc.io._box_files import _folders
from skcmc.io._box_files._classes import (
    COCO_IDS,
    Names,
    keep_apart,
    read_names,
    with_names,
)
from skcmc.io._box_files._images import PROJECT, ImageSizes, image_names, with_sizes
from skcmc.io._box_files._rows import completed_truth, detection_table
from skcmc.io._text import PathLike, ReadError

# The module with each format's `read_truth` and `read_detections`, loaded on first use.
FORMATS = {
    "coco": "_coco",
    "voc": "_voc",
    "yolo": "_yolo",
    "text": "_plain_text",
    "table": "_tables",
    "dota": "_dota",
}
_BY_SUFFIX = {".json": "coco", ".xml": "voc", ".yaml": "yolo", ".yml": "yolo"}
# The formats that hold other shapes than "bbox". The first shape is the default.
_IOU_TYPES = {"coco": [*GEOMETRIES], "yolo": [*GEOMETRIES], "dota": ["obb"]}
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


class Options:
    """The readers' arguments, checked. Each format looks at those that concern it."""

    def __init__(
        self,
        truth: Any = None,
        *,
        names: Any = None,
        prediction_names: Any = None,
        image_sizes: ImageSizes | None = None,
        score_column: Any = "auto",
        box_format: Any = None,
        columns: Any = None,
        split: Any = None,
        first_class_id: Any = None,
        iou_type: str = "bbox",
        check_input: bool = True,
    ) -> None:
        self.check_input = check_flag("check_input", check_input)
        self.states_score_column = str(score_column) != "auto"
        score_column = score_column if self.states_score_column else -1
        listed = read_names("names", names)
        self.names = listed and keep_apart(listed)
        self.prediction_names = read_names("prediction_names", prediction_names)
        self.yaml_path: Any = next(filter(_folders.is_yaml, (truth, names)), None)
        if not isinstance(score_column, Integral) or score_column == 0:
            raise ReadError(
                option("score_column") + " must be the position of the score in a "
                f"line, such as 1 (after the class) or -1 (last); got {score_column!r}."
            )
        if not (split is None or (isinstance(split, str) and _folders.is_yaml(truth))):
            raise ReadError(
                option("split", split) + " must name a set of images, such as 'test', "
                "and needs a data.yaml as the truth."
            )
        first = first_class_id
        if isinstance(first, bool) or not isinstance(first, Integral | None):
            raise ReadError(
                option("first_class_id") + " must be the category_id of class 0, such "
                f"as 1; got {first!r:.60}."
            )
        check_option("iou_type", iou_type, ("auto", *GEOMETRIES))
        self.first_class_id = None if first is None else int(first)
        self.score_column = int(score_column)
        self.split = "val" if split is None else split
        self.image_sizes, self.iou_type = image_sizes, iou_type
        self.box_format = None if str(box_format) == "auto" else box_format
        self.truth_layout, self.detection_layout = check_box_formats(
            "auto" if box_format is None else box_format, auto="xyxy_inclusive"
        )
        self.columns = None
        if columns is not None:
            from skcmc.io._box_files._sheets import Columns

            self.columns = Columns(columns)

    def settled(self, side: int) -> list[str]:
        """Name the checks that these options settle for the truth (0) or detections."""
        checks = {
            "all": not self.check_input,
            "layout": box_format_pair(self.box_format)[side] not in (None, "auto"),
            "classes": side and self.first_class_id is not None,
        }
        return [name for name, is_settled in checks.items() if is_settled]

    def detection_names(self, truth: BoxTable) -> Names | None:
        """Return what the class numbers of detections stand for, if that is known."""
        listed = truth.categories if truth.numbering == "names" else None
        return self.prediction_names or self.names or listed


class ChosenFormats(NamedTuple):
    """The format taken for the truth, and for each set of detections."""

    truth: str
    detections: list[str]


def read_pair(
    format: str, truth: Any, detections: Any, options: Options, other: str = ""
) -> tuple[Boxes, Boxes | None]:
    """Return what a public reader does. Detections may be in an `other` format."""
    models = [] if detections is None else [(other or format, detections)]
    if options.iou_type == "auto":
        from skcmc.io._box_files._held_shapes import shared_shapes

        first, *others = shared_shapes(format, truth, detections, options)
        if others and first != "bbox":
            raise ReadError(
                "The files hold several kinds of shape and no boxes. Pass "
                + option("iou_type", first)
                + " or "
                + option("iou_type", others[0])
                + "."
            )
        options.iou_type = first
    table = _read_truth(format, truth, options)
    y_true, found = _read_models((format, truth), table, models, options)
    return y_true, found[0] if found else None


def shapes_by_model(
    truth: PathLike,
    detection_paths: Sequence[PathLike],
    truth_format: str | None,
    **arguments: Any,
) -> list[list[str]]:
    """Return each ``iou_type`` that the truth and each model's detections both hold."""
    from skcmc.io._box_files._held_shapes import shared_shapes

    given = {name: value for name, value in arguments.items() if value is not None}
    format = truth_format or _recognise(truth, None, "columns" in given)
    options = Options(truth, **given)
    return [shared_shapes(format, truth, path, options) for path in detection_paths]


def read_boxes(
    truth: PathLike,
    detection_paths: Sequence[PathLike],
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
    given = {name: value for name, value in arguments.items() if value is not None}
    if _folders.is_path(given.get("image_sizes")):
        given["image_sizes"] = _stated_sizes(given["image_sizes"])
    format = truth_format or _recognise(truth, None, "columns" in given)
    iou_type = iou_type or _IOU_TYPES.get(format, ["bbox"])[0]
    options = Options(truth, iou_type=iou_type, check_input=check_input, **given)
    table = _read_truth(format, truth, options)
    taken = [
        detection_format or _recognise(path, table, "columns" in given)
        for path in detection_paths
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
    models = list(zip(taken, detection_paths, strict=True))
    y_true, found = _read_models((format, truth), table, models, options)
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


def _read_truth(format: str, source: Any, options: Options) -> BoxTable:
    if not isinstance(source, Boxes):
        with _reader(format, "truth", source, options) as reader:
            truth = reader.read_truth(source, options)
    elif table_of(source).columns.scores is None:
        truth = with_names(table_of(source), options.names)
    else:
        raise ReadError("truth holds detections. Pass the first of a reader's results.")
    if (read_as := truth.columns.shapes.iou_type) != options.iou_type:
        raise ReadError(
            "truth was read with " + option("iou_type", read_as) + ", but this "
            "reads for " + option("iou_type", options.iou_type) + ". Read both "
            "sides for the same one."
        )
    return with_sizes(truth, options.image_sizes)


def _read_models(
    origin: tuple[str, Any],
    truth: BoxTable,
    models: list[tuple[str, Any]],
    options: Options,
) -> tuple[Boxes, list[Boxes]]:
    """Read each format and source of detections, for the same images and units."""
    sources = [source for _, source in (origin, *models)]
    suffix = ".xml" if origin[0] == "voc" else ".txt"
    _folders.warn_of_subfolders(origin[1], suffix, sources)
    listed, found = [], []
    for format, source in models:
        _folders.warn_of_subfolders(source, ".txt", sources)
        with _reader(format, "detections", source, options) as reader:
            listed.append(reader.read_detections(source, truth, options))
            if not options.check_input:
                listed[-1].other_readings = ()
            truth = completed_truth(truth, listed[-1], options.image_sizes)
    for format, source in models:
        with _reader(format, "detections", source, options):
            table = detection_table(listed.pop(0), truth)
        found.append(Boxes(table.settling(*options.settled(1))))
    if options.columns:
        options.columns.check_all_found()
    return Boxes(truth.settling(*options.settled(0))), found


@contextmanager
def _reader(
    format: str, argument: str, source: Any, options: Options
) -> Iterator[ModuleType]:
    """Lend a format's module. An error in its use may be put down to the layout."""
    name = _folders.source_name(argument, source)
    if options.iou_type not in (held := _IOU_TYPES.get(format, ["bbox"])):
        raise ReadError(
            f"{name} is in a format that cannot hold the shapes "
            "of " + option("iou_type", options.iou_type) + ", only those of "
            f"{held[0]!r}. COCO's JSON has masks and keypoints, DOTA's files have "
            "oriented boxes, and YOLO's have all."
        )
    try:
        yield import_module(f"{__package__}.{FORMATS[format]}")
    except ReadError:
        from skcmc.io._box_files._sniffing import refuse_other_layout

        if format not in ("table", "dota"):  # which are among those layouts
            refuse_other_layout(name, source)
        raise


def _recognise(
    source: PathLike, truth: BoxTable | None = None, has_columns: bool = False
) -> str:
    """Name the format of ground truth or, given the `truth`, of its detections."""
    path = Path(source)
    if not path.is_dir() and path.suffix.lower() in _BY_SUFFIX:
        return _BY_SUFFIX[path.suffix.lower()]
    from skcmc.io._box_files._sniffing import format_by_content

    return format_by_content(path, truth, has_columns)


def _stated_sizes(path: PathLike) -> ImageSizes:
    """Return the sizes that truth states. A folder of images stands for itself."""
    # VOC's XML files may lie among their images.
    if _folders.images_in(Path(path)) and not _folders.label_files(Path(path), ".xml"):
        return path
    truth = _read_truth(_recognise(path), path, Options(path))
    pairs = zip(image_names(truth), truth.images.sizes or [], strict=False)
    if sizes := {name: size for name, size in pairs if size}:
        return sizes
    raise ReadError(
        f"{path} states no image sizes. Pass truth that does, or the folder of the "
        "images, as " + option("image_sizes") + "."
    )
