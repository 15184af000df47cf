"""COCO's detections: a list of results, or a second data set with scores."""

from dataclasses import replace
from typing import Any

import numpy as np

from skcmc._arrays import Array
from skcmc._warnings import warn
from skcmc.detection._boxes import Boxes, Images
from skcmc.io._boxes._classes import Categories, detection_labels, known_labels
from skcmc.io._boxes._coco_ids import (
    category_names,
    find_ids,
    image_positions,
    labelled,
)
from skcmc.io._boxes._coco_json import (
    Result,
    ResultSet,
    coordinates_of,
    load,
    source_name,
)
from skcmc.io._boxes._images import ImageIndex, as_size, refuse_pixels, sizes_of
from skcmc.io._boxes._names import as_index
from skcmc.io._boxes._options import Options
from skcmc.io._boxes._rows import (
    Coded,
    Rows,
    detection_boxes,
    warn_of_better_reading,
)


def read_detections(source: Any, truth: Boxes, options: Options) -> Boxes:
    name = source_name("detections", source)
    content = load("detections", source, list[Result] | ResultSet)
    field = "" if isinstance(content, list) else "annotations"
    content = ResultSet(content) if isinstance(content, list) else content
    results: list[Result] = content.annotations

    def place(row: int) -> str:
        return f"{name}, field {field}[{row}]"

    image_ids = Coded.of([result.image_id for result in results], place)
    class_ids = Coded.of([result.category_id for result in results], place)
    scale = None
    if content.images:
        images, scale = _join_images(name, content, image_ids, truth)
    else:
        images = _find_images(results, image_ids, truth)
    labels = _labels(name, content, class_ids, truth, options)
    rows = Rows(images, labels, coordinates_of(results), "xywh", scale)
    if scale is None:
        refuse_pixels(rows, truth)
    scores = np.array([result.score for result in results], dtype=float)
    found = detection_boxes(rows, scores, truth)
    if options.prediction_names or not _is_coco(truth):
        _warn_of_shift(name, class_ids, rows, truth, found, options)
    return found


def _is_coco(truth: Boxes) -> bool:
    return isinstance(truth._categories, Categories)


def _find_images(results: list[Result], ids: Coded, truth: Boxes) -> Array:
    """Go by id, except where results name their files, as Ultralytics' do."""
    if not _is_coco(truth):
        names = [result.file_name or result.image_id for result in results]
        return ImageIndex(truth).find(Coded.of(names, ids.place))
    if results and results[0].file_name and all(truth._images.file_names or [None]):
        index = ImageIndex(truth)
        files = Coded.of([result.file_name for result in results], ids.place)
        if all(name and index.get(name) not in (None, -1) for name in files.values):
            return index.find(files)
    return find_ids(ids, truth._images.ids, "the truth's images")


def _join_images(
    name: str, content: ResultSet, ids: Coded, truth: Boxes
) -> tuple[Array, Array | None]:
    """Return each row's image in the truth, and a scale if the truth is fractions."""
    owners = find_ids(ids, image_positions(name, content.images), "the file's images")
    used, codes = np.unique(owners, return_inverse=True)
    listed = [content.images[position] for position in used]
    files = Coded.of(
        [image.file_name for image in listed],
        lambda row: f"{name}, field images[{used[row]}]",
    )
    if _is_coco(truth) and not any([*files.values, *(truth._images.file_names or [])]):
        return find_ids(ids, truth._images.ids, "the truth's images"), None
    if None in files.values:
        raise files.error(
            None,
            "there is no 'file_name' by which to join this image to the truth. If the "
            "ids are the truth's, keep only the list under 'annotations'.",
        )
    positions = ImageIndex(truth).find_each_once(files)
    own = Images(listed, sizes=[as_size(i.width, i.height) for i in listed])
    sizes = sizes_of(own, np.arange(len(listed)))
    differs = np.abs(sizes - sizes_of(truth._images, positions)).max(axis=1) > 1
    if differs.any():
        warn(
            f"{files.place(int(differs.argmax()))}: the image has another size than in "
            f"the truth, as do {differs.sum() - 1} more. Boxes are not rescaled."
        )
    can_scale = truth._images.are_normalized and not np.isnan(sizes).any()
    return positions[codes], 1 / sizes[codes] if can_scale else None


def _labels(
    name: str, content: ResultSet, ids: Coded, truth: Boxes, options: Options
) -> Coded:
    """Go by the caller's names, else by names in the file, else by the truth's ids."""
    stated = None if options.prediction_names else _stated_names(name, content, ids)
    if stated is not None and _is_coco(truth):
        return _join_categories(stated, truth)
    if stated is not None:
        return detection_labels(
            stated._replace(values=[n for _, n in stated.values]), truth, None
        )
    if None in ids.values:
        raise ids.error(None, "the result has no 'category_id'.")
    names = options.detection_names(truth)
    if names is None and _is_coco(truth) and truth._categories:
        hint = " If the numbers index a list of classes, pass it as prediction_names."
        return labelled(ids, truth._categories, "the truth's categories", hint)
    return detection_labels(
        ids._replace(values=list(map(str, ids.values))), truth, names
    )


def _stated_names(name: str, content: ResultSet, ids: Coded) -> Coded | None:
    """Return each row's category id and name, if the file names its classes."""
    results = content.annotations
    if any(category.name is not None for category in content.categories):
        categories = category_names(name, content.categories)
        names = labelled(ids, categories, "the file's categories").values
        return ids._replace(values=list(zip(ids.values, names, strict=True)))
    if not results or not results[0].category_name:
        return None
    stated = Coded.of([(r.category_id, r.category_name) for r in results], ids.place)
    for pair in stated.values:
        if not pair[1]:
            raise stated.error(
                pair, "the result has no 'category_name', but others do."
            )
    return stated


def _join_categories(stated: Coded, truth: Boxes) -> Coded:
    categories = truth._categories or {}
    if not any(isinstance(label, str) for label in categories.values()):
        ids = stated._replace(values=[key for key, _ in stated.values])
        return detection_labels(
            ids._replace(values=list(map(str, ids.values))), truth, None
        )
    known, labels = known_labels(truth), []
    for key, name in stated.values:
        label = categories.get(key)
        # A name that the truth has twice is told apart by its id.
        if label != f"{name} (id {key})" and not (
            name == str(key) and name not in known
        ):
            label = name
        if label not in known:
            raise stated.error(
                (key, name),
                f"the category {name!r:.60} is not among the truth's, such as "
                f"{next(iter(categories.values()))!r}. Name the classes alike, or pass "
                "prediction_names with the name of each category_id.",
            )
        labels.append(label)
    return stated._replace(values=labels)


def _warn_of_shift(
    name: str, ids: Coded, rows: Rows, truth: Boxes, found: Boxes, options: Options
) -> None:
    """Exporters differ on whether the first class of a list is 0 or 1."""
    numbers = [as_index(value) for value in ids.values]
    names = options.detection_names(truth)
    readings = {}
    for shift, change in ((-1, "lower"), (1, "higher")):
        shifted: list[Any] = [
            None if number is None else number + shift for number in numbers
        ]
        labels = shifted if names is None else [names.get(n, "") for n in shifted]
        message = (
            f"The detections in {name} would fit the truth far better if each "
            f"category_id were one {change}. Pass prediction_names as a mapping from "
            "each category_id to its name."
        )
        readings[message] = replace(rows, labels=ids._replace(values=labels))
    warn_of_better_reading(truth, found, readings)
