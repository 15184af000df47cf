"""The result of evaluating detections.

Some methods import what only they need, to keep the command quick to start.
"""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import asdict, replace
from typing import TYPE_CHECKING, Any, Self

import numpy as np
from numpy.typing import ArrayLike

from skcmc._diagnostics._box_images import check_image_count
from skcmc._statistics._intervals import Estimate
from skcmc._statistics._result import GroupFacts, Result, ScoreThreshold
from skcmc._statistics._table import DETECTION, Statistic, as_names
from skcmc._storage import State, _schema, public
from skcmc._utils._arrays import Array, ratio, read_only
from skcmc._utils._labels import encode, preview
from skcmc._utils._printing import Table, describe_counts
from skcmc._utils._validation import check_fraction, check_option, to_host
from skcmc.detection._average_precision import AreaRanges
from skcmc.detection._bootstrap import ClassMean
from skcmc.detection._match_table import Matches
from skcmc.detection._matching import in_coordinate_order, match
from skcmc.detection._protocol import DetectionProtocol, Rules
from skcmc.detection._statistics import FUNCTIONS, mean_ap
from skcmc.detection._table import BoxColumns, Images, Listing, Source
from skcmc.detection._thresholds import (
    confusion_matrix,
    count_by_class,
    count_by_score,
)

if TYPE_CHECKING:
    from skcmc._statistics._groups import GroupResults
    from skcmc.detection._errors import ErrorBreakdown

_CLASSES_SHOWN = 25


@public
class DetectionResult(Result):
    """The matches of all detections, as :func:`evaluate_detections` returns them.

    Its statistics are ``map``, ``map_<IoU in percent>``, ``mar_<detections>``,
    ``max_f1``, ``lamr`` and ``sensitivity@<false positives per image>``, and for COCO
    also ``map_small`` to ``mar_large``. Recall at one IoU is
    ``mar_<detections>_<IoU in percent>``, and LVIS adds ``map_rare``, ``map_common``
    and ``map_frequent``. At a score threshold it has ``precision``, ``recall`` and
    ``f1``. All but ``map`` and ``mar`` are at the protocol's lowest IoU threshold, as
    are counts and curves.

    Examples
    --------
    >>> from skcmc import evaluate_detections
    >>> truth = [{"boxes": [[0, 0, 9, 9], [20, 20, 29, 29]], "labels": ["cat", "cat"]}]
    >>> found = [{"boxes": [[0, 0, 9, 9]], "labels": ["cat"], "scores": [0.8]}]
    >>> result = evaluate_detections(truth, found)
    >>> result.average_precision, result.fn
    (array([0.5]), array([1]))
    """

    _families = (DETECTION,)

    def __init__(
        self, matches: Matches, source: Source, notes: tuple[str, ...] = ()
    ) -> None:
        self._table, self._source = matches, source
        self._notes = notes
        self._areas = AreaRanges(matches)

    @property
    def labels(self) -> Array:
        """The classes, in the order of every array with one entry per class."""
        return read_only(self._table.labels)

    @property
    def average_precision(self) -> Array:
        """The AP of each class, over all IoU thresholds; NaN without ground truth."""
        return mean_ap(self._areas).by_class

    @property
    def mean_average_precision(self) -> float:
        """The mean AP of the classes that have ground truth."""
        return mean_ap(self._areas).value

    @property
    def tp(self) -> Array:
        """The true positives of each class."""
        return count_by_class(self._table).tp

    @property
    def fp(self) -> Array:
        """The false positives of each class."""
        return count_by_class(self._table).fp

    @property
    def fn(self) -> Array:
        """The missed objects of each class."""
        return count_by_class(self._table).fn

    def precision_recall_curve(self, label: Any) -> tuple[Array, Array, Array]:
        """Return one class's precision, recall and thresholds, not interpolated.

        As in :func:`sklearn.metrics.precision_recall_curve`, thresholds ascend, and
        a last point of precision 1 and recall 0 has none. Recall is NaN for a class
        without ground truth.
        """
        matches, code = self._table, self._code(label)
        scores, (tp, fp, fn) = count_by_score(matches, code, matches.groups_ties)
        return (
            np.append((tp / (tp + fp))[::-1], 1.0),
            np.append(ratio(tp, tp + fn)[::-1], 0.0),
            scores[::-1],
        )

    def froc_curve(self, label: Any = None) -> tuple[Array, Array, Array]:
        """Return the free-response ROC: recall over false positives per image.

        Parameters
        ----------
        label : int or str, default=None
            The class. None pools the boxes of all classes.

        Returns
        -------
        false_positives_per_image, recall, thresholds : ndarray
            One point for each distinct score, descending. As in
            :func:`sklearn.metrics.roc_curve`, a first threshold of inf keeps nothing.

        Examples
        --------
        >>> from skcmc import evaluate_detections
        >>> truth = [{"boxes": [[0, 0, 9, 9]], "labels": [1]}]
        >>> boxes = [[20, 20, 29, 29], [0, 0, 9, 9]]
        >>> found = [{"boxes": boxes, "labels": [1, 1], "scores": [0.8, 0.3]}]
        >>> evaluate_detections(truth, found).froc_curve()
        (array([0., 1., 1.]), array([0., 0., 1.]), array([inf, 0.8, 0.3]))
        """
        matches, code = self._table, None if label is None else self._code(label)
        check_image_count(matches, "froc_curve")
        scores, (tp, fp, _) = count_by_score(matches, code, groups_ties=True)
        n_objects = matches.n_objects[0][code].sum()
        return (
            np.append(0, fp) / len(matches.images),
            ratio(np.append(0, tp), n_objects),
            np.insert(scores, 0, np.inf),
        )

    def best_threshold(self, min_precision: float | None = None) -> float:
        """Return the one score threshold for all classes that gives ``max_f1``.

        With `min_precision`, return the one with the best ``recall`` of those whose
        ``precision`` is at least that. Of equally good thresholds it is the highest.
        If none gives a hit, or none is precise enough, it is inf, which keeps nothing.
        """
        from skcmc.detection._operating_points import best_threshold

        if min_precision is not None:
            min_precision = check_fraction("min_precision", min_precision)
        return best_threshold(self._table, min_precision)

    def best_thresholds(self) -> dict[Any, float]:
        """Return, for each class, the score threshold with the best F1.

        Of equally good thresholds it is the highest, and for a class without a hit
        it is inf. Pass the dict as a `score_threshold`.
        """
        thresholds = {}
        for code, label in enumerate(self.labels.tolist()):
            scores, counts = count_by_score(self._table, code, groups_ties=True)
            best = scores[counts.f1().argmax()] if counts.tp.any() else np.inf
            thresholds[label] = float(best)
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
        return confusion_matrix(self._table, score_threshold)

    def error_breakdown(self) -> ErrorBreakdown:
        """Sort the errors into kinds, and find the mAP that each kind costs."""
        from skcmc.detection._errors import break_down

        return break_down(self._table)

    def rows(
        self,
        by: str = "class",
        *,
        statistics: str | Iterable[str] | None = None,
        score_threshold: ScoreThreshold = None,
    ) -> dict[str, Array]:
        """Return columns for a data frame, at the protocol's lowest IoU threshold.

        Parameters
        ----------
        by : {"class", "image", "detection", "object"}, default="class"
            What a row stands for. Every box that was given keeps its row, in order.
        statistics : list of str, default=None
            With ``by="class"``, more columns, such as ``["map_50", "mar_100"]``. The
            mean of each is the value in ``summary``, so ``max_f1`` is each class's
            F1 at the one :meth:`best_threshold`.
        score_threshold : float or mapping, default=None
            Keep detections with at least this score: one number, or one for each
            class. It changes counts, outcomes, ``precision``, ``recall`` and ``f1``,
            and never AP.

        Returns
        -------
        dict of str to ndarray
            - By class: ``label``, ``average_precision``, ``tp``, ``fp`` and ``fn``.
            - By image: ``image``, ``tp``, ``fp`` and ``fn``, with ``image_id`` and
              ``file_name`` if they are known.
            - By detection: ``image``, ``index``, ``label``, ``score``, ``outcome``
              ("tp", "fp" or "ignored"), ``object``, ``iou`` and ``error``.
            - By object: ``image``, ``index``, ``label``, ``outcome`` ("tp", "fn" or
              "ignored") and the ``detection`` that found it.

        Notes
        -----
        ``image`` is a position in `y_true`. ``index``, ``object`` and ``detection``
        are positions in that image's own lists, or -1. A false positive's ``error``
        is its kind in :class:`ErrorBreakdown`, and its ``object`` and ``iou`` are
        those that decided the kind. A detection is ignored if it is under the
        threshold, past the cap or outside `labels`, or if its ``object`` is one that
        does not count, such as a crowd.

        Examples
        --------
        >>> from skcmc import evaluate_detections
        >>> truth = [{"boxes": [[0, 0, 9, 9], [20, 20, 29, 29]], "labels": [1, 2]}]
        >>> found = [truth[0] | {"labels": [1, 1], "scores": [0.9, 0.8]}]
        >>> rows = evaluate_detections(truth, found).rows("detection")
        >>> [rows[key].tolist() for key in ("outcome", "error", "object")]
        [['tp', 'fp'], ['', 'class'], [0, 1]]
        """
        check_option("by", by, ("class", "image", "detection", "object"))
        if by != "class":
            from skcmc.detection._rows import ROWS

            if statistics is not None:
                raise ValueError(
                    f"statistics are given by class, not by {by}. Pass by='class', or "
                    "call by_group for the statistics of some images."
                )
            return ROWS[by](self._table, self._source, score_threshold)
        columns = {
            "label": self.labels.copy(),
            "average_precision": self.average_precision,
            **count_by_class(self._table, score_threshold)._asdict(),
        }
        if statistics is None:
            return columns
        for name in as_names(statistics):
            mean = self._estimate(name, score_threshold)
            undefined = np.full(len(self.labels), np.nan)
            columns[name] = mean.by_class if isinstance(mean, ClassMean) else undefined
        return columns

    def by_group(self, groups: ArrayLike) -> GroupResults[Self]:
        """Return the result of each group of images. Nothing is matched again.

        Parameters
        ----------
        groups : array-like of shape (n_images,)
            The group of each image, such as its camera or its time of day.

        Returns
        -------
        GroupResults
            A mapping from group to result, which prints as one table. Each result
            keeps all `labels`, and its rows still point into the whole of `y_true`.

        Examples
        --------
        >>> from skcmc import evaluate_detections
        >>> truth = [{"boxes": [[0, 0, 9, 9]], "labels": ["cat"]}] * 2
        >>> found = [truth[0] | {"scores": [0.8]}, dict(boxes=[], labels=[], scores=[])]
        >>> evaluate_detections(truth, found).by_group(["day", "night"])
        Detection by group
        protocol='voc', IoU > 0.5, interpolation='all-point', ties='order'
          group  n_images  n_objects     map
          day           1          1  1.0000
          night         1          1  0.0000
        """
        from skcmc._statistics._groups import Grouping
        from skcmc.detection._rows import split

        positions, *_, n_given = self._source
        grouping = Grouping(groups, n_given or len(positions), "image")
        if n_given:
            grouping = grouping.of_samples(positions)
        return grouping.results(
            type(self)(*part, self._notes)
            for part in split(self._table, self._source, grouping.codes)
        )

    def _code(self, label: Any) -> int:
        label = to_host(label)
        codes: Any = np.flatnonzero(self.labels == label) if np.ndim(label) == 0 else []
        if not len(codes):
            raise ValueError(
                f"Unknown label {label!r}. The classes are {preview(self.labels, 20)}."
            )
        return int(codes[0])

    def _group_facts(self) -> GroupFacts:
        matches = self._table
        n_objects = int(matches.n_objects[0].sum())
        sizes = {"n_images": len(matches.images), "n_objects": n_objects}
        # No `lead`: its confidence interval would make printing slow.
        return GroupFacts("Detection", [self._options()], sizes, lead=None)

    def _settings(self) -> dict[str, object]:
        matches, groups = self._table, self._table.images.groups
        return {
            "protocol": matches.rules.name,
            "iou_type": matches.rules.iou_type,
            **asdict(matches.rules.protocol),
            "sigmas": matches.rules.sigmas,
            "ties": "group" if matches.groups_ties else "order",
            "groups": groups and len(set(groups)),
            "check_input": matches.check_input,
        }

    def _headlines(self) -> list[str]:
        return self._table.rules.headlines

    def _compute(self, statistic: Statistic) -> Estimate:
        definition, arguments = statistic
        return FUNCTIONS[definition.pattern](self._areas, *arguments)

    def _mismatch(self, other: Self) -> str | None:
        mine, theirs = self._table, other._table
        if (mine.rules, mine.groups_ties) != (theirs.rules, theirs.groups_ties):
            return f"the rules differ ({self._options()} against {other._options()})"
        if not _are_grouped_alike(mine.images.groups, theirs.images.groups):
            return "their groups differ"
        return mine.images.difference(theirs.images) or _different_objects(mine, theirs)

    def _state(self) -> State:
        matches, (positions, *listings, n_given) = self._table, self._source
        return _schema.DETECTION_RESULT.dump(
            matches,
            truth=matches.truth.state(),
            detections=matches.ranking.detections.state(),
            images=_schema.IMAGES.dump(matches.images),
            protocol=_schema.PROTOCOL.dump(matches.rules.protocol),
            sigmas=matches.rules.sigmas,
            notes=self._notes,
            n_given=n_given,
            positions=positions,
            listings=[each and _schema.LISTING.dump(each) for each in listings],
        )

    def _restore(self, state: State) -> None:
        protocol = DetectionProtocol(**_schema.PROTOCOL.load(state["protocol"]))
        # Matching again is quick, and keeps its bit layout out of the stored format.
        matches = match(
            BoxColumns.from_state(state["truth"]),
            BoxColumns.from_state(state["detections"]),
            state["labels"],
            Images(**_schema.IMAGES.load(state["images"])),
            Rules.of(protocol, state["truth"]["geometry"], state["sigmas"]),
            state["groups_ties"],
        )
        matches = replace(
            matches, frequencies=state["frequencies"], check_input=state["check_input"]
        )
        objects, detections = (
            each and Listing(**_schema.LISTING.load(each)) for each in state["listings"]
        )
        source = Source(state["positions"], objects, detections, state["n_given"])
        DetectionResult.__init__(self, matches, source, state["notes"])

    def _options(self) -> str:
        ties = "group" if self._table.groups_ties else "order"
        groups = self._table.images.groups
        grouped = "" if groups is None else f", groups={len(set(groups))}"
        return f"{self._table.rules.describe()}, ties={ties!r}{grouped}"

    def _tables(self) -> list[Table]:
        matches = self._table
        counts = {"image": len(matches.images), "object": matches.n_objects[0].sum()}
        title = describe_counts(counts | {"detection": len(matches.ranking.rows)})
        columns = self.rows() | {"label": self.labels.astype(str)}
        rows = list(zip(*(c.tolist() for c in columns.values()), strict=True))
        if len(rows) > _CLASSES_SHOWN:
            n_more = len(rows) - _CLASSES_SHOWN + 5
            rows[-n_more:] = [(f"({n_more} more in rows())", *[""] * 4)]
        counted_at = f"TP, FP and FN at {matches.rules.describe_lowest_threshold()}"
        notes = [self._options(), *filter(None, [matches.truth.shapes.remark])]
        notes += self._notes
        return [
            Table(f"Detection: {title}", notes, list(self.summary().items())),
            Table("By class", [counted_at], rows, ("class", "AP", "TP", "FP", "FN")),
        ]


def matches_of(result: DetectionResult) -> Matches:
    """Return the table behind a result."""
    return result._table


def lowest_threshold_ap(result: DetectionResult) -> Array:
    """Return the AP of each class at the IoU threshold of the curves."""
    return result._areas[0].average_precision[0].copy()


def positions_of(result: DetectionResult) -> Array:
    """Return where each of a result's images is in `y_true`."""
    return result._source.positions


def _are_grouped_alike(a: list[int] | None, b: list[int] | None) -> bool:
    if a is None or b is None:
        return a is b
    return len(set(a)) == len(set(b)) == len(set(zip(a, b, strict=False)))


def _different_objects(mine: Matches, theirs: Matches) -> str | None:
    """Say how two ground truths differ, if they do by more than order or rounding."""
    a, b = mine.truth, theirs.truth
    if len(a) != len(b):
        return f"the evaluated classes have {len(a)} true boxes against {len(b)}"
    b = replace(b, classes=encode(theirs.labels, mine.labels)[b.classes])
    if not (len(a) and _differs(a, b).any()):
        return None
    differs = _differs(in_coordinate_order(a), in_coordinate_order(b))
    if not differs.any():
        return None
    image = np.minimum(a.images, b.images)[differs.argmax()]
    return f"the ground truth of image {image} differs"


def _differs(a: BoxColumns, b: BoxColumns) -> Array:
    is_same = np.isclose(a.shapes.corners, b.shapes.corners).all(axis=1)
    is_same &= np.isclose(a.shapes.contents, b.shapes.contents).all(axis=1)
    is_same &= np.isclose(a.areas, b.areas)
    is_same &= (a.images == b.images) & (a.classes == b.classes)
    is_same &= (a.is_crowd == b.is_crowd) & (a.is_difficult == b.is_difficult)
    return ~is_same
