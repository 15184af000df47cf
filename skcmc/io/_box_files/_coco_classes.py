"""Which class each ``category_id`` stands for, in COCO's truth and in results."""

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np

from skcmc._utils._arrays import begins_run
from skcmc._utils._messages import option
from skcmc.detection._table import BoxTable
from skcmc.io._box_files import _classes
from skcmc.io._box_files._classes import Names, as_index, detection_labels
from skcmc.io._box_files._coco_json import Content, Id
from skcmc.io._box_files._images import PROJECT, ImageIndex, in_id_order
from skcmc.io._box_files._options import Options
from skcmc.io._box_files._rows import Rows, as_boxes, completed_truth, sampled_boxes
from skcmc.io._coded import Coded
from skcmc.io._text import ReadError, listing, misread, quote

_CLEAR_LEAD = 5  # in objects
_SAMPLED_RESULTS = 2000


def category_names(content: Content) -> dict[Id, Any]:
    """Return each id's name. If no category has one, numbers are the labels."""
    names: dict[Id, Any] = {}
    for position, category in enumerate(content.categories):
        place = f"{content.name}, field categories[{position}]"
        label = str(category.id if category.name in (None, "") else category.name)
        label = _classes.clean_name(label, place)
        if names.setdefault(category.id, label) != label:
            raise ReadError(
                f"{place}: the category id {category.id!r:.60} is repeated, for "
                f"{names[category.id]!r} and {label!r}. Give each category its own."
            )
    if all(c.name is None and as_index(c.id) == c.id for c in content.categories):
        return {key: key for key in names}
    return names


def look_up(
    ids: Coded, known: Mapping[Id, Any], field: str, where: str, hint: str = ""
) -> Coded:
    """Replace each id by what is `known` under it."""
    if unknown := [value for value in ids.values if value not in known]:
        if str(unknown[0]) in map(str, known):
            hint = " A number and a string are different ids: write both alike."
        raise ReadError(
            f"{ids.place_of(unknown[0])}: the {field} {quote(unknown[0])} is not among "
            f"{where}, which have ids such as {listing(known, 3)}." + hint
        )
    return ids.map(known.__getitem__)


def labelled(rows: Rows, content: Content, truth: BoxTable, options: Options) -> Rows:
    """Replace the category ids that `rows` have as labels."""
    ids, first = rows.labels, options.first_class_id
    goes_by_id = options.prediction_names or first is not None
    if not goes_by_id and (stated := _stated_names(content)):
        rows.labels = _label_by_name(stated, truth)
        return rows
    names = options.detection_names(truth)
    if ids.values and (first is not None or truth.origin.format == PROJECT):
        names = rows.categories = _numbering(rows, truth, names, options)
    if names is None and truth.numbering == "coco" and truth.categories:
        if options.check_input and ids.values == [0] and _has_parent(truth):
            raise misread(
                f"{ids.place(0)}: all results have the category_id 0, which has no "
                "objects in the truth. If that is the parent which Roboflow adds, and "
                "the model lacks it, pass " + option("first_class_id", 0) + "."
            )
        ids, rows.is_unknown = _without_unknown(rows, truth, options.check_input)
    rows.labels = _label_by_id(ids, truth, names)
    rows.format_hypotheses = _by_file_number(content.name, content.image_ids, truth)
    return rows


def _without_unknown(
    rows: Rows, truth: BoxTable, check_input: bool
) -> tuple[Coded, Any]:
    """Flag the results of a category that the truth lacks, and give them a known one.

    They stay, and are refused, if the ids seem to be numbered in another way.
    """
    ids, known = rows.labels, truth.categories
    unknown = [value for value in ids.values if value not in known]
    if not unknown or None in unknown or set(map(str, unknown)) & set(map(str, known)):
        return ids, None
    if check_input and (len(unknown) == len(ids.values) or _fit_otherwise(rows, truth)):
        return ids, None
    is_unknown = ids.expand(lambda value: value not in known, bool)
    return ids.map(lambda v: v if v in known else next(iter(known))), is_unknown


def _fit_otherwise(rows: Rows, truth: BoxTable) -> bool:
    """Tell whether all ids count the classes from 0 or 1, or are off by one.

    That numbering must name the classes of the results' images at least as often.
    """
    ids, known = rows.labels, truth.categories
    in_order = [known[key] for key in in_id_order(known)]
    numberings: list[Mapping[Any, Any]] = [dict(enumerate(in_order, n)) for n in (0, 1)]
    numberings += [
        {key + shift: label for key, label in known.items() if isinstance(key, int)}
        for shift in (-1, 1)
    ]
    owners = [truth.images.ids[at] for at in truth.columns.images.tolist()]
    classes = truth.labels[truth.columns.classes].tolist()
    present = set(zip(owners, classes, strict=True))
    sample = range(min(len(ids.codes), _SAMPLED_RESULTS))
    results = [(rows.images.at(row), ids.at(row)) for row in sample]

    def n_present(labels: Mapping[Any, Any]) -> int:
        return sum((image, labels.get(number)) in present for image, number in results)

    fitting = [labels for labels in numberings if labels.keys() >= set(ids.values)]
    return any(n_present(labels) >= n_present(known) for labels in fitting)


def _label_by_id(ids: Coded, truth: BoxTable, names: Names | None) -> Coded:
    """Label results by the `names` of their ids, or else by the truth's ids."""
    if None in ids.values:
        raise ReadError(f"{ids.place_of(None)}: the result has no 'category_id'.")
    if names is None and truth.numbering == "coco" and truth.categories:
        hint = " If they index a list of classes, pass it as "
        hint += option("prediction_names") + ", or if it is the truth's, pass "
        hint += option("first_class_id") + ". To leave such results out, pass "
        hint += option("check_input", False) + "."
        where = "the truth's categories"
        return look_up(ids, truth.categories, "category_id", where, hint)
    numbers = {as_index(value): value for value in ids.values}
    if names and numbers.keys() - names.keys() == {len(names)} and 0 not in numbers:
        raise ReadError(
            f"{ids.place_of(numbers[len(names)])}: the category_id {len(names)} is one "
            "past the last class. If ids count from 1, as Ultralytics' do, "
            "pass " + option("first_class_id", 1) + "."
        )
    return detection_labels(ids.map(str), truth, names)


def _stated_names(content: Content) -> Coded | None:
    """Return each result's id with its class name, if the file names its classes."""
    ids = content.category_ids
    if any(category.name for category in content.categories):
        pairs = {key: (key, name) for key, name in category_names(content).items()}
        return look_up(ids, pairs, "category_id", "the file's categories")
    if "category_name" not in content.columns:
        return None
    keys = map(ids.values.__getitem__, ids.codes.tolist())
    named = zip(keys, content.columns["category_name"], strict=True)
    stated = Coded.of(list(named), ids.place)
    for key, name in stated.values:
        if not name:
            problem = "the result has no 'category_name', but others do."
            raise ReadError(f"{stated.place_of((key, name))}: {problem}")
    return stated


def _label_by_name(stated: Coded, truth: BoxTable) -> Coded:
    """Label results by the pairs that `_stated_names` found."""
    if truth.numbering != "coco":
        return detection_labels(stated.map(lambda pair: pair[1]), truth, None)
    categories, known = truth.categories, _classes.known_labels(truth)
    if not any(isinstance(label, str) for label in categories.values()):
        return _label_by_id(stated.map(lambda pair: pair[0]), truth, None)

    def label(pair: tuple[Id, str]) -> str:
        key, name = pair[0], _classes.levelled(pair[1])
        # The id tells apart two classes of one name, and explains a name like "3".
        is_twin = categories.get(key) == f"{name} (id {key})"
        if is_twin or (name == str(key) and name not in known and key in categories):
            return categories[key]
        return name

    return stated.map(label)


def _by_file_number(
    name: str, images: Coded, truth: BoxTable
) -> Iterator[tuple[str, dict[str, Any]]]:
    """Ultralytics writes the image_id 7 for 0007.jpg."""
    if (index := ImageIndex(truth)).has_all(images.values):
        found = index.find(images)
        if set(found.values).issubset(truth.images.ids):
            message = f"{name}: the results would fit the truth far better if each "
            message += "image_id were the number in a file name. Write the truth's "
            message += "ids, or give each result a 'file_name'."
            yield message, {"images": found, "sizes": None}


def _numbering(
    rows: Rows, truth: BoxTable, names: Names | None, options: Options
) -> Names:
    """Return the name of each id, given the `names` of the classes from 0.

    Without a `first_class_id`, take the numbering whose range fits, or that finds
    far more.
    """
    ids, first = rows.labels, options.first_class_id
    numbers: list[Any] = [as_index(value) for value in ids.values]
    if first is None and names and 0 not in names:  # a mapping of the ids themselves
        return names
    if names is None and not truth.categories:
        classes = {0, *(n - (first or 0) for n in numbers if n is not None)}
        names = {n: str(n) for n in classes if n >= 0}
    lists = [names] if names else _lists_of_categories(truth)
    names, starts = lists[0], (1, 0) if first is None else (first,)
    candidates = [
        {n + start: name for n, name in listed.items()}
        for listed in lists
        for start in starts
    ]
    if 1 in starts and names.keys() == set(range(80)) and names[79] == "toothbrush":
        candidates.append({key: names[n] for n, key in enumerate(_classes.COCO_IDS)})
    # Numberings that agree on the ids in use are one.
    numberings = {tuple(map(c.get, numbers)): c for c in reversed(candidates)}
    fitting = [c for labels, c in numberings.items() if None not in labels]
    if not fitting:
        strays = ([v for v in ids.values if as_index(v) not in c] for c in candidates)
        stray = min(strays, key=len)[-1]
        raise ReadError(
            f"{ids.place_of(stray)}: the category_id {quote(stray)} is outside the "
            f"{len(names)} classes, counted from {' or '.join(map(str, starts))}. "
            "Check " + option("first_class_id") + ", or pass the model's own classes "
            "as " + option("prediction_names") + "."
        )
    if len(fitting) == 1:
        return fitting[0]
    votes = _votes(rows, completed_truth(truth, rows, options.image_sizes))
    counts = [sum(c.get(number) == label for number, label in votes) for c in fitting]
    *_, second, best = sorted(counts)
    if best > 2 * second and best - second >= min(_CLEAR_LEAD, len(truth.columns) / 2):
        return fitting[counts.index(best)]
    if len(lists) > 1:
        raise ReadError(
            f"{ids.place(0)}: the truth's category 0, {names[0]!r}, has no objects, "
            "and the boxes do not tell whether the model counts it. Pass the model's "
            "own classes as " + option("prediction_names") + "."
        )
    if first is not None:
        return candidates[0]
    raise ReadError(
        f"{ids.place(0)}: the category ids fit the classes in more than one way, and "
        "the boxes do not tell which is meant. If class 0 is written as 1, as by "
        "Ultralytics, pass " + option("first_class_id", 1) + ". For its older "
        "versions and YOLOv5, pass " + option("first_class_id", 0) + "."
    )


def _lists_of_categories(truth: BoxTable) -> list[Names]:
    """List the truth's classes, and again without a parent, which most models lack."""
    names = [str(truth.categories[key]) for key in in_id_order(truth.categories)]
    lists = [names, names[1:]] if _has_parent(truth) else [names]
    return [dict(enumerate(listed)) for listed in lists]


def _has_parent(truth: BoxTable) -> bool:
    """Tell whether category 0 is without objects, as the parent that Roboflow adds."""
    used = truth.labels.tolist()
    return bool(used) and 0 in truth.categories and truth.categories[0] not in used


def _votes(rows: Rows, truth: BoxTable) -> list[tuple[Any, str]]:
    """Pair the id of each object's most confident detection with the object's class.

    The others say little: at a low threshold, an object is found under many classes.
    """
    found, ids = sampled_boxes(rows, truth, len(truth.images))
    pairs = found.overlaps(as_boxes(truth.columns), 0.5)
    order = np.lexsort((-found.scores[pairs.detections], pairs.objects))
    pairs = pairs.take(order[begins_run(pairs.objects[order])])
    numbers = map(as_index, ids[found.classes[pairs.detections]].tolist())
    labels = truth.labels[truth.columns.classes[pairs.objects]].tolist()
    return list(zip(numbers, map(str, labels), strict=True))
