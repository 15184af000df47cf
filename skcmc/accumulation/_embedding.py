"""Collecting embeddings, to rank them at the end of an epoch."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self
from warnings import catch_warnings

import numpy as np
from numpy.typing import ArrayLike

from skcmc._search._pairwise import Metric, PairwiseDistances, check_finite
from skcmc._search._problem import NoMateError
from skcmc._storage import State, _schema, public
from skcmc._utils._arrays import Array
from skcmc._utils._labels import as_label_vector, concatenate_labels, is_text
from skcmc._utils._messages import warn
from skcmc._utils._validation import as_numbers, check_length
from skcmc.accumulation._base import Accumulator, order_of_ids
from skcmc.identification._reid import evaluate_reid
from skcmc.identification._results import ReidResult
from skcmc.identification._table import ProbeTable

_OPTIONS = (
    *("metric_params", "ties", "unmatched", "junk_label", "method", "single_shot"),
    *("score_type", "max_cutoff", "n_jobs", "verbose", "check_input"),
)
_ROUNDING = 0.02  # of an embedding's norm; bfloat16 has two decimal digits


@dataclass(frozen=True)
class _Embeddings:
    """Columns with one row per sample. Those that were not given are None."""

    y: Array
    embeddings: Array
    keys: Array | None
    cameras: Array | None
    is_probe: Array | None

    @property
    def ids(self) -> list[Any]:
        return [None] * len(self.y) if self.keys is None else self.keys.tolist()

    def form(self) -> dict[str, Any]:
        labels = {"y": self.y, "ids": self.keys, "cameras": self.cameras}
        form: dict[str, Any] = {
            name: None if column is None else "text" if is_text(column) else "numbers"
            for name, column in labels.items()
        }
        form["is_probe"] = None if self.is_probe is None else "given"
        form["the width of embeddings"] = self.embeddings.shape[1]
        return form if len(self.y) else {}

    def take(self, rows: Array) -> Self:
        taken: Any = (c if c is None else c[rows] for c in vars(self).values())
        return type(self)(*taken)

    def difference(self, row: int, other: Self, other_row: int) -> str | None:
        for name in ("y", "cameras", "is_probe"):
            a, b = getattr(self, name), getattr(other, name)
            if a is not None and b is not None and a[row] != b[other_row]:
                return "truth"
        a, b = self.embeddings[row].astype(float), other.embeddings[other_row]
        is_far = np.linalg.norm(a - b) > _ROUNDING * np.linalg.norm(a)
        return "output" if is_far else None

    @classmethod
    def join(cls, batches: Sequence[Self]) -> Self:
        columns: dict[str, Any] = {}
        for name, first in vars(batches[0]).items():
            join = np.concatenate if name == "embeddings" else concatenate_labels
            parts = [getattr(batch, name) for batch in batches]
            columns[name] = None if first is None else join(parts)
        return cls(**columns)

    def state(self) -> State:
        return _schema.EMBEDDINGS.dump(self)

    @classmethod
    def from_state(cls, state: State) -> Self:
        return cls(**_schema.EMBEDDINGS.load(state))


@public
class EmbeddingAccumulator(Accumulator[_Embeddings]):
    """Collect embeddings batch by batch, and rank them as :func:`evaluate_reid` does.

    Parameters
    ----------
    metric : str or callable, default="euclidean"
        As in :class:`PairwiseDistances`.
    gather : bool, default=True
        Whether `compute` collects the batches of all processes, if
        ``torch.distributed`` is initialised. Every process must then call it.
    **options : dict
        The `metric_params`, and the options of :func:`evaluate_reid` that do not
        describe the samples, such as `ties` and `junk_label`.

    See Also
    --------
    DetectionAccumulator : The same for detections.

    Examples
    --------
    >>> from skcmc import EmbeddingAccumulator
    >>> accumulator = EmbeddingAccumulator()
    >>> accumulator.update(["ann", "bo"], [[0.0], [1.0]], ids=[0, 1])
    >>> accumulator.update(["ann", "bo", "ann"], [[0.8], [1.1], [0.0]], ids=[2, 3, 0])
    >>> len(accumulator), accumulator.compute().rank_k(1)
    (4, 0.75)
    """

    _noun, _batch_type = "sample", _Embeddings

    def __init__(
        self, metric: Metric = "euclidean", *, gather: bool = True, **options: Any
    ) -> None:
        for name in options.keys() - set(_OPTIONS):
            raise TypeError(
                f"EmbeddingAccumulator takes no option {name!r}, only "
                f"{', '.join(_OPTIONS)}. What describes the samples goes to update."
            )
        super().__init__(gather, options | {"metric": metric})
        # A wrong option is reported now, and not after the first epoch.
        rules = {k: v for k, v in options.items() if k not in ("junk_label", "verbose")}
        is_named = not rules.pop("metric_params", None) and isinstance(metric, str)
        rules["check_input"] = False
        points = np.array([[0, 1], [1, 2], [1, 0], [3, 1]], dtype=float)
        with catch_warnings(action="ignore"):  # such as of a conversion to booleans
            distances = PairwiseDistances(points, metric=metric if is_named else "l1")
            evaluate_reid([0, 0, 1, 1], distances, **rules)

    def update(
        self,
        y: ArrayLike,
        embeddings: ArrayLike,
        *,
        ids: ArrayLike | None = None,
        cameras: ArrayLike | None = None,
        is_probe: ArrayLike | None = None,
    ) -> None:
        """Check one batch, and keep a copy in main memory.

        Parameters
        ----------
        y : array-like of shape (n_samples,)
            The identity of each sample.
        embeddings : array-like of shape (n_samples, n_features)
            On any device, and with or without gradients.
        ids : array-like of shape (n_samples,), default=None
            A number or a string for each sample that is unique in the data set, such
            as its index. A repeated one counts once, and samples are sorted by them.
        cameras : array-like of shape (n_samples,), default=None
            Gallery samples with a probe's identity and camera are left out for it.
        is_probe : array-like of shape (n_samples,), default=None
            True for a probe, and False for the gallery. By default, each sample is
            searched among all others.
        """
        self._update(y, embeddings, ids, cameras, is_probe)

    def compute(self, *, gather: bool | None = None) -> ReidResult:
        """Rank all samples so far. The accumulator stays as it is.

        Parameters
        ----------
        gather : bool, default=None
            Overrides the accumulator's own `gather`.

        Returns
        -------
        ReidResult
            Where :func:`evaluate_reid` would refuse the samples for their lack of
            mates, its statistics are NaN, with a warning.
        """
        if (samples := self._all_samples(gather)) is None:
            warn("No sample has been added, so every statistic is NaN. Call update.")
            return ReidResult(ProbeTable.without_mates(np.zeros(0, dtype=int), 0))
        if (order := order_of_ids(samples)) is not None:
            samples = samples.take(np.array(order))
        try:
            return self._evaluate(samples)
        except NoMateError as error:
            warn(f"With {len(samples.y)} samples, every statistic is NaN. {error}")
        probes = gallery = samples.y
        if samples.is_probe is not None:
            probes, gallery = probes[samples.is_probe], gallery[~samples.is_probe]
        return ReidResult(ProbeTable.without_mates(probes, len(gallery)))

    def _evaluate(self, samples: _Embeddings) -> ReidResult:
        options = dict(self._options)
        metric = {name: options.pop(name, None) for name in ("metric", "metric_params")}
        if samples.is_probe is None:
            distances = PairwiseDistances(samples.embeddings, **metric)
            return evaluate_reid(
                samples.y, distances, cameras=samples.cameras, **options
            )
        if samples.is_probe.all() or not samples.is_probe.any():
            raise NoMateError("is_probe marks all of them, or none.")
        probes = samples.take(samples.is_probe)
        gallery = samples.take(~samples.is_probe)
        return evaluate_reid(
            probes.y,
            PairwiseDistances(probes.embeddings, gallery.embeddings, **metric),
            labels=gallery.y,
            cameras=probes.cameras,
            gallery_cameras=gallery.cameras,
            **options,
        )

    def _read(self, *arguments: Any) -> _Embeddings:
        y, embeddings, ids, cameras, is_probe = arguments
        embeddings = as_numbers("embeddings", embeddings).copy()
        if embeddings.ndim != 2 or not embeddings.shape[1]:
            raise ValueError(
                "embeddings must have shape (n_samples, n_features); got shape "
                f"{embeddings.shape}. Flatten each sample into one row."
            )
        if self._options["metric"] != "nan_euclidean":
            check_finite("embeddings", embeddings)

        def column(name: str, values: Any) -> Array:
            labels = as_label_vector(name, values).copy()
            check_length(name, labels, len(embeddings), "embedding")
            return labels

        given = {"ids": ids, "cameras": cameras, "is_probe": is_probe}
        ids, cameras, is_probe = (
            None if values is None else column(name, values)
            for name, values in given.items()
        )
        if is_probe is not None:
            if is_text(is_probe) or not np.isin(is_probe, (0, 1)).all():
                raise ValueError("is_probe must hold one boolean for each embedding.")
            is_probe = is_probe.astype(bool)
        return _Embeddings(column("y", y), embeddings, ids, cameras, is_probe)
