"""One figure with the CMC, ROC and precision-recall curves of several models."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Self, TypeAlias

import numpy as np
from numpy.typing import ArrayLike
from sklearn.metrics import (
    ConfusionMatrixDisplay,
    PrecisionRecallDisplay,
    RocCurveDisplay,
)

from skcmc._evaluation import Evaluation
from skcmc._statistics._runs import as_models
from skcmc._statistics._table import RANKING, VERIFICATION
from skcmc._storage import public
from skcmc._utils._arrays import Array
from skcmc._utils._printing import plain
from skcmc._utils._validation import check_option
from skcmc.identification._results import (
    IdentificationResult,
    confused_identities,
    is_open_set,
)
from skcmc.plot._base import (
    Curve,
    Note,
    check_matplotlib,
    draw_legend,
    draw_spread,
    legend_label,
    new_panels,
)
from skcmc.plot._cmc import CMCDisplay
from skcmc.plot._estimators import make_problem
from skcmc.plot._open_set import OpenSetDisplay
from skcmc.plot._roc_points import at_common_far, error_rates
from skcmc.plot._verification import check_both_kinds, draw_chance_roc, set_log_far
from skcmc.verification._results import VerificationResult, roc_of
from skcmc.verification._roc import UP_TO

if TYPE_CHECKING:
    from matplotlib.axes import Axes

OneResult: TypeAlias = IdentificationResult | VerificationResult
Results: TypeAlias = OneResult | Sequence[OneResult | Sequence[OneResult]]

_FAR_SCALES = ("linear", "log")
# Larger confusion matrices are left out, or drawn without numbers in their cells.
_MAX_IDENTITIES_IN_MATRIX = 40
_MAX_IDENTITIES_WITH_COUNTS = 12
_GRID_CELLS = 2000  # along each axis, for `_downsample`


@public
@dataclass(kw_only=True, eq=False, repr=False)
class RecognitionReportDisplay:
    """The CMC, ROC and precision-recall curves of some models, side by side.

    An open set also gets its open-set curve, and a model with one run and at most 40
    identities its confusion matrix. A list of pairs has no CMC.

    Parameters
    ----------
    results : dict
        For each model's name, an :class:`IdentificationResult`, a
        :class:`VerificationResult`, or a pair of both. A list of those is several
        runs, which are drawn as their mean, with a band of one standard deviation.

    Attributes
    ----------
    figure_ : matplotlib Figure
        The figure.
    cmc_, open_set_, roc_, precision_recall_, confusion_matrix_ : dict
        The Display of each model in each kind of panel, by name.

    Examples
    --------
    >>> from skcmc import RecognitionReportDisplay
    >>> models = {"old": [[0.6, 0.4], [0.7, 0.3]], "new": [[0.9, 0.1], [0.2, 0.8]]}
    >>> y = ["ann", "bo"]
    >>> report = RecognitionReportDisplay.from_predictions(y, models, labels=y)
    >>> report.roc_["new"].line_.get_label()
    'new (AUC = 1.000)'
    """

    results: Mapping[Any, Results]

    def plot(
        self,
        *,
        max_rank: int | None = None,
        confidence_level: float | None = None,
        far_scale: str = "log",
    ) -> Self:
        """Draw a new figure.

        Parameters
        ----------
        max_rank : int, default=None
            The last rank to draw.
        confidence_level : float, default=None
            If given, such as 0.95, shade the interval of one run's rate at each rank.
        far_scale : {"log", "linear"}, default="log"
            The scale of the ROC's false accept rate. With "log" the curves are those
            of :class:`VerificationDisplay`.

        Returns
        -------
        RecognitionReportDisplay
            This display.
        """
        check_option("far_scale", far_scale, _FAR_SCALES)
        rankings, verifications = _split_results(self.results)
        open_sets = {
            name: runs for name, runs in rankings.items() if all(map(is_open_set, runs))
        }
        with_matrix = {
            name: runs[0]
            for name, runs in rankings.items()
            if len(runs) == 1
            and len(confused_identities(runs[0])) <= _MAX_IDENTITIES_IN_MATRIX
        }
        n_panels = bool(rankings) + bool(open_sets) + 2 * bool(verifications)
        # The curves fill the first row. A single confusion matrix goes there too.
        n_columns = (
            n_panels + 1
            if len(with_matrix) == 1
            else max(n_panels, 3 * bool(with_matrix))
        )
        panels = new_panels(n_panels + len(with_matrix), n_columns)
        self.figure_, axes = panels[0].figure, iter(panels)
        colors = {name: f"C{index}" for index, name in enumerate(self.results)}
        self.cmc_: dict[Any, CMCDisplay] = {}
        self.open_set_: dict[Any, OpenSetDisplay] = {}
        self.roc_: dict[Any, RocCurveDisplay] = {}
        self.precision_recall_: dict[Any, PrecisionRecallDisplay] = {}
        if rankings:
            ax = next(axes)
            for name, runs in rankings.items():
                self.cmc_[name] = CMCDisplay.from_result(
                    runs,
                    name=name,
                    ax=ax,
                    curve_kwargs={"color": colors[name]},
                    max_rank=max_rank,
                    confidence_level=confidence_level if len(runs) == 1 else None,
                )
            ax.set(title="CMC", box_aspect=1)
        if open_sets:
            ax = next(axes)
            for name, runs in open_sets.items():
                self.open_set_[name] = OpenSetDisplay.from_result(
                    runs, name=name, ax=ax, curve_kwargs={"color": colors[name]}
                )
            ax.set(title="Open set", box_aspect=1)
        if verifications:
            roc_ax, pr_ax = next(axes), next(axes)
            for name, pairs in verifications.items():
                self.roc_[name] = _draw_roc(
                    pairs, roc_ax, name, colors[name], far_scale
                )
                self.precision_recall_[name] = _draw_precision_recall(
                    pairs, pr_ax, name, colors[name]
                )
            _format_roc(roc_ax, far_scale)
            pr_ax.set(title="Precision and recall")
            draw_legend(pr_ax, "lower left")
        self.confusion_matrix_ = {
            name: _draw_confusion(result, next(axes), name)
            for name, result in with_matrix.items()
        }
        return self

    @classmethod
    def from_results(
        cls,
        results: Mapping[Any, Results],
        *,
        max_rank: int | None = None,
        confidence_level: float | None = None,
        far_scale: str = "log",
    ) -> Self:
        """Draw results that are already computed.

        Parameters
        ----------
        results : dict
            For each model's name, one result, a pair of them, or a list of runs.
        max_rank, confidence_level, far_scale
            As in :meth:`plot`.

        Returns
        -------
        RecognitionReportDisplay
            The display.
        """
        return cls(results=results).plot(
            max_rank=max_rank, confidence_level=confidence_level, far_scale=far_scale
        )

    @classmethod
    def from_predictions(
        cls,
        y_true: ArrayLike,
        y_score: Any,
        *,
        name: str | None = None,
        fusion: str | None = "auto",
        max_rank: int | None = None,
        confidence_level: float | None = None,
        far_scale: str = "log",
        **options: Any,
    ) -> Self:
        """Evaluate and draw one model's scores, or several models'.

        With ``fusion="auto"``, each panel has its function's default: the CMC
        fuses an identity's samples by their median, and the other curves do not.

        Parameters
        ----------
        y_true : array-like of shape (n_probes,) or (n_pairs,)
            The identity of each probe, or whether each pair is genuine.
        y_score : array-like, PairwiseDistances or dict of them
            A matrix or a list of pairs, or one for each model's name. For models
            that need different options, use :meth:`from_results`.
        name : str, default=None
            The name of a single model.
        fusion, **options
            As in :func:`evaluate_identification`, except ``max_cutoff``. A list of
            pairs also takes ``pos_label``, as in :func:`evaluate_verification`.
        max_rank, confidence_level, far_scale
            As in :meth:`plot`.

        Returns
        -------
        RecognitionReportDisplay
            The display.
        """
        check_matplotlib()
        check_option("far_scale", far_scale, _FAR_SCALES)
        if isinstance(y_score, Mapping) and name is not None:
            raise ValueError("The keys of y_score name the models. Omit name.")
        models = y_score if isinstance(y_score, Mapping) else {name: y_score}
        results = {
            model: _evaluate(y_true, scores, fusion, **options)
            for model, scores in models.items()
        }
        return cls.from_results(
            results,
            max_rank=max_rank,
            confidence_level=confidence_level,
            far_scale=far_scale,
        )


def _evaluate(
    y_true: ArrayLike,
    y_score: Any,
    fusion: str | None,
    *,
    ties: str = "average",
    unmatched: str = "warn",
    pos_label: Any = None,
    n_jobs: int | None = None,
    verbose: bool = False,
    **options: Any,
) -> Results:
    """Evaluate one model: verification, and for a score matrix identification too."""
    evaluation = Evaluation(
        problem=make_problem(y_true, y_score, **options),
        fusion="median" if fusion == "auto" else fusion,
        pair_fusion=None if fusion == "auto" else fusion,
        ties=ties,
        unmatched=unmatched,
        pos_label=pos_label,
        n_jobs=n_jobs,
        verbose=verbose,
    )
    pairs = evaluation.verification()
    return pairs if roc_of(pairs).pairs.is_list else (evaluation.ranking(), pairs)


def _split_results(results: Mapping[Any, Results]) -> tuple[dict[Any, Any], ...]:
    """Return the runs of identification and those of verification, by model."""
    models = as_models(results)
    for name, runs in models.items():
        if not runs.keys() & {RANKING, VERIFICATION}:
            raise ValueError(
                f"results[{name!r}] must hold results of identification or "
                "verification; found DetectionResult."
            )
    rankings, verifications = (
        {name: runs[kind] for name, runs in models.items() if kind in runs}
        for kind in (RANKING, VERIFICATION)
    )
    for name, pairs in verifications.items():
        for result in pairs:
            check_both_kinds(result, f"results[{name!r}]")
    return rankings, verifications


def _draw_roc(
    runs: list[VerificationResult], ax: Axes, name: object, color: str, far_scale: str
) -> RocCurveDisplay:
    curves = [_roc_curve(result, far_scale) for result in runs]
    far, tars = (
        at_common_far(curves) if len(runs) > 1 else (curves[0][0], curves[0][1][None])
    )
    aucs = [result.auc for result in runs]
    display = RocCurveDisplay(fpr=far, tpr=tars.mean(axis=0), roc_auc=np.mean(aucs))
    _finish(display.plot(ax=ax).line_, tars, name, Note("AUC = {}", aucs, ".3f"), color)
    return display


def _roc_curve(result: VerificationResult, far_scale: str) -> Curve:
    if far_scale == "log":
        far, frr = error_rates(roc_of(result))
        return far, 1 - frr
    _, tp, fp = roc_of(result).corners
    return _downsample(fp / fp[-1], tp / tp[-1])


def _format_roc(ax: Axes, far_scale: str) -> None:
    if far_scale == "log":
        set_log_far(ax)
        ax.set(aspect="auto", box_aspect=1)
    draw_chance_roc(ax)
    ax.set(title="ROC", xlabel="False Accept Rate", ylabel="True Accept Rate")
    draw_legend(ax, "best" if far_scale == "log" else "lower right")


def _draw_precision_recall(
    runs: list[VerificationResult], ax: Axes, name: object, color: str
) -> PrecisionRecallDisplay:
    curves = list(map(_precision_recall_curve, runs))
    if len(runs) > 1:
        recall = np.unique(np.concatenate([own for own, _ in curves]))
        precisions = np.array([y[x.searchsorted(recall)] for x, y in curves])
    else:
        recall, precisions = curves[0][0], curves[0][1][None]
    recall = np.append(recall[::-1], 0)
    precisions = np.column_stack([precisions[:, ::-1], np.ones(len(runs))])
    aps = [result.average_precision for result in runs]
    display = PrecisionRecallDisplay(
        precision=precisions.mean(axis=0), recall=recall, average_precision=np.mean(aps)
    )
    note = Note("AP = {}", aps, ".3f")
    _finish(display.plot(ax=ax).line_, precisions, name, note, color)
    return display


def _precision_recall_curve(result: VerificationResult) -> Curve:
    _, tp, fp = roc_of(result).corners
    tp, fp = tp[UP_TO], fp[UP_TO]  # with each genuine score as the threshold
    return _downsample(tp / tp[-1], tp / (tp + fp))


def _finish(line: Any, rates: Array, name: object, note: Note, color: str) -> None:
    """Style a line that scikit-learn drew, and add the band of several runs."""
    line.set(label=legend_label(name, note.of_mean()), color=color)
    if len(rates) > 1:
        draw_spread(line, rates)


def _downsample(x: Array, y: Array) -> Curve:
    """Keep the first and the last point of a curve in each cell of a fine grid."""
    changes_cell = np.diff((x * _GRID_CELLS).astype(int)) != 0
    changes_cell |= np.diff((y * _GRID_CELLS).astype(int)) != 0
    kept = np.r_[True, changes_cell] | np.r_[changes_cell, True]
    return x[kept], y[kept]


def _draw_confusion(
    result: IdentificationResult, ax: Axes, name: object
) -> ConfusionMatrixDisplay:
    labels = [plain(str(label)) for label in confused_identities(result).tolist()]
    is_small = len(labels) <= _MAX_IDENTITIES_WITH_COUNTS
    labels_fit = is_small and max(map(len, labels)) <= 3
    display = ConfusionMatrixDisplay(result.confusion_matrix(), display_labels=labels)
    display.plot(
        ax=ax,
        cmap="Blues",
        include_values=is_small,
        colorbar=False,
        xticks_rotation="horizontal" if labels_fit else "vertical",
    )
    if not is_small:
        ax.figure.colorbar(display.im_, cax=ax.inset_axes((1.02, 0, 0.03, 1)))
    for text in (*ax.get_xticklabels(), *ax.get_yticklabels()):
        text.set(parse_math=False, fontsize="small" if is_small else "xx-small")
    title = "Top identity" if name is None else f"Top identity: {plain(str(name))}"
    ax.set_title(title, parse_math=False)
    return display
