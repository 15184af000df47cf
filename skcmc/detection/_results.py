"""The result of evaluating detections."""

from typing import Any, Self

import numpy as np

from skcmc._arrays import Array, ratio, read_only, runs
from skcmc._labels import preview
from skcmc._resampling import Units
from skcmc._result import Result
from skcmc._tables import Table
from skcmc.detection._area_range import AreaRange
from skcmc.detection._bootstrap import ResampledFigure
from skcmc.detection._boxes import Boxes
from skcmc.detection._confusion import confusion_matrix
from skcmc.detection._errors import ErrorBreakdown, break_down
from skcmc.detection._figures import (
    Figure,
    headline_names,
    mean_of_defined,
    parse_figure,
)
from skcmc.detection._matches import FALSE_ALARM, HIT, IGNORED, Matches
from skcmc.detection._protocol import describe_protocol, iou_thresholds
from skcmc.detection._same_data import different_images, different_objects
from skcmc.detection._thresholds import ScoreThreshold, is_kept

_CLASSES_SHOWN = 25


class DetectionResult(Result):
    """The matches of all detections, as :func:`evaluate_detections` returns them.

    Its statistics are ``map``, ``map_<IoU in percent>`` and ``mar_<detections>``,
    and for COCO also ``map_small`` to ``mar_large``. Counts and curves are at the
    protocol's lowest IoU threshold.

    Examples
    --------
    >>> from skcmc import evaluate_detections
    >>> truth = [{"boxes": [[0, 0, 9, 9], [20, 20, 29, 29]], "labels": ["cat", "cat"]}]
    >>> found = [{"boxes": [[0, 0, 9, 9]], "labels": ["cat"], "scores": [0.8]}]
    >>> result = evaluate_detections(truth, found)
    >>> result.average_precision, result.fn
    (array([0.5]), array([1]))
    """

    def __init__(self, matches: Matches, labels: Array, truth: Boxes) -> None:
        self._matches = matches
        self._labels = labels
        self._truth = truth
        self._area_ranges: dict[int, AreaRange] = {}

    @property
    def labels(self) -> Array:
        """The classes, in the order of every array with one entry a class."""
        return read_only(self._labels)

    @property
    def average_precision(self) -> Array:
        """The AP of each class, over all IoU thresholds; NaN without ground truth."""
        return self._by_class(parse_figure("map", self._matches.protocol))

    @property
    def mean_average_precision(self) -> float:
        """The mean AP of the classes that have ground truth."""
        return mean_of_defined(self.average_precision)

    @property
    def tp(self) -> Array:
        """The true positives of each class."""
        return self._counts()[0]

    @property
    def fp(self) -> Array:
        """The false positives of each class."""
        return self._counts()[1]

    @property
    def fn(self) -> Array:
        """The missed objects of each class."""
        return self._counts()[2]

    def precision_recall_curve(self, label: Any) -> tuple[Array, Array, Array]:
        """Return one class's precision, recall and thresholds, not interpolated.

        As in :func:`sklearn.metrics.precision_recall_curve`, thresholds rise, and
        a last point of precision 1 and recall 0 has none. Recall is NaN for a class
        without ground truth.
        """
        codes = [i for i, known in enumerate(self._labels.tolist()) if known == label]
        if not codes:
            raise ValueError(
                f"Unknown label {label!r}. The classes are {preview(self._labels, 20)}."
            )
        scores, hits, kept = self._tally(codes[0], self._matches.groups_ties)
        recall = ratio(hits, self._area_range(0).curves.n_objects[codes[0]])
        return (
            np.append((hits / kept)[::-1], 1.0),
            np.append(recall[::-1], 0.0),
            scores[::-1],
        )

    def best_thresholds(self) -> dict[Any, float]:
        """Return, for each class, the score threshold with the best F1.

        Of equally good thresholds it is the highest, and for a class without a hit
        it is inf. Pass the dict as a `score_threshold`.
        """
        thresholds = {}
        n_objects = self._matches.n_objects()
        for code, label in enumerate(self._labels.tolist()):
            scores, hits, kept = self._tally(code, groups_ties=True)
            f1 = 2 * hits / (kept + n_objects[code])
            thresholds[label] = float(scores[f1.argmax()]) if f1.any() else np.inf
        return thresholds

    def confusion_matrix(self, score_threshold: ScoreThreshold = None) -> Array:
        """Count true classes (rows) against detected ones, with the background last.

        The diagonal holds the true positives. Of what is left, false positives are
        paired with missed objects of other classes, the highest scores first.

        Parameters
        ----------
        score_threshold : float or mapping, default=None
            Keep detections with at least this score: one number, or one for each
            class. None keeps all.

        Returns
        -------
        ndarray of shape (n_classes + 1, n_classes + 1)
            The counts, in the order of `labels`.
        """
        return confusion_matrix(self._matches, self._is_kept(score_threshold))

    def error_breakdown(self) -> ErrorBreakdown:
        """Sort the errors into kinds, and find the mAP that each kind costs."""
        return break_down(self._matches)

    def rows(self) -> dict[str, Array]:
        """Return columns for a data frame, with one row a class.

        They are ``label``, ``average_precision``, ``tp``, ``fp`` and ``fn``.
        """
        tp, fp, fn = self._counts()
        return {
            "label": self._labels.copy(),
            "average_precision": self.average_precision,
            "tp": tp,
            "fp": fp,
            "fn": fn,
        }

    def _tally(self, code: int, groups_ties: bool) -> tuple[Array, Array, Array]:
        """Return a class's falling scores, and the hits and detections down to each."""
        places = slice(*self._matches.class_bounds[code : code + 2])
        verdicts = self._matches.verdicts[places]
        scores = self._matches.scores[places][verdicts != IGNORED]
        hits = np.cumsum(verdicts[verdicts != IGNORED])
        kept = np.add(*runs(scores)) if groups_ties else np.arange(1, len(scores) + 1)
        return scores[kept - 1], hits[kept - 1], kept

    def _is_kept(self, score_threshold: ScoreThreshold) -> Array:
        matches = self._matches
        return is_kept(matches.scores, matches.classes, self._labels, score_threshold)

    def _counts(
        self, score_threshold: ScoreThreshold = None
    ) -> tuple[Array, Array, Array]:
        """Return TP, FP and FN. Dropping low scores changes no other match."""
        matches, kept = self._matches, self._is_kept(score_threshold)
        tp, fp = (
            np.bincount(
                matches.classes[kept & (matches.verdicts == v)],
                minlength=matches.n_classes,
            )
            for v in (HIT, FALSE_ALARM)
        )
        return tp, fp, matches.n_objects() - tp

    def _area_range(self, area: int) -> AreaRange:
        if area not in self._area_ranges:
            self._area_ranges[area] = AreaRange(self._matches, area)
        return self._area_ranges[area]

    def _is_undefined(self, figure: Figure) -> bool:
        has_no_sizes = figure.area > 0 and self._truth._images.are_normalized
        return has_no_sizes or not figure.thresholds.size or not self._labels.size

    def _by_class(self, figure: Figure) -> Array:
        if self._is_undefined(figure):
            return np.full(len(self._labels), np.nan)
        return self._area_range(figure.area).by_class(figure)

    def _headlines(self) -> list[str]:
        return headline_names(self._matches.protocol)

    def _statistic(self, name: str) -> float:
        return mean_of_defined(
            self._by_class(parse_figure(name, self._matches.protocol))
        )

    def _resampled(self, name: str) -> ResampledFigure:
        figure = parse_figure(name, self._matches.protocol)
        return ResampledFigure(self._area_range(figure.area), figure, len(self._truth))

    def _units(self, name: str) -> Units:
        return self._resampled(name).units()

    def _mismatch(self, other: Self) -> str | None:
        mine, theirs = self._matches, other._matches
        if (mine.protocol, mine.groups_ties) != (theirs.protocol, theirs.groups_ties):
            return f"the rules differ ({self._options()} against {other._options()})"
        return different_images(self._truth, other._truth) or different_objects(
            mine.truth, self._labels, theirs.truth, other._labels
        )

    def _options(self) -> str:
        ties = "group" if self._matches.groups_ties else "order"
        return f"{describe_protocol(self._matches.protocol)}, ties={ties!r}"

    def _tables(self) -> list[Table]:
        matches = self._matches
        title = (
            f"Detection: {len(self._truth)} images, "
            f"{matches.n_objects().sum()} objects, {len(matches.found)} detections"
        )
        columns = self.rows() | {"label": self._labels.astype(str)}
        rows: list[Any] = list(
            zip(*(c.tolist() for c in columns.values()), strict=True)
        )
        if len(rows) > _CLASSES_SHOWN:
            n_more = len(rows) - _CLASSES_SHOWN + 5
            rows[-n_more:] = [(f"({n_more} more in rows())", *[""] * 4)]
        counted_at = f"TP, FP and FN at IoU {iou_thresholds(matches.protocol)[0]:g}"
        return [
            Table(title, [self._options()], list(self.summary().items())),
            Table("By class", [counted_at], rows, ("class", "AP", "TP", "FP", "FN")),
        ]
