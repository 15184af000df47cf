"""The truth and the detections of one evaluation, validated for matching."""

from dataclasses import replace
from typing import Any, NamedTuple, Self

import numpy as np

from skcmc._diagnostics._box_repeats import (
    first_occurrences,
    without_padding_and_bad_areas,
)
from skcmc._diagnostics._detections import (
    check_dicts,
    check_sigma_scale,
)
from skcmc._utils._arrays import Array
from skcmc._utils._messages import option
from skcmc._utils._printing import describe_counts
from skcmc.detection._axis_aligned import are_fractions
from skcmc.detection._classes import (
    as_one_class,
    categories_by_id,
    check_class_map,
    named_by_category,
    renamed,
)
from skcmc.detection._input import check_aligned
from skcmc.detection._protocol import Rules
from skcmc.detection._table import Boxes, BoxTable, Images, Listing, Source


class Sides(NamedTuple):
    """Both tables, their rows in the caller's input, and notes for printing."""

    truth: BoxTable
    detected: BoxTable
    source: Source
    notes: tuple[str, ...]
    is_checked: bool = False

    @classmethod
    def of(
        cls,
        truth: BoxTable,
        detected: BoxTable,
        rules: Rules,
        class_map: Any,
        groups: Any,
    ) -> Self:
        """Check that both sides are of the same images, and rename their classes."""
        of_truth, of_detections = check_class_map(class_map)
        if class_map is not None:
            truth, detected = (t.skipping_checks("classes") for t in (truth, detected))
        truth = renamed(truth, of_truth)
        # A mapping by name applies to the names of the detections' category ids.
        if all(isinstance(key, str) for key in of_detections or ()):
            detected = named_by_category(detected, truth)
        detected = named_by_category(renamed(detected, of_detections), truth)
        check_aligned(truth, detected)
        images = _detect_normalized(truth, rules).named_like(detected.images)
        if groups is not None:
            from skcmc._statistics._groups import Grouping

            codes = Grouping(groups, len(images), "image").codes
            images = replace(images, groups=codes.tolist())
        sides = cls._numbered(
            replace(truth, images=images), detected, np.arange(len(images)), rules
        )
        return sides._replace(notes=_notes(truth, detected, rules))

    @classmethod
    def _numbered(
        cls, truth: BoxTable, detected: BoxTable, positions: Array, rules: Rules
    ) -> Self:
        """Record each box's input row, before any box is dropped."""
        source = Source(positions, Listing.of(truth), Listing.of(detected))
        truth, detected = (
            replace(
                side,
                columns=replace(
                    side.columns,
                    shapes=side.columns.shapes.with_sigmas(rules.sigmas),
                    input_rows=np.arange(len(side.columns)),
                ),
            )
            for side in (truth, detected)
        )
        return cls(truth, detected, source, ())

    def checked(
        self, y_true: Any, y_pred: Any, rules: Rules, states_protocol: bool
    ) -> Self:
        """Refuse misread dicts, and leave out their repeated images and padding."""
        truth, detected, source, notes, _ = self
        if "all" in (*truth.origin.skipped_checks, *detected.origin.skipped_checks):
            return self
        check_sigma_scale(rules.sigmas)
        check_dicts(y_true, y_pred, truth, detected, states_protocol)
        # `Boxes` repeat an image only where the caller has drawn it twice on purpose.
        if not isinstance(y_true, Boxes):
            kept, n = first_occurrences(truth, detected), len(y_true)
            if len(kept) < n:
                truth, detected, source, *_ = self._numbered(
                    truth.of_images(kept), detected.of_images(kept), kept, rules
                )
                source = source._replace(n_given=n)
                notes += (
                    f"Left out as repeats: {describe_counts({'image': n - len(kept)})}",
                )
        truth, detected, corrections = without_padding_and_bad_areas(truth, detected)
        return type(self)(truth, detected, source, (*notes, *corrections), True)

    def as_one_class(self, rules: Rules, labels: Any) -> Self:
        """Merge all classes, or the chosen `labels`."""
        if rules.is_federated:
            raise ValueError(
                "LVIS's rules go by the classes that each image was checked for, so "
                + option("class_agnostic", True)
                + " needs another protocol, such as "
                + option("protocol", "coco")
                + "."
            )
        order = categories_by_id(self.truth) if rules.takes_free_objects else None
        return self._replace(
            truth=as_one_class(self.truth, labels, order),
            detected=as_one_class(self.detected, labels, order),
        )


def _detect_normalized(truth: BoxTable, rules: Rules) -> Images:
    """Flag the images if boxes are normalized while the area limits are in pixels."""
    shapes, limits = truth.columns.shapes, rules.protocol.area_limits
    # The first box rules out most data sets, which saves a pass over all of them.
    first = shapes.take(np.arange(min(len(truth.columns), 1))).corners
    may_be_fractions = limits and limits[1] > 1 and first.max(initial=0) < 2
    if may_be_fractions and are_fractions(shapes.corners):
        return replace(truth.images, are_normalized=True)
    return truth.images


def _notes(truth: BoxTable, detected: BoxTable, rules: Rules) -> tuple[str, ...]:
    notes = []
    if rules.counts_difficult and (n := truth.columns.is_difficult.sum()):
        marked = describe_counts({"difficult object": n})
        notes.append(f"Counted like any other under these rules: {marked}")
    others = dict.fromkeys(truth.origin.other_shapes + detected.origin.other_shapes)
    if shapes := " or ".join(others):
        notes.append(
            f"These figures are of axis-aligned boxes, not of the {shapes}; "
            "see iou_type"
        )
    if n := detected.origin.n_unknown:
        results = describe_counts({"result": n})
        notes.append(f"Left out for a category_id that the truth lacks: {results}")
    return tuple(notes)
