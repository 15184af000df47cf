"""What the numbers of YOLO's lines are: boxes, polygons, oriented boxes or poses."""

from dataclasses import replace
from math import prod
from typing import Any

import numpy as np

from skcmc._utils._arrays import Array, run_starts
from skcmc._utils._messages import option
from skcmc.detection._axis_aligned import LARGEST_FRACTION, AxisAlignedBoxes
from skcmc.detection._shapes import Shapes
from skcmc.detection._table import BoxTable
from skcmc.io._box_files._lines import BoxLines
from skcmc.io._box_files._options import Options
from skcmc.io._box_files._project import Project
from skcmc.io._box_files._rows import check_finite
from skcmc.io._box_files._sizes import LARGEST_NUMBER, needed_sizes
from skcmc.io._coded import Coded
from skcmc.io._text import ReadError, misread

ORIENTED_BOXES = "oriented boxes"
_SAMPLED_LINES = 200
_FAR_OUTSIDE = 9  # fractions are clipped here, so that no product overflows
_JUDGE_POSES = "To judge them, pass " + option("iou_type", "keypoints") + "."
_STATE_THE_SHAPE = "For keypoints, pass a data.yaml with their 'kpt_shape', as the "
_STATE_THE_SHAPE += "truth or as " + option("names") + "."


class ShapeLines:
    """Lines without their scores.

    `boxes` has each one's centre and size, or its corners. `omitted` names the shapes
    that were read as axis-aligned boxes. `has_poses` tells if the truth has poses.
    """

    def __init__(
        self, lines: BoxLines, options: Options, is_truth: bool, has_poses: bool = False
    ) -> None:
        self._values, self._counts = lines.values, lines.counts
        self._options, self._iou_type = options, options.iou_type
        self._is_truth, self._has_poses = is_truth, has_poses
        self._place, self._keypoint_shape = lines.heads.place, None
        self._may_be_poses = False
        self.omitted: tuple[str, ...] = ()
        if options.iou_type == "bbox" and (lines.counts == 4).all():
            self.boxes = lines.values.reshape(-1, 4)
            return
        if options.yaml_file:
            self._keypoint_shape = Project(options.yaml_file).keypoint_shape()
        find_boxes = self._as_boxes if options.iou_type == "bbox" else self._of_shapes
        self.boxes = find_boxes(prod(self._keypoint_shape or [0]))

    def held(self) -> list[str]:
        """Name each `iou_type` that these lines state, once they are read as boxes."""
        may_be_detected_poses = self._may_be_poses and not self._is_truth
        if self.omitted == ("keypoints",) or may_be_detected_poses:
            return ["bbox", "keypoints"]
        if self._may_be_poses or (self._is_truth and (self._counts == 4).any()):
            return ["bbox"]
        if (self._counts == 8).all() and self.omitted != ("polygons",):
            return ["obb", "segm"] if self._is_truth else ["obb"]
        return ["segm"] if self.omitted else ["bbox"]

    def check_for_poses(self) -> None:
        """Refuse lines that were read as polygons, but may be boxes with keypoints."""
        if self._may_be_poses and self._options.check_input:
            raise misread(
                f"{self._place(0)}: all lines have {self._counts[0]} coordinates, "
                "which may be polygons, or boxes with keypoints. "
                + _STATE_THE_SHAPE
                + " "
                + _JUDGE_POSES
                + " A data.yaml without it makes them polygons."
            )

    def in_pixels(self, images: Coded, truth: BoxTable) -> Shapes:
        """Return the masks or the poses, given the id of each line's image."""
        if truth.images.are_normalized:
            raise ReadError(
                option("iou_type", self._iou_type) + " works in pixels, but YOLO's "
                "labels are fractions, and the images were not found. Pass the "
                "project's data.yaml as the truth, or " + option("image_sizes") + ". "
                "To judge the boxes around the shapes, pass "
                + option("iou_type", "bbox")
                + "."
            )
        sizes = needed_sizes(images, truth.images)
        if self._iou_type == "keypoints":
            return self._poses(sizes, truth.columns.shapes)
        from skcmc.detection._masks import Masks
        from skcmc.detection._masks._rle import Faults

        pixels = self._values * np.repeat(sizes, self._counts // 2, axis=0).ravel()
        return Masks.of_polygons(
            pixels, self._counts, sizes, Faults(self._place, ReadError)
        )

    def _poses(self, sizes: Array, objects: Any) -> Shapes:
        """Return poses. The `objects` are the truth, as far as it has been read."""
        from skcmc.detection._keypoints import Keypoints

        points = self._points(objects)
        points[..., :2] *= sizes[:, None]
        if self._is_truth:
            sigmas = self._sigmas(*points.shape[1:]) if len(points) else ()
            if points.shape[2] == 2:  # Ultralytics takes a negative one as not labelled
                points = np.dstack([points, (points >= 0).all(axis=2)])
            poses = Keypoints.of_objects(points, objects, np.full(len(points), np.nan))
            return replace(poses, sigmas=sigmas)
        is_unsure = (points[..., 2:] < 0.5).any(axis=2)
        are_moved = is_unsure.any() and not points[is_unsure, :2].any()
        if are_moved and self._options.check_input:
            raise misread(
                f"{self._place(0)} and others: all {is_unsure.sum()} keypoints with a "
                "confidence under 0.5 lie at (0, 0), where some versions of "
                "Ultralytics put them in text files. That lowers OKS. Pass the "
                "predictions.json that save_json=True writes."
            )
        boxes = AxisAlignedBoxes.from_format(self.boxes * np.tile(sizes, 2), "cxcywh")
        return replace(Keypoints.of_detections(points, boxes), sigmas=objects.sigmas)

    def _sigmas(self, k: int, n_per_point: int) -> tuple[float, ...]:
        """Return the tolerances that Ultralytics takes. None stand for COCO's."""
        file = self._options.yaml_file
        if file and (stated := Project(file).sigmas()):
            return stated
        return () if (k, n_per_point) == (17, 3) else (1 / k,) * k

    def _as_boxes(self, n_more: int) -> Array:
        """Read longer lines as boxes. `n_more` numbers are known to be keypoints."""
        counts = self._counts
        if n_more:
            is_right = (counts == 4) | (counts == 4 + n_more)
            self._expect(is_right, f"'cx cy w h' and {n_more} for keypoints")
        if n_more or self._has_keypoints():
            self.omitted = ("keypoints",)
            return self._first(4)
        is_right = (counts >= 4) & (counts % 2 == 0)
        self._expect(is_right, "'cx cy w h' or the points of a polygon")
        if (counts == 8).mean() <= 0.5 or _look_like_keypoints(self._sample(8), 2):
            self.omitted = ("polygons",)
        elif _are_tilted(self._sample(8).reshape(-1, 4, 2)):
            self.omitted = (ORIENTED_BOXES,)
        around = boxes_around(self._values, counts)
        return np.where(counts[:, None] == 4, self._first(4), around)

    def _of_shapes(self, n_more: int) -> Array:
        counts = self._counts
        if self._iou_type == "keypoints":
            n_more = n_more or counts[:1].sum() - 4
            expected = f"a box and {n_more if n_more > 1 else 'more'} for keypoints"
            self._expect((counts == 4 + n_more) & (counts >= 6), expected)
            check_finite(self._first(4), self._place)
            return self._first(4)
        if n_more:
            problem = "The data.yaml has a 'kpt_shape', so its labels are poses. "
            raise ReadError(problem + _JUDGE_POSES)
        if self._iou_type == "obb":
            self._expect(counts == 8, "the four corners of an oriented box")
            return self._first(8)
        # Ultralytics writes fewer points for a detected mask of a few pixels or none.
        # Three points at the origin take their place.
        is_whole, may_be_short = counts >= 6, not self._is_truth and (counts != 4).any()
        is_right = (counts % 2 == 0) & (is_whole | may_be_short)
        self._expect(is_right, "three or more points of a polygon")
        kept = self._values[is_whole.repeat(counts)]
        self._counts = counts.clip(min=6)
        self._values = np.zeros(self._counts.sum())
        self._values[is_whole.repeat(self._counts)] = kept
        return boxes_around(self._values, self._counts)

    def _expect(self, is_right: Array, expected: str) -> None:
        if is_right.all():
            return
        count = self._counts[row := int(is_right.argmin())]
        problem = f"found {count} coordinates, but expected {expected}. "
        if self._iou_type != "bbox":
            problem += "Check " + option("iou_type") + ". "
        if count < 3:
            problem += "The line may be cut short."
        elif self._is_truth:
            problem += "If it has a score, pass the ground truth first. "
            problem += "Track ids cannot be read."
        else:
            problem += "Its score is not counted. If it was saved without confidences, "
            problem += "give Ultralytics save_conf=True (YOLOv5: --save-conf). "
            problem += "Track ids cannot be read."
        raise ReadError(f"{self._place(row)}: " + problem)

    def _first(self, n: int) -> Array:
        return self._values[run_starts(self._counts)[:, None] + np.arange(n)]

    def _sample(self, width: int) -> Array:
        """Return the numbers of some lines of one width, from all over the set."""
        starts = run_starts(self._counts)[self._counts == width]
        starts = starts[:: len(starts) // _SAMPLED_LINES + 1]
        numbers = self._values[starts[:, None] + np.arange(width)]
        return numbers.clip(-_FAR_OUTSIDE, _FAR_OUTSIDE)

    def _has_keypoints(self) -> bool:
        """Tell keypoints that cannot be a polygon, and note those that can."""
        if not 4 < self._counts.min() == (width := self._counts.max()):
            return False
        sample = self._sample(width)
        fitting = (n for n in (2, 3) if (width - 4) % n == 0)
        are_likely = any(_look_like_keypoints(sample, n) for n in fitting)
        if width % 2 == 1 or self._has_poses or not sample.max() <= LARGEST_FRACTION:
            return are_likely
        is_regular = len(self._counts) >= 10 and width > 8  # as polygons hardly are
        self._may_be_poses = self._keypoint_shape is None and (are_likely or is_regular)
        return False

    def _points(self, objects: Any) -> Array:
        """Return a new array of shape (n, k, 2 or 3), in fractions."""
        if not len(self._counts):
            return np.zeros((0, 1, 3))
        numbers = self._values.reshape(len(self._counts), -1)[:, 4:]
        width, known = numbers.shape[1], (self._keypoint_shape or ())[:1]
        if not self._is_truth and len(objects.x):
            known = objects.x.shape[1:]
        fitting = [d for d in (2, 3) if width % d == 0 and known in ((), (width // d,))]
        if known:
            expected = f"'cx cy w h' and the truth's {known[0]} keypoints"
            self._expect(np.array([bool(fitting)]), expected)
        elif len(fitting) != 1:
            problem = f"the {width} numbers after the box do not tell whether a point "
            problem += "has two or three. " + _STATE_THE_SHAPE
            raise ReadError(f"{self._place(0)}: " + problem)
        check_finite(numbers, self._place, "keypoints")
        return numbers.reshape(len(numbers), -1, fitting[0]).copy()


def boxes_around(values: Array, counts: Array) -> Array:
    """Return the centre and the size of each polygon's box."""
    bound = 4 * LARGEST_NUMBER  # past the limit, but safe from overflow
    points, starts = values.clip(-bound, bound).reshape(-1, 2), run_starts(counts) // 2
    low, high = (f.reduceat(points, starts) for f in (np.minimum, np.maximum))
    return np.hstack([(low + high) / 2, high - low])


def _are_tilted(corners: Array) -> bool:
    """Tell whether any quadrilateral is much smaller than its bounding box."""
    (x1, y1), (x2, y2) = (corners[:, 2:] - corners[:, :2]).transpose(1, 2, 0)
    areas = np.abs(x1 * y2 - x2 * y1) / 2  # from the diagonals
    return bool((areas < 0.9 * np.ptp(corners, axis=1).prod(axis=1)).any())


def _look_like_keypoints(lines: Array, n_per_point: int) -> bool:
    """Tell whether the points lie in the box that the first four numbers would be.

    So do those of a small polygon in mid-image. But its second point is no farther
    from the first than the others are spread, and its first is not amid the others.
    """
    centres, sides = lines[:, :2], lines[:, 2:4]
    if sides.min() < 0 or lines[:, :4].max() > LARGEST_FRACTION:
        return False
    points = lines[:, 4:].reshape(len(lines), -1, n_per_point)
    if n_per_point == 3 and np.isin(points[..., 2], (0, 1, 2)).all():
        return True  # flags of visibility
    points = points[..., :2]
    is_unlabelled = (points == 0).all(axis=2, keepdims=True)
    offsets = np.where(is_unlabelled, 0, points - centres[:, None])
    is_inside = (np.abs(offsets) <= 0.6 * sides[:, None]).all(axis=(1, 2))
    before, after = -offsets.min(axis=1, initial=0), offsets.max(axis=1, initial=0)
    is_amid = (3 * np.minimum(before, after) > np.maximum(before, after)).all(axis=1)
    is_apart = np.hypot(*(sides - centres).T) > 1.5 * np.hypot(*(before + after).T)
    return bool(is_inside.mean() >= 0.75 and (is_amid | is_apart).mean() >= 0.25)
