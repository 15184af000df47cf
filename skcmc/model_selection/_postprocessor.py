"""Tuning a detector's score threshold and NMS without running it again."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import compress
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator

from skcmc._diagnostics._detections import check_angles, check_sigma_scale
from skcmc._statistics._result import ScoreThreshold
from skcmc._storage import StoredParameters, public
from skcmc._utils._arrays import Array
from skcmc._utils._validation import as_array, check_flag, check_fraction
from skcmc.detection._classes import ONE_CLASS, ClassMap, check_class_map, renamed
from skcmc.detection._defaults import choose_iou_type, choose_protocol, choose_sigmas
from skcmc.detection._geometries import BoxFormat, check_box_formats, geometry_of
from skcmc.detection._input import as_items, as_sequence, as_table
from skcmc.detection._items import Item
from skcmc.detection._metrics import detection_f1_score
from skcmc.detection._protocol import DetectionProtocol
from skcmc.detection._suppression import is_unsuppressed
from skcmc.detection._table import Boxes, BoxTable
from skcmc.detection._thresholds import is_kept
from skcmc.model_selection._base_scorer import final_step

_BOX_KEYS = ("boxes", "labels", "scores", "tie_order", "box_area")
_IMAGE_KEYS = (
    "image_id",
    "file_name",
    "image_size",
    "normalized",
    "sigmas",
    "protocol",
    "is_capped",
    "iou_type",
)


@public
class DetectionPostprocessor(StoredParameters, BaseEstimator):
    """Filter raw detections by score, and by non-maximum suppression (NMS).

    ``X`` is a detector's stored output, one dict per image, so a search tunes the
    filter without running the detector again. It learns nothing in :meth:`fit`.

    Parameters
    ----------
    score_threshold : float or mapping, default=None
        Keep detections with at least this score: one number, or one for each
        class, such as :meth:`DetectionResult.best_thresholds`. None keeps all.
    nms_iou : float, default=None
        Drop a box whose IoU with a better, kept box of its image and class
        exceeds this. None drops none.
    box_format : str or pair of str, default="auto"
        The layout, as in :func:`evaluate_detections`. A pair gives that of ``y``
        and that of ``X``.
    protocol : str or DetectionProtocol, default="auto"
        The rules by which :meth:`score` matches boxes.
    iou_type, sigmas
        As in :func:`evaluate_detections`. NMS measures that geometry's overlap, which
        for keypoints is the OKS at the scale of the better pose.
    class_map : mapping or pair of mappings, default=None
        As in :func:`evaluate_detections`. The classes are renamed before the filter,
        and :meth:`predict` returns the new ones.
    class_agnostic : bool, default=False
        Whether NMS, and :meth:`score`, take all boxes as one class.
    check_input : bool, default=True
        As in :func:`evaluate_detections`.

    Examples
    --------
    >>> from skcmc import DetectionPostprocessor
    >>> boxes = [[0, 0, 9, 9], [0, 0, 9, 8], [20, 20, 29, 29]]
    >>> raw = [{"boxes": boxes, "labels": [1, 1, 1], "scores": [0.9, 0.8, 0.1]}]
    >>> DetectionPostprocessor(score_threshold=0.5, nms_iou=0.5).predict(raw)
    [{'boxes': array([[0, 0, 9, 9]]), 'labels': array([1]), 'scores': array([0.9])}]
    """

    def __init__(
        self,
        *,
        score_threshold: ScoreThreshold = None,
        nms_iou: float | None = None,
        box_format: BoxFormat = "auto",
        protocol: str | DetectionProtocol = "auto",
        iou_type: str = "auto",
        sigmas: ArrayLike | None = None,
        class_map: ClassMap = None,
        class_agnostic: bool = False,
        check_input: bool = True,
    ) -> None:
        self.score_threshold = score_threshold
        self.nms_iou = nms_iou
        self.box_format = box_format
        self.protocol = protocol
        self.iou_type = iou_type
        self.sigmas = sigmas
        self.class_map = class_map
        self.class_agnostic = class_agnostic
        self.check_input = check_input

    def fit(self, X: Sequence[Item], y: Sequence[Item] | None = None) -> Self:
        """Check the parameters.

        Parameters
        ----------
        X, y : sequence of dict
            Not used.

        Returns
        -------
        DetectionPostprocessor
            This estimator.
        """
        choose_protocol(self.protocol, [], "bbox")
        self.predict([])
        return self

    def predict(self, X: Sequence[Item]) -> Sequence[Item]:
        """Return the detections that pass, in their own order and box format.

        Parameters
        ----------
        X : sequence of dict
            The raw detections of each image.

        Returns
        -------
        list of dict, or Boxes if `X` is
            Dicts have the keys that skcmc reads. Others are left out, such as
            masks under another `iou_type`.
        """
        X = as_sequence(X)
        iou_type = choose_iou_type(self.iou_type, [], X, self.box_format)
        if self.iou_type == "auto" and self.sigmas is not None and not X:
            iou_type = "keypoints"
        key = geometry_of(iou_type).key
        images = X if isinstance(X, Boxes) else as_items("X", X, key, scored=True)
        box_format = check_box_formats(self.box_format, iou_type)[1]
        table = as_table("X", images, box_format, scored=True, iou_type=iou_type)
        sigmas = choose_sigmas(self.sigmas, X, iou_type)
        if check_flag("check_input", self.check_input):
            check_sigma_scale(sigmas)
            if box_format == "cxcywhr":
                check_angles("X", images)
        mapping = check_class_map(self.class_map)[1]
        table = renamed(table, mapping)
        rows = self._passing_rows(table, sigmas)
        if isinstance(images, Boxes):
            return Boxes(replace(table, columns=table.columns.take(rows)))
        passes = np.zeros(len(table.columns), dtype=bool)
        passes[rows] = True
        starts = table.columns.images.searchsorted(np.arange(1, len(images)))
        if mapping:
            labels = np.split(table.labels[table.columns.classes], starts)
            images = [{**i, "labels": n} for i, n in zip(images, labels, strict=False)]
        by_image = zip(images, np.split(passes, starts), strict=False)
        return [_filter(key, item, flags) for item, flags in by_image]

    def score(self, X: Sequence[Item], y: Sequence[Item]) -> float:
        """Return the mean F1 over classes of the detections that pass.

        It is F1 because no score threshold can raise mAP. To choose `nms_iou` by
        mAP, give the search ``make_scorer(detection_average_precision_score)``.

        Parameters
        ----------
        X : sequence of dict
            The raw detections of each image.
        y : sequence of dict
            The ground truth of each image.

        Returns
        -------
        float
            What :func:`detection_f1_score` gives.
        """
        return float(detection_f1_score(y, self.predict(X), **evaluation_options(self)))

    def _passing_rows(self, table: BoxTable, sigmas: tuple[float, ...] | None) -> Array:
        shapes = table.columns.shapes.with_sigmas(sigmas)
        columns, labels = replace(table.columns, shapes=shapes), table.labels
        is_agnostic = check_flag("class_agnostic", self.class_agnostic)
        threshold = self.score_threshold
        if is_agnostic and isinstance(threshold, Mapping):  # from `best_thresholds`
            threshold = threshold.get(ONE_CLASS.item(), threshold)
        rows = np.flatnonzero(
            is_kept(columns.scores, columns.classes, labels, threshold)
        )
        if self.nms_iou is None:
            return rows
        max_iou = check_fraction("nms_iou", self.nms_iou)
        if len(rows) < len(columns):
            columns = columns.take(rows)
        n_classes = None if is_agnostic else len(labels)
        return rows[is_unsuppressed(columns, n_classes, max_iou)]

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.requires_fit = False
        tags.input_tags.two_d_array = False
        return tags


def evaluation_options(estimator: Any) -> dict[str, Any]:
    """Return the options to evaluate a postprocessor, or a search over one, with."""
    if not isinstance(estimator := final_step(estimator), DetectionPostprocessor):
        return {}
    options = estimator.get_params()
    del options["score_threshold"], options["nms_iou"]
    if estimator.class_map is not None:  # `predict` renames the detections' classes
        options["class_map"] = check_class_map(estimator.class_map)[0], None
    return options


def _filter(shapes: str, item: Item, passes: Array) -> dict[str, Any]:
    columns: dict[str, Any] = {
        key: as_array(key, item[key]) for key in _BOX_KEYS if key in item
    }
    if "boxes" in columns and columns["boxes"].ndim < 2:
        columns["boxes"] = columns["boxes"].reshape(-1, 4)
    # A reader's areas are stale, and unused, once the caller has removed boxes.
    kept = {key: v[passes] for key, v in columns.items() if v.shape[:1] == passes.shape}
    if shapes not in kept:  # a list of masks may mix forms that make no array
        entry = item[shapes]
        if isinstance(entry, list | tuple):
            kept[shapes] = list(compress(entry, passes))
        else:
            kept[shapes] = as_array(shapes, entry)[passes]
    return kept | {key: item[key] for key in _IMAGE_KEYS if key in item}
