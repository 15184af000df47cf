"""Collecting the truth and the detections, to match them at the end of an epoch."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np

from skcmc._diagnostics._detections import check_dicts
from skcmc._storage import State, public
from skcmc._utils._arrays import Array
from skcmc._utils._labels import is_text
from skcmc._utils._messages import warn
from skcmc.accumulation._base import Accumulator, order_of_ids
from skcmc.detection._defaults import choose_iou_type, choose_protocol, choose_sigmas
from skcmc.detection._input import as_sequence, check_aligned, read_tables
from skcmc.detection._items import Item
from skcmc.detection._keypoints import Keypoints
from skcmc.detection._metrics import evaluate_detections
from skcmc.detection._protocol import DetectionProtocol
from skcmc.detection._results import DetectionResult
from skcmc.detection._table import Boxes, BoxTable, table_of

_EMPTY_IMAGE: Item = {
    key: [] for key in ("boxes", "masks", "keypoints", "labels", "scores", "neg_labels")
}
_READING_OPTIONS = ("box_format", "mask_threshold")


@dataclass(frozen=True)
class _Images:
    """The truth and the detections of some images, as columns."""

    truth: BoxTable
    detected: BoxTable

    @property
    def ids(self) -> list[Any]:
        return self.truth.images.ids

    @cached_property
    def _dicts(self) -> State:
        return {"truth": Boxes(self.truth), "output": Boxes(self.detected)}

    def form(self) -> dict[str, Any]:
        form: dict[str, Any] = {}
        for name, table in (("y_true", self.truth), ("y_pred", self.detected)):
            if len(table.columns):
                shapes = table.columns.shapes
                form["iou_type"] = shapes.iou_type
                form[f"{name}'s kind of label"] = (
                    "text" if is_text(table.labels) else "numbers"
                )
                if isinstance(shapes, Keypoints):
                    form["the number of keypoints"] = shapes.x.shape[1]
        if self.ids:
            form["the truth's own protocol"] = self.truth.protocol or "voc"
        return form

    def take(self, rows: Array) -> Self:
        return type(self)(self.truth.of_images(rows), self.detected.of_images(rows))

    def difference(self, row: int, other: Self, other_row: int) -> str | None:
        for name, dicts in self._dicts.items():
            if not _are_close(dicts[row], other._dicts[name][other_row]):
                return name
        return None

    @classmethod
    def join(cls, batches: Sequence[Self]) -> Self:
        sides = [b.truth for b in batches], [b.detected for b in batches]
        # A batch without any shape may have been read as another geometry.
        filled = (table for side in sides for table in side if len(table.columns))
        shapes = next(filled, batches[0].truth).columns.shapes
        return cls(*(BoxTable.join(side, shapes.take(np.arange(0))) for side in sides))

    def state(self) -> State:
        return {"truth": Boxes(self.truth), "detections": Boxes(self.detected)}

    @classmethod
    def from_state(cls, state: State) -> Self:
        return cls(table_of(state["truth"]), table_of(state["detections"]))


def _are_close(a: Item, b: Item) -> bool:
    """Compare two images' shapes, up to the rounding of half precision."""
    if not (len(a["labels"]) or len(b["labels"])):
        return True
    keys = ("boxes", "keypoints", "scores", "area", "iscrowd", "difficult")
    return (
        a["labels"].tolist() == b["labels"].tolist()
        and a.get("masks") == b.get("masks")
        and all(np.allclose(a[k], b[k], 1e-3, 1e-4) for k in keys if k in a and k in b)
    )


@public
class DetectionAccumulator(Accumulator[_Images]):
    """Collect detections batch by batch, and judge them as :func:`evaluate_detections`.

    Parameters
    ----------
    protocol : str or DetectionProtocol
        The rules, such as "coco" or "voc".
    mask_threshold : float, default=None
        A pixel of a detected mask is set if its value is over this, such as 0.5.
    gather : bool, default=True
        Whether `compute` collects the batches of all processes, if
        ``torch.distributed`` is initialised. Every process must then call it.
    **options : dict
        Those of :func:`evaluate_detections`. To judge the masks or the keypoints of a
        model that also gives boxes, pass `iou_type`. `groups` may also map each
        ``"image_id"`` to its group, and must unless images come in the order of those.

    See Also
    --------
    EmbeddingAccumulator : The same for embeddings.

    Examples
    --------
    >>> from skcmc import DetectionAccumulator
    >>> accumulator = DetectionAccumulator("coco")
    >>> for image_id, right in [(0, 40), (1, 90), (0, 40)]:
    ...     truth = {"image_id": image_id, "boxes": [[0, 0, 40, 40]], "labels": [1]}
    ...     found = {"boxes": [[0, 0, right, 40]], "labels": [1], "scores": [0.9]}
    ...     accumulator.update([truth], [found])
    >>> len(accumulator), round(accumulator.compute().mean_average_precision, 2)
    (2, 0.5)
    """

    _noun, _batch_type = "image", _Images

    def __init__(
        self,
        protocol: str | DetectionProtocol,
        *,
        mask_threshold: float | None = None,
        gather: bool = True,
        **options: Any,
    ) -> None:
        options |= {"protocol": protocol, "mask_threshold": mask_threshold}
        super().__init__(gather, options)
        self._of_no_image()  # reports a wrong option now, not after the first epoch

    def update(self, y_true: Sequence[Item], y_pred: Sequence[Item]) -> None:
        """Check one batch, and keep a copy in main memory, with masks as runs.

        Parameters
        ----------
        y_true, y_pred : sequence of dict
            One dict per image, as in :func:`evaluate_detections`, with arrays on any
            device. An ``"image_id"`` must be unique in the data set. A repeated one
            counts once, and images are sorted by them.
        """
        self._update(y_true, y_pred)

    def compute(self, *, gather: bool | None = None) -> DetectionResult:
        """Evaluate all images so far. The accumulator stays as it is.

        Parameters
        ----------
        gather : bool, default=None
            Overrides the accumulator's own `gather`.

        Returns
        -------
        DetectionResult
            Without any object, its statistics are NaN, with a warning.
        """
        if (images := self._all_samples(gather)) is None:
            warn(
                "No image has been added, so every statistic is NaN. Call update first."
            )
            return self._of_no_image()
        options = {k: v for k, v in self._options.items() if k not in _READING_OPTIONS}
        order = order_of_ids(images)
        if order is not None:
            images = images.take(np.array(order))
        options["groups"] = _groups_of(images.ids, options.get("groups"), order is None)
        return evaluate_detections(
            Boxes(images.truth), Boxes(images.detected), **options
        )

    def _of_no_image(self) -> DetectionResult:
        options: dict[str, Any] = {
            **self._options,
            "groups": None,
            "check_input": False,
        }
        if (
            options.get("iou_type", "auto") == "auto"
            and options.get("sigmas") is not None
        ):
            options["iou_type"] = "keypoints"
        return evaluate_detections([_EMPTY_IMAGE], [_EMPTY_IMAGE], **options)

    def _read(self, *arguments: Any) -> _Images:
        options, box_format = self._options, self._options.get("box_format", "auto")
        y_true, y_pred = map(as_sequence, arguments)
        iou_type = choose_iou_type(
            options.get("iou_type", "auto"), y_true, y_pred, box_format
        )
        protocol = choose_protocol(options["protocol"], y_true, iou_type)
        truth, detected = read_tables(
            y_true,
            y_pred,
            iou_type,
            box_format,
            is_lvis=protocol.matching == "lvis",
            mask_threshold=options["mask_threshold"],
        )
        if len(truth.images) or len(detected.images):
            check_aligned(truth, detected)
        if options.get("check_input", True):
            check_dicts(y_true, y_pred, truth, detected, options["protocol"] != "auto")
        if None in truth.images.ids:
            truth = replace(truth, images=truth.images.named_like(detected.images))
        sigmas = choose_sigmas(options.get("sigmas"), y_true, iou_type)
        detected.columns.shapes.with_sigmas(sigmas)  # refuses another skeleton
        shapes = truth.columns.shapes.with_sigmas(sigmas)
        if sigmas is not None:  # the dicts may have stated them
            truth = replace(truth, columns=replace(truth.columns, shapes=shapes))
        return _Images(truth, detected)


def _groups_of(ids: list[Any], groups: Any, came_in_order: bool) -> Any:
    """Return the option `groups` with one entry for each of the images' `ids`."""
    if isinstance(groups, Mapping):
        if unknown := [key for key in ids if key not in groups]:
            raise ValueError(f"groups has no entry for the image_id {unknown[0]!r}.")
        return [groups[key] for key in ids]
    if groups is not None and not came_in_order:
        raise ValueError(
            "The images did not come in the order of their ids, so it is unclear which "
            "entry of groups is whose. Pass groups as a dict from image_id to group."
        )
    if groups is not None and len(groups) > len(ids):
        warn(
            f"groups has {len(groups)} entries, but only {len(ids)} images have been "
            "added, so it is not used. Intervals may be too narrow."
        )
        return None
    return groups
