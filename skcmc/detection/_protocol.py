"""The rules by which detections are judged."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Any, NamedTuple, Self

import numpy as np

from skcmc._storage import public
from skcmc._utils._arrays import Array
from skcmc._utils._messages import option
from skcmc._utils._validation import (
    as_numbers,
    check_count,
    check_fraction,
    check_number,
    check_option,
    to_host,
)

RECALL_GRIDS = {"11-point": np.arange(11) / 10, "101-point": np.linspace(0, 1, 101)}
SIZES = ("small", "medium", "large")
FREQUENCIES = {"rare": "r", "common": "c", "frequent": "f"}

# How each `matching` departs from the defaults of `Rules`, which are the VOC devkit's.
_MATCHINGS: dict[str, dict[str, Any]] = {
    "voc": {},
    "coco": {
        "takes_free_objects": True,
        "counts_difficult": True,
        "counted_areas": (0, 1e10),
        "reports_recall": True,
    },
}
_MATCHINGS["lvis"] = _MATCHINGS["coco"] | {"is_federated": True}
_POSES_PER_IMAGE = 20


@public
@dataclass(frozen=True, kw_only=True)
class DetectionProtocol:
    """The rules by which detections are matched and averaged.

    Fetch a preset with :meth:`from_name`, and change it with :meth:`replace`.

    Parameters
    ----------
    matching : {"voc", "coco", "lvis"}, default="voc"
        With "voc", a detection whose best box is taken is a false positive, and
        difficult boxes are left out with the detections that match them. With
        "coco", it takes the best free box, and difficult boxes count. With both, a
        detection that finds no object but lies in a crowd region is ignored. "lvis"
        is like "coco", but knows no crowds, and judges a detection only if its
        image was checked for its class.
    iou_threshold : float or sequence of float, default=0.5
        AP is averaged over these. Stored as a sorted tuple.
    strict : bool, default=True
        Whether the IoU must exceed the threshold, or need only reach it.
        At a threshold of 1, identical boxes match either way.
    interpolation : str or sequence of float, default="all-point"
        "all-point", "11-point", "101-point", "none", or the recalls at which
        to read the precision envelope.
    max_detections : int, default=None
        How many top detections of each image and class count, or with "lvis" of
        each image. None is all.
    area_limits : pair of float, default=None
        The areas that divide small from medium and medium from large objects.

    Examples
    --------
    The VOC devkit's code accepts an IoU of exactly 0.5:

    >>> from skcmc import DetectionProtocol, detection_average_precision_score
    >>> devkit = DetectionProtocol.from_name("voc").replace(strict=False)
    >>> truth = [{"boxes": [[0, 0, 40, 40]], "labels": ["cat"]}]
    >>> found = [{"boxes": [[0, 0, 40, 20]], "labels": ["cat"], "scores": [0.9]}]
    >>> detection_average_precision_score(truth, found, protocol=devkit)
    1.0
    """

    matching: str = "voc"
    iou_threshold: float | Sequence[float] = 0.5
    strict: bool = True
    interpolation: str | Sequence[float] = "all-point"
    max_detections: int | None = None
    area_limits: tuple[float, float] | None = None

    def __post_init__(self) -> None:
        for name in ("iou_threshold", "interpolation", "area_limits"):
            self._set(name, to_host(getattr(self, name)))
        check_option("matching", self.matching, _MATCHINGS)
        if not isinstance(self.strict, bool):
            raise ValueError(f"strict must be True or False; got {self.strict!r}.")
        self._set("iou_threshold", _fractions("iou_threshold", self.iou_threshold))
        if isinstance(self.interpolation, str) or not np.iterable(self.interpolation):
            names = ("all-point", *RECALL_GRIDS, "none")
            check_option("interpolation", self.interpolation, names)
        else:
            self._set("interpolation", _fractions("interpolation", self.interpolation))
        if (cap := self.max_detections) is not None:
            self._set("max_detections", check_count("max_detections", cap))
        if (areas := self.area_limits) is not None:
            limits = tuple(check_number("area_limits", a) for a in np.ravel(areas))
            if len(limits) != 2 or not 0 <= limits[0] <= limits[1]:
                raise ValueError(
                    f"area_limits must be two ascending areas; got {limits}."
                )
            self._set("area_limits", limits)

    @classmethod
    def from_name(cls, name: str) -> DetectionProtocol:
        """Return the preset "voc", "voc07", "coco", "lvis" or "dota"."""
        check_option("protocol", name, _PRESETS)
        return _PRESETS[name]

    def replace(self, **changes: Any) -> Self:
        """Return a copy with some fields changed."""
        return replace(self, **changes)

    def _set(self, name: str, value: object) -> None:
        object.__setattr__(self, name, value)


def _fractions(name: str, values: Any) -> tuple[float, ...]:
    if isinstance(values, str) or not np.iterable(values):
        values = [values]
    fractions = sorted(check_fraction(name, value) for value in values)
    if not fractions or len(set(fractions)) < len(fractions):
        raise ValueError(
            option(name) + f" needs one or more distinct values; got {values!r}."
        )
    return tuple(fractions)


_PRESETS = {
    "voc": DetectionProtocol(),
    "voc07": DetectionProtocol(interpolation="11-point"),
    # The devkit's points 0.3, 0.6 and 0.7 lie just above those recalls.
    "dota": DetectionProtocol(interpolation=np.arange(0, 1.1, 0.1).tolist()),
    "coco": DetectionProtocol(
        matching="coco",
        iou_threshold=np.linspace(0.5, 0.95, 10).tolist(),
        strict=False,
        interpolation="101-point",
        max_detections=100,
        area_limits=(32**2, 96**2),
    ),
}
_PRESETS["lvis"] = _PRESETS["coco"].replace(matching="lvis", max_detections=300)


def resolve_protocol(
    protocol: str | DetectionProtocol, iou_type: str = "bbox", **changes: Any
) -> DetectionProtocol:
    """Return the protocol with the options that are not None applied."""
    if not isinstance(protocol, DetectionProtocol):
        name, protocol = protocol, DetectionProtocol.from_name(protocol)
        if (name, iou_type) == ("coco", "keypoints"):
            protocol = protocol.replace(max_detections=_POSES_PER_IMAGE)
    changes = {key: value for key, value in changes.items() if value is not None}
    return protocol.replace(**changes) if changes else protocol


def check_sigmas(sigmas: Any, iou_type: str) -> tuple[float, ...] | None:
    """Return the tolerance of each keypoint, if any was given."""
    if sigmas is None:
        return None
    if iou_type != "keypoints":
        raise ValueError(
            option("sigmas") + " needs " + option("iou_type", "keypoints") + "."
        )
    values = as_numbers("sigmas", sigmas).astype(float)
    is_positive = (values > 0) & (values < np.inf)
    if not (values.ndim == 1 and values.size and is_positive.all()):
        raise ValueError(
            option("sigmas") + f" must list one positive number for each keypoint; "
            f"got {values.tolist()}."
        )
    return tuple(values.tolist())


class Rules(NamedTuple):
    """A protocol as separate flags, so that the matching never tests its name."""

    protocol: DetectionProtocol
    iou_type: str = "bbox"
    sigmas: tuple[float, ...] | None = None
    takes_free_objects: bool = False  # if its best is taken, a detection tries the next
    counts_difficult: bool = False  # like any other object
    counted_areas: tuple[float, float] = (-np.inf, np.inf)  # a closed range
    reports_recall: bool = False  # the default summary has more than the mAP
    is_federated: bool = False  # each image was checked for only some of the classes

    @classmethod
    def of(
        cls,
        protocol: DetectionProtocol,
        iou_type: str = "bbox",
        sigmas: tuple[float, ...] | None = None,
    ) -> Rules:
        """Return the rules that the protocol's `matching` stands for."""
        return cls(protocol, iou_type, sigmas, **_MATCHINGS[protocol.matching])

    @property
    def iou_thresholds(self) -> Array:
        """The thresholds as given."""
        return np.atleast_1d(np.asarray(self.protocol.iou_threshold))

    @property
    def passing_ious(self) -> Array:
        """The lowest IoU that passes each threshold."""
        thresholds = self.iou_thresholds
        passing = np.nextafter(thresholds, 2) if self.protocol.strict else thresholds
        # Rounding can put the IoU of identical boxes just under 1.
        return np.minimum(passing, 1 - 1e-10)

    @property
    def area_ranges(self) -> list[tuple[float, float]]:
        """The closed range of all objects, then those of the `SIZES`, if any."""
        limits, largest = self.protocol.area_limits, self.counted_areas[1]
        sizes = pairwise((0, *limits, largest)) if limits else ()
        return [self.counted_areas, *sizes]

    @property
    def headlines(self) -> list[str]:
        """The statistics that a paper would give: all twelve for COCO's boxes."""
        cap = self.protocol.max_detections
        sizes: tuple[str, ...] = SIZES if self.protocol.area_limits else ()
        if not (self.reports_recall or sizes):
            return ["map"]
        last = cap or (_POSES_PER_IMAGE if self.iou_type == "keypoints" else 100)
        tops: list[Any] = [*(k for k in (1, 10) if k < last), last]
        frequencies = list(FREQUENCIES) if self.is_federated else []
        if self.is_federated:
            tops = tops[-1:]
        elif self.iou_type == "keypoints":  # COCO labels no points on small people
            sizes, tops = sizes[1:], [tops[-1], f"{tops[-1]}_50", f"{tops[-1]}_75"]
        return [
            "map",
            *(f"map_{part}" for part in (50, 75, *sizes, *frequencies)),
            *(f"mar_{part}" for part in (*tops, *sizes)),
        ]

    @property
    def name(self) -> str | None:
        """The preset that these rules are, if any. YOLO's are COCO's without a cap."""
        names = {resolve_protocol(n, self.iou_type): n for n in _PRESETS}
        names[_PRESETS["coco"].replace(max_detections=None)] = "coco"
        return names.get(self.protocol)

    def describe(self) -> str:
        """State the rules in one line."""
        protocol, iou_type, name = self.protocol, self.iou_type, self.name
        thresholds = [f"{threshold:g}" for threshold in self.iou_thresholds]
        if len(thresholds) > 3:
            thresholds[2:-1] = ["..."]
        interpolation = protocol.interpolation
        if not isinstance(interpolation, str):
            interpolation = f"custom {len(interpolation)}-point"
        sign = ">" if protocol.strict else ">="
        parts = [
            f"protocol={name!r}" if name else f"{protocol.matching} matching",
            " ".join([_overlap_name(iou_type), sign, *thresholds]),
            f"interpolation={interpolation!r}",
        ]
        if iou_type != "bbox":
            parts.insert(1, f"iou_type={iou_type!r}")
        if protocol.max_detections is not None or self.reports_recall:
            parts.append(f"max_detections={protocol.max_detections}")
        if self.sigmas:
            parts.append(f"sigmas=({', '.join(f'{sigma:g}' for sigma in self.sigmas)})")
        return ", ".join(parts)

    def describe_lowest_threshold(self) -> str:
        """Name the lowest IoU threshold, for a heading or an axis label."""
        return describe_threshold(self.iou_type, self.iou_thresholds[0])


def describe_threshold(iou_type: str, threshold: float) -> str:
    """Write "IoU 0.5", with the geometry unless it is axis-aligned boxes."""
    geometry = "" if iou_type == "bbox" else f" ({iou_type})"
    return f"{_overlap_name(iou_type)} {threshold:g}{geometry}"


def _overlap_name(iou_type: str) -> str:
    return "OKS" if iou_type == "keypoints" else "IoU"
