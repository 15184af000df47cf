"""COCO: an annotation file, and a list of results or a second data set with scores."""

from collections import Counter
from dataclasses import replace
from itertools import chain
from typing import Any

import numpy as np

from skcmc._utils._arrays import Array
from skcmc._utils._messages import option, warn
from skcmc.detection._axis_aligned import AxisAlignedBoxes, is_inverted
from skcmc.detection._protocol import FREQUENCIES
from skcmc.detection._table import BoxTable, Images
from skcmc.io._box_files import _coco_classes, _images, _sizes
from skcmc.io._box_files._classes import keep_apart, truth_labels
from skcmc.io._box_files._coco_json import Content, Id, Image, held_shapes, load
from skcmc.io._box_files._folders import source_name
from skcmc.io._box_files._options import Options
from skcmc.io._box_files._rows import CORNERS, Rows, check_finite, truth_table
from skcmc.io._coded import Coded
from skcmc.io._text import Place, ReadError, misread, refuse_rows

_OTHER_SHAPES = {"segm": "masks", "keypoints": "keypoints"}


def read_truth(source: Any, options: Options) -> BoxTable:
    """Read an annotation file."""
    if options.iou_type == "obb":
        raise ReadError(
            f"{source_name('truth', source)} is read as COCO's annotations, which have "
            "no oriented boxes. For " + option("iou_type", "obb") + ", the truth "
            "must be YOLO's or DOTA's labels."
        )
    content = load("truth", source, options.iou_type)
    if not content.images:
        raise ReadError(f"{content.name}, field images: the list is empty.")
    positions = _image_positions(content)
    listed = [content.images[positions[i]] for i in _images.in_id_order(positions)]
    images, ids = _as_images(listed), content.category_ids
    categories = _coco_classes.category_names(content)
    if all(isinstance(label, str) for label in categories.values()):
        categories = keep_apart(categories, used=set(ids.values))
    _coco_classes.look_up(content.image_ids, positions, "image_id", "the file's images")
    if categories:
        where = "the file's categories"
        labels = _coco_classes.look_up(ids, categories, "category_id", where)
    else:
        labels = truth_labels(ids.map(str), None)
    areas, is_crowd = _areas_and_crowds(content)
    rows = _as_rows(content, content.image_ids, labels, images, None)
    flags = content.columns["ignore"]
    if isinstance(flags, list):
        flags = np.array([bool(flag) and flag != "0" for flag in flags])
    is_ignored = flags != 0 if flags.any() else None
    truth = truth_table(
        rows, images, areas=areas, is_crowd=is_crowd, is_ignored=is_ignored
    )
    truth = replace(truth, categories=categories, numbering="coco")
    truth = _with_lvis_fields(truth, listed, content)
    if options.check_input:
        _warn_of_annotation_ids(content)
        if is_ignored is not None and truth.protocol != "lvis":
            warn(
                f"{is_ignored.sum()} annotations in {content.name} have an 'ignore' "
                "flag, which has no effect, as in pycocotools. Set 'iscrowd' to leave "
                "an object out."
            )
    return truth


def _warn_of_annotation_ids(content: Content) -> None:
    """Warn of the ids with which pycocotools miscounts."""
    ids = content.columns["id"]
    if isinstance(ids, list):
        ids = [i for i in ids if isinstance(i, int | float | str)]
        has_zero, has_repeats = 0 in ids, len(set(ids)) < len(ids)
    else:
        has_zero, has_repeats = (ids == 0).any(), (np.diff(np.sort(ids)) == 0).any()
    if has_zero or has_repeats:
        warn(
            f"{content.name} has "
            + ("an annotation with the id 0" if has_zero else "repeated annotation ids")
            + ". Every annotation counts here, but pycocotools then gives another "
            "number. To agree with it, number the annotations from 1."
        )


def read_detections(source: Any, truth: BoxTable, options: Options) -> Rows:
    """Read a list of results, or a data set of them."""
    content = load("detections", source, options.iou_type)
    ids, sizes = _find_images(content, truth, options.check_input)
    rows = _as_rows(content, ids, content.category_ids, truth.images, truth.columns)
    rows.scores, rows.sizes = np.array(content.columns["score"], dtype=float), sizes
    held = held_shapes(source, is_truth=False) if options.iou_type == "bbox" else []
    rows.other_shapes = tuple(_OTHER_SHAPES[k] for k in held if k in _OTHER_SHAPES)
    return _coco_classes.labelled(rows, content, truth, options)


def _as_rows(
    content: Content, ids: Coded, labels: Coded, images: Images, objects: Any
) -> Rows:
    """List annotations or, given the truth's columns as `objects`, results."""
    columns = content.columns
    if "poly" in columns:
        return Rows("coco", ids, labels, np.reshape(columns["poly"], (-1, 8)), CORNERS)
    if "segmentation" not in columns and "keypoints" not in columns:
        return Rows("coco", ids, labels, columns["bbox"], "xywh")
    boxes = _optional_boxes(columns.get("bbox", ()), ids)
    if objects is not None:
        problem = "only some results have a 'bbox', which decides whether they are "
        problem += "small, medium or large. Give one to all, or to none."
        is_absent = np.isnan(boxes.areas)
        refuse_rows(is_absent != is_absent[:1], ids.place, problem)
    if "segmentation" in columns:
        shapes = _masks(columns, ids, images)
        shapes = shapes if objects is None else shapes.with_boxes(boxes)
    else:
        shapes = _poses(columns, ids.place, boxes, objects)
    return Rows("coco", ids, labels, shapes.corners, "xyxy", shapes=shapes)


def _optional_boxes(boxes: Any, ids: Coded) -> AxisAlignedBoxes:
    """Check the boxes that come with other shapes. A row of NaN stands for none."""
    if not len(boxes):  # the records have no such field
        boxes = np.full((len(ids.codes), 4), np.nan)
    elif isinstance(boxes, list):
        boxes = [box or [np.nan] * 4 for box in boxes]
        is_wrong = np.array([len(box) != 4 for box in boxes])
        problem = "the 'bbox' must be four numbers: x, y, w and h."
        refuse_rows(is_wrong, ids.place, problem)
        boxes = np.reshape(boxes, (-1, 4))
    if not (is_absent := np.isnan(boxes)).all():
        is_absent = is_absent.all(axis=1, keepdims=True)
        check_finite(np.where(is_absent, 0, boxes), ids.place)
    return AxisAlignedBoxes.from_format(boxes, "xywh")


def _masks(columns: dict[str, Any], ids: Coded, images: Images) -> Any:
    from skcmc.detection._masks import Masks
    from skcmc.detection._masks._rle import Faults

    sizes = _sizes.size_table(images)[_images.positions_of(ids, images)]
    listed, faults = columns["segmentation"], Faults(ids.place, ReadError)
    if "counts" in columns:  # then only their sizes are listed
        return Masks.of_strings(columns["counts"], listed, sizes, faults)
    return Masks.of(listed, sizes, faults)


def _poses(columns: dict[str, Any], place: Place, boxes: Any, objects: Any) -> Any:
    """Return poses with as many points as the `objects` have, or as most of them."""
    from skcmc.detection._keypoints import Keypoints

    lengths = np.fromiter(map(len, columns["keypoints"]), np.intp)
    k = objects.shapes.x.shape[1] if objects else 0
    k = k or max(int(np.bincount(lengths, minlength=1).argmax()) // 3, 1)
    # Ultralytics writes two numbers for a point if the project's labels have two.
    n = 2 if objects and lengths.size and (lengths == 2 * k).all() else 3
    problem = f"numbers, not {3 * k}, are in 'keypoints'. List x, y and a visibility "
    problem += f"for each of {k} points, or use " + option("iou_type", "bbox") + "."
    refuse_rows(lengths != n * k, place, problem, lengths)
    numbers = chain.from_iterable(columns["keypoints"])
    points = np.fromiter(numbers, float, lengths.sum()).reshape(-1, k, n)
    if objects is not None:
        check_finite(points[..., :2], place, "keypoints")
        poses = Keypoints.of_detections(points, boxes)
        return replace(poses, sigmas=objects.shapes.sigmas)
    points[points[..., 2] <= 0] = 0  # where such a point lies is never asked
    check_finite(points, place, "keypoints")
    refuse_rows(is_inverted(boxes.corners), place, "the 'bbox' has a negative side.")
    areas, counts = (np.array(columns[f], float) for f in ("area", "num_keypoints"))
    if (is_denied := (counts == 0) & (points[..., 2] > 1).any(axis=1)).any():
        warn(
            f"{place(int(is_denied.argmax()))}: 'num_keypoints' is 0 although points "
            f"are visible. As in pycocotools, such objects ({is_denied.sum()}) need "
            "not be found. Correct the field, or remove it."
        )
    poses = Keypoints.of_objects(points, boxes, areas, counts)
    refuse_rows(np.isnan(poses.areas), place, "OKS needs an 'area', or else a 'bbox'.")
    return poses


def _areas_and_crowds(content: Content) -> tuple[Array, Array]:
    """Return each annotation's area, or NaN, and whether it is a crowd."""
    columns, place = content.columns, content.image_ids.place
    areas, crowds = (np.asarray(columns[f], dtype=float) for f in ("area", "iscrowd"))
    problem = "is no area. It must be finite, from 0."
    refuse_rows((areas < 0) | (areas == np.inf), place, problem, areas)
    is_flag = (crowds == 0) | (crowds == 1) | np.isnan(crowds)
    refuse_rows(~is_flag, place, "is in 'iscrowd', which must be 0 or 1.", crowds)
    return areas, crowds == 1


def _with_lvis_fields(truth: BoxTable, listed: list[Image], file: Content) -> BoxTable:
    """Note the classes that each image was checked for, and how frequent each is.

    A class that the file does not list, as in a subset of LVIS, has nothing to judge.
    """
    labels = {str(key): label for key, label in truth.categories.items()}
    labels = labels or {str(label): label for label in truth.labels.tolist()}

    def labelled(lists: list[Any]) -> list[list[Any]] | None:
        if lists.count(None) == len(lists):
            return None
        keys = ((str(key).removesuffix(".0") for key in ids or ()) for ids in lists)
        return [[labels[key] for key in some if key in labels] for some in keys]

    absent = labelled([image.neg_category_ids for image in listed])
    partly = labelled([image.not_exhaustive_category_ids for image in listed])
    categories = file.categories
    names = np.array([truth.categories[c.id] for c in categories]).tolist()  # as labels
    letters = dict(zip(names, (c.frequency for c in categories), strict=True))
    is_stated = all(letter in FREQUENCIES.values() for letter in letters.values())
    # Converters add an empty 'neg_category_ids' to COCO's images. LVIS has both lists.
    is_lvis = absent is not None and (partly is not None or any(absent))
    return replace(
        truth,
        protocol="lvis" if is_lvis else "coco",
        images=replace(truth.images, neg_labels=absent, not_exhaustive_labels=partly),
        label_frequencies=letters if letters and is_stated else None,
    )


def _as_images(listed: list[Image]) -> Images:
    return Images(
        [image.id for image in listed],
        [image.file_name or _last_part(image.coco_url) for image in listed],
        [_sizes.as_size(image.width, image.height) for image in listed],
    )


def _last_part(url: Any) -> str | None:
    return url.rpartition("/")[2] if url and isinstance(url, str) else None


def _image_positions(content: Content) -> dict[Id, int]:
    """Return where each id first stands. Only the same image may repeat it."""
    positions: dict[Id, int] = {}
    for position, image in enumerate(content.images):
        first = content.images[positions.setdefault(image.id, position)]
        if first is not image and _as_images([first]) != _as_images([image]):
            raise ReadError(
                f"{content.name}, field images[{position}]: the image id "
                f"{image.id!r:.60} is repeated from images[{positions[image.id]}]. "
                "Give each image its own."
            )
    return positions


def _find_images(
    content: Content, truth: BoxTable, check_input: bool
) -> tuple[Coded, Array | None]:
    """Return the truth's id for each result, and the sizes that a data set states.

    Ultralytics never sees COCO's ids: it writes the file's stem, and lately its name.
    """
    ids, is_coco = content.image_ids, truth.numbering == "coco"
    if content.images:
        where = "the file's images"
        used = _coco_classes.look_up(ids, _image_positions(content), "image_id", where)
        listed = _as_images([content.images[position] for position in used.values])
        if not (is_coco and _shares_ids(listed, truth.images)):
            return _join_by_file_name(content.name, used, listed, truth, check_input)
    else:
        if "file_name" in content.columns:
            files = Coded.of(content.columns["file_name"], ids.place)
            if (index := _images.ImageIndex(truth)).has_all(files.values):
                return index.find(files), None
        words = {i for i in ids.values if isinstance(i, str) and not i.isdigit()}
        if not is_coco or words.difference(truth.images.ids):
            index = _images.ImageIndex(truth)
            if not is_coco or index.has_all(ids.values):
                return index.find(ids), None
    known = {image_id: image_id for image_id in truth.images.ids}
    return _coco_classes.look_up(ids, known, "image_id", "the truth's images"), None


def _shares_ids(listed: Images, images: Images) -> bool:
    """Tell a data set whose ids can be followed, as that of ``COCO.loadRes``."""
    if not any([*(listed.file_names or []), *(images.file_names or [])]):
        return True
    own, known = (
        set(zip(i.ids, i.file_names or [], i.sizes or [], strict=True))
        for i in (listed, images)
    )
    return own <= known


def _join_by_file_name(
    name: str, used: Coded, listed: Images, truth: BoxTable, check_input: bool
) -> tuple[Coded, Array | None]:
    """Find the `listed` images of a data set, given the position of each result's."""
    files = Coded(
        listed.file_names or [],
        np.arange(len(listed)),
        lambda row: f"{name}, field images[{used.values[row]}]",
    )
    problem = "is the 'file_name' by which to join this image to the truth. If the "
    files.require(bool, problem + "ids are the truth's, keep only the 'annotations'.")
    problem = "is the 'file_name' of several images. Give each a name of its own."
    n_named = Counter(files.values)
    files.require(lambda file_name: n_named[file_name] == 1, problem)
    ids = _images.ImageIndex(truth).find_each_once(files).values
    sizes = _sizes.size_table(listed)
    stated = dict(zip(truth.images.ids, _sizes.size_table(truth.images), strict=True))
    expected = np.reshape([stated.get(i, (np.nan, np.nan)) for i in ids], (-1, 2))
    if check_input and (differs := np.abs(sizes - expected).max(axis=1) > 1).any():
        raise misread(
            f"{files.place(int(differs.argmax()))}: the image has another size than in "
            f"the truth. Rescale the detections of such images, {differs.sum()} in all."
        )
    return used._replace(values=ids), None if np.isnan(sizes).any() else sizes
