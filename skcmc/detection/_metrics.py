"""The public functions of detection."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from numpy.typing import ArrayLike

from skcmc._diagnostics._detections import check_matches
from skcmc._statistics._result import ScoreThreshold, keeps_warnings
from skcmc._storage import public
from skcmc._utils._arrays import Array
from skcmc._utils._validation import check_flag, check_option
from skcmc.detection._average_precision import mean_of_defined
from skcmc.detection._classes import ClassMap, choose_classes, encode_classes
from skcmc.detection._defaults import choose_iou_type, choose_protocol, choose_sigmas
from skcmc.detection._federated import (
    apply_federated_rules,
    cap_per_image,
    frequencies_of,
)
from skcmc.detection._geometries import BoxFormat
from skcmc.detection._input import as_sequence, read_tables
from skcmc.detection._items import Item
from skcmc.detection._matching import match
from skcmc.detection._protocol import DetectionProtocol, Rules
from skcmc.detection._results import DetectionResult, matches_of
from skcmc.detection._sides import Sides
from skcmc.detection._thresholds import Counts, count_by_class


@public
@keeps_warnings
def evaluate_detections(
    y_true: Sequence[Item],
    y_pred: Sequence[Item],
    *,
    protocol: str | DetectionProtocol = "auto",
    iou_threshold: float | Sequence[float] | None = None,
    interpolation: str | None = None,
    max_detections: int | None = None,
    box_format: BoxFormat = "auto",
    labels: ArrayLike | None = None,
    ties: str = "order",
    iou_type: str = "auto",
    sigmas: ArrayLike | None = None,
    mask_threshold: float | None = None,
    class_map: ClassMap = None,
    class_agnostic: bool = False,
    check_input: bool = True,
    label_frequencies: Mapping[Any, str] | None = None,
    groups: ArrayLike | None = None,
) -> DetectionResult:
    """Match detections to the ground truth once, and return every statistic.

    Parameters
    ----------
    y_true : sequence of dict
        One dict per image: ``"boxes"`` of shape (n, 4) and ``"labels"`` of shape (n,),
        and optionally ``"difficult"``, ``"iscrowd"``, ``"area"`` and ``"image_id"``.
        Values are lists, arrays or tensors on any device, and may be empty.
    y_pred : sequence of dict
        The detections of the same images: ``"boxes"``, ``"labels"`` and ``"scores"``.
    protocol : str or DetectionProtocol, default="auto"
        The rules of matching and averaging: "voc", "voc07", "coco", "lvis" or "dota".
        "auto" is the truth's own: "coco" for COCO and YOLO files, "lvis" for LVIS,
        "dota" for DOTA, and "voc" for the rest, dicts and tables among them. For YOLO
        files it has no cap on detections. "lvis" needs each image's ``"neg_labels"``
        in `y_true`, and reads its ``"not_exhaustive_labels"`` and ``"ignore"``.
    iou_threshold : float or sequence of float, default=None
        Replaces the protocol's IoU thresholds.
    interpolation : {"all-point", "11-point", "101-point", "none"}, default=None
        Replaces the protocol's. "none" sums the precision at each hit and divides
        by the number of objects.
    max_detections : int, default=None
        Replaces the protocol's cap on the detections of each image and class, or
        with "lvis" of each image.
    box_format : str or pair of str, default="auto"
        "xyxy", "xywh" or "cxcywh"; "xyxy_inclusive" for pixel indices whose width is
        x2 - x1 + 1; "xywh_inclusive" where x + w is the last pixel. A pair gives the
        truth's and the detections'. Oriented boxes are corners, or "cxcywhr". "auto"
        is "xyxy", but refuses boxes that clearly have another layout.
    labels : array-like, default=None
        The classes to evaluate, in order. By default all that occur, sorted.
    ties : {"order", "group"}, default="order"
        "order" ranks equal scores by image, then input order, as the reference
        tools do. "group" gives them one threshold, so input order never matters.
    iou_type : {"auto", "bbox", "segm", "keypoints", "obb"}, default="auto"
        The geometry. "auto" is what a reader read; for other dicts, the boxes if the
        detections have any, or else the one kind of shape that both sides hold. It
        decides which entry of each image's dict is judged:

        - "segm": ``"masks"``, as a boolean array of shape (n, h, w), or a list of COCO
          RLE dicts or polygon lists. Polygons need ``"image_size"``: width, height.
        - "keypoints": ``"keypoints"`` of shape (n, k, 3), or (n, k, 2) if all are
          labelled. An object needs its ``"area"``, or else its box. The "coco"
          protocol then counts 20 detections.
        - "obb": ``"boxes"`` of shape (n, 8) or (n, 4, 2) for corners, or (n, 5) for
          "cxcywhr": centre, width, height and an angle in radians.
    sigmas : array-like of shape (k,), default=None
        The tolerance of each keypoint. By default those that Ultralytics takes for
        YOLO's truth, and otherwise COCO's, for 17 points.
    mask_threshold : float, default=None
        A pixel of a detected mask is set if its value is over this, such as 0.5 for
        Mask R-CNN. By default, masks must hold only 0 and 1.
    class_map : mapping or pair of mappings, default=None
        Renames or merges the detections' classes, all at once and before anything
        else. A pair is the truth's mapping and the detections'. Any mapping, also an
        empty one, turns off the checks of class names and numbers.
    class_agnostic : bool, default=False
        Whether all boxes are one class, "object", as with pycocotools' ``useCats=0``.
    check_input : bool, default=True
        Whether to refuse input that is clearly being misread, and to leave padding
        rows and repeated images out of dicts. False takes the input as it is.
    label_frequencies : mapping, default=None
        For ``map_rare``, ``map_common`` and ``map_frequent``, each class's "r", "c" or
        "f". By default those of the LVIS file that `y_true` was read from.
    groups : array-like of shape (n_images,), default=None
        The clip, patient or site of each image. Intervals and :func:`compare` then
        resample whole groups. No statistic changes.

    Returns
    -------
    DetectionResult
        Later changes to the inputs do not affect it.

    See Also
    --------
    detection_average_precision_score : The mAP as a single number.
    DetectionAPDisplay : Draw the precision-recall curves.
    skcmc.io.read_coco : Read both arguments from COCO's files.

    References
    ----------
    M. Everingham et al., "The PASCAL Visual Object Classes (VOC) Challenge", IJCV
    88(2), 2010.

    T.-Y. Lin et al., "Microsoft COCO: Common Objects in Context", ECCV 2014.

    Examples
    --------
    >>> from skcmc import evaluate_detections
    >>> truth = [{"boxes": [[0, 0, 9, 9], [20, 20, 29, 29]], "labels": ["cat", "dog"]}]
    >>> found = [{"boxes": [[0, 0, 9, 8]], "labels": ["cat"], "scores": [0.8]}]
    >>> evaluate_detections(truth, found)
    Detection: 1 image, 2 objects, 1 detection
    protocol='voc', IoU > 0.5, interpolation='all-point', ties='order'
      map  0.5000
    <BLANKLINE>
    By class
    TP, FP and FN at IoU 0.5
      class      AP  TP  FP  FN
      cat    1.0000   1   0   0
      dog    0.0000   0   0   1
    """
    check_option("ties", ties, ("order", "group"))
    check_flag("check_input", check_input)
    y_true, y_pred = as_sequence(y_true), as_sequence(y_pred)
    iou_type = choose_iou_type(iou_type, y_true, y_pred, box_format)
    states_protocol = protocol != "auto"
    protocol = choose_protocol(
        protocol,
        y_true,
        iou_type,
        iou_threshold=iou_threshold,
        interpolation=interpolation,
        max_detections=max_detections,
    )
    rules = Rules.of(protocol, iou_type, choose_sigmas(sigmas, y_true, iou_type))
    tables = read_tables(
        y_true,
        y_pred,
        iou_type,
        box_format,
        is_lvis=rules.is_federated,
        mask_threshold=mask_threshold,
    )
    sides = Sides.of(*tables, rules, class_map, groups)
    if check_input:
        sides = sides.checked(y_true, y_pred, rules, states_protocol)
    unmerged = sides.truth, sides.detected
    if check_flag("class_agnostic", class_agnostic):
        sides, labels = sides.as_one_class(rules, labels), None
    truth, detected = sides.truth, sides.detected
    classes = choose_classes(labels, truth, detected)

    objects, detections, groups_ties = truth.columns, detected.columns, ties == "group"
    if rules.is_federated:
        detections = cap_per_image(detections, protocol.max_detections, groups_ties)
    objects = encode_classes(truth, objects, classes)
    detections = encode_classes(detected, detections, classes)
    if rules.is_federated:
        objects, detections = apply_federated_rules(
            objects, detections, truth.images, classes
        )
    matches = match(objects, detections, classes, truth.images, rules, groups_ties)
    if label_frequencies is None:
        label_frequencies = truth.label_frequencies
    matches = replace(
        matches,
        frequencies=frequencies_of(
            label_frequencies, classes, matches.n_objects[0] > 0
        ),
        check_input=sides.is_checked,
    )
    if sides.is_checked:
        check_matches(matches, *unmerged, detections, class_agnostic)
    return DetectionResult(matches, sides.source, sides.notes)


@public
def detection_average_precision_score(
    y_true: Sequence[Item],
    y_pred: Sequence[Item],
    *,
    protocol: str | DetectionProtocol = "auto",
    iou_threshold: float | Sequence[float] | None = None,
    interpolation: str | None = None,
    max_detections: int | None = None,
    box_format: BoxFormat = "auto",
    labels: ArrayLike | None = None,
    ties: str = "order",
    iou_type: str = "auto",
    sigmas: ArrayLike | None = None,
    mask_threshold: float | None = None,
    class_map: ClassMap = None,
    class_agnostic: bool = False,
    check_input: bool = True,
    average: str | None = "macro",
) -> float | Array:
    """Return the mean average precision (mAP) of detections.

    Unlike :func:`sklearn.metrics.average_precision_score`, it counts the objects
    that were never detected.

    Parameters
    ----------
    y_true, y_pred : sequence of dict
        The ground truth and the detections, with one dict per image.
    protocol, iou_threshold, interpolation, max_detections, box_format, labels, \
    ties, iou_type, sigmas, mask_threshold, class_map, class_agnostic, check_input
        As in :func:`evaluate_detections`.
    average : {"macro", "weighted"} or None, default="macro"
        The mean over classes, that mean weighted by their objects, or each AP.

    Returns
    -------
    float or ndarray of shape (n_classes,)
        A class without ground truth has AP NaN and stays out of the mean.

    See Also
    --------
    evaluate_detections : Every statistic, with curves and error bars.
    detection_f1_score : Judge one score threshold.

    Examples
    --------
    >>> from skcmc import detection_average_precision_score
    >>> truth = [{"boxes": [[0, 0, 9, 9], [20, 20, 29, 29]], "labels": [1, 1]}]
    >>> found = [{"boxes": [[0, 0, 9, 9]], "labels": [1], "scores": [0.8]}]
    >>> detection_average_precision_score(truth, found)
    0.5
    """
    check_option("average", average, ("macro", "weighted", None))
    result = evaluate_detections(
        y_true,
        y_pred,
        protocol=protocol,
        iou_threshold=iou_threshold,
        interpolation=interpolation,
        max_detections=max_detections,
        box_format=box_format,
        labels=labels,
        ties=ties,
        iou_type=iou_type,
        sigmas=sigmas,
        mask_threshold=mask_threshold,
        class_map=class_map,
        class_agnostic=class_agnostic,
        check_input=check_input,
    )
    return _average_classes(result.average_precision, average, result)


@public
def detection_f1_score(
    y_true: Sequence[Item],
    y_pred: Sequence[Item],
    *,
    score_threshold: ScoreThreshold = None,
    protocol: str | DetectionProtocol = "auto",
    iou_threshold: float | Sequence[float] | None = None,
    max_detections: int | None = None,
    box_format: BoxFormat = "auto",
    labels: ArrayLike | None = None,
    ties: str = "order",
    iou_type: str = "auto",
    sigmas: ArrayLike | None = None,
    mask_threshold: float | None = None,
    class_map: ClassMap = None,
    class_agnostic: bool = False,
    check_input: bool = True,
    average: str | None = "macro",
) -> float | Array:
    """Return the F1 of detections, at the protocol's lowest IoU threshold.

    Unlike mAP, it falls when weak detections are kept, so it can choose a threshold.

    Parameters
    ----------
    y_true, y_pred : sequence of dict
        The ground truth and the detections, with one dict per image.
    score_threshold : float or mapping, default=None
        Keep detections with at least this score: one number, or one for each
        class. None keeps all.
    protocol, iou_threshold, max_detections, box_format, labels, ties, iou_type, \
    sigmas, mask_threshold, class_map, class_agnostic, check_input
        As in :func:`evaluate_detections`.
    average : {"macro", "weighted", "micro"} or None, default="macro"
        The mean over classes, that mean weighted by their objects, the F1 of
        their summed counts, or each F1.

    Returns
    -------
    float or ndarray of shape (n_classes,)
        A class without ground truth has F1 NaN and stays out of the mean; only
        "micro" counts its false positives.

    Examples
    --------
    >>> from skcmc import detection_f1_score
    >>> truth = [{"boxes": [[0, 0, 9, 9]], "labels": [1]}]
    >>> boxes = [[0, 0, 9, 9], [20, 20, 29, 29]]
    >>> found = [{"boxes": boxes, "labels": [1, 1], "scores": [0.8, 0.3]}]
    >>> round(detection_f1_score(truth, found), 2)
    0.67
    >>> detection_f1_score(truth, found, score_threshold=0.5)
    1.0
    """
    check_option("average", average, ("macro", "weighted", "micro", None))
    result = evaluate_detections(
        y_true,
        y_pred,
        protocol=protocol,
        iou_threshold=iou_threshold,
        max_detections=max_detections,
        box_format=box_format,
        labels=labels,
        ties=ties,
        iou_type=iou_type,
        sigmas=sigmas,
        mask_threshold=mask_threshold,
        class_map=class_map,
        class_agnostic=class_agnostic,
        check_input=check_input,
    )
    counts = count_by_class(matches_of(result), score_threshold)
    if average == "micro":
        return float(Counts(*(column.sum() for column in counts)).f1())
    return _average_classes(counts.f1(), average, result)


@public
def detection_confusion_matrix(
    y_true: Sequence[Item],
    y_pred: Sequence[Item],
    *,
    score_threshold: ScoreThreshold = None,
    protocol: str | DetectionProtocol = "auto",
    iou_threshold: float | Sequence[float] | None = None,
    max_detections: int | None = None,
    box_format: BoxFormat = "auto",
    labels: ArrayLike | None = None,
    ties: str = "order",
    iou_type: str = "auto",
    sigmas: ArrayLike | None = None,
    mask_threshold: float | None = None,
    class_map: ClassMap = None,
    class_agnostic: bool = False,
    check_input: bool = True,
) -> Array:
    """Count true classes (rows) against detected ones, with the background last.

    Boxes are matched within each class first, at the protocol's lowest IoU
    threshold, so the diagonal holds the true positives. Of what is left, false
    positives are paired with missed objects of other classes.

    Parameters
    ----------
    y_true, y_pred : sequence of dict
        The ground truth and the detections, with one dict per image.
    score_threshold : float or mapping, default=None
        Keep detections with at least this score: one number, or one for each
        class. None keeps all.
    protocol, iou_threshold, max_detections, box_format, labels, ties, iou_type, \
    sigmas, mask_threshold, class_map, class_agnostic, check_input
        As in :func:`evaluate_detections`.

    Returns
    -------
    ndarray of shape (n_classes + 1, n_classes + 1)
        The last column holds the objects without a detection, and the last row
        the detections without an object.

    Examples
    --------
    >>> from skcmc import detection_confusion_matrix
    >>> truth = [{"boxes": [[0, 0, 9, 9], [20, 20, 29, 29]], "labels": ["cat", "dog"]}]
    >>> found = [{"boxes": [[0, 0, 9, 9]], "labels": ["dog"], "scores": [0.8]}]
    >>> detection_confusion_matrix(truth, found)
    array([[0, 1, 0],
           [0, 0, 1],
           [0, 0, 0]])
    """
    result = evaluate_detections(
        y_true,
        y_pred,
        protocol=protocol,
        iou_threshold=iou_threshold,
        max_detections=max_detections,
        box_format=box_format,
        labels=labels,
        ties=ties,
        iou_type=iou_type,
        sigmas=sigmas,
        mask_threshold=mask_threshold,
        class_map=class_map,
        class_agnostic=class_agnostic,
        check_input=check_input,
    )
    return result.confusion_matrix(score_threshold)


def _average_classes(
    values: Array, average: str | None, result: DetectionResult
) -> float | Array:
    """Average one value per class, leaving out NaN."""
    if average is None:
        return values
    weights = matches_of(result).n_objects[0] if average == "weighted" else None
    return mean_of_defined(values, weights)
