"""The public functions of open-set identification."""

from typing import Any

from numpy.typing import ArrayLike

from skcmc._arrays import Array
from skcmc._scores._parameters import score_parameters
from skcmc._scores._prepare import prepare_search
from skcmc._validation import check_count, check_fraction
from skcmc.identification._probe_table import rank_probes
from skcmc.identification._results import IdentificationResult


@score_parameters
def dir_at_fpir(
    y_true: ArrayLike,
    y_score: Any,
    *,
    fpir: float = 0.01,
    k: int = 1,
    labels: ArrayLike | None = None,
    score_type: str = "auto",
    fusion: str | None = "median",
    ties: str = "average",
    cameras: ArrayLike | None = None,
    gallery_cameras: ArrayLike | None = None,
    junk_label: int | str | None = None,
    sample_weight: ArrayLike | None = None,
) -> float:
    """Return the best detection and identification rate (DIR) within an FPIR.

    Probes without a mate are the non-mated searches, and the false positive
    identification rate (FPIR) is the share of them whose best score is accepted.
    DIR is the share of the others whose mate is accepted and within rank `k`.
    Several gallery samples of one identity are fused by their median.

    Parameters
    ----------
    {y_true} {y_score}
    fpir : float, default=0.01
        The highest FPIR allowed. There is a warning if one probe is already more.
    {k} {labels} {score_type} {fusion} {ties} {cameras} {gallery_cameras}
    {junk_label} {sample_weight}

    Returns
    -------
    float
        A rate that a real threshold gives, never an interpolated one.

    Examples
    --------
    >>> from skcmc import dir_at_fpir
    >>> scores = [[0.9, 0.1], [0.7, 0.8], [0.6, 0.2], [0.3, 0.1]]
    >>> dir_at_fpir([1, 1, 8, 9], scores, labels=[1, 2], fpir=0.5)
    0.5
    """
    check_fraction("fpir", fpir)
    check_count("k", k)
    search = prepare_search(
        y_true,
        y_score,
        labels=labels,
        score_type=score_type,
        fusion=fusion,
        cameras=cameras,
        gallery_cameras=gallery_cameras,
        junk_label=junk_label,
        sample_weight=sample_weight,
    )
    return IdentificationResult(rank_probes(search, ties, "miss")).dir_at_fpir(fpir, k)


@score_parameters
def open_set_curve(
    y_true: ArrayLike,
    y_score: Any,
    *,
    k: int = 1,
    labels: ArrayLike | None = None,
    score_type: str = "auto",
    fusion: str | None = "median",
    ties: str = "average",
    cameras: ArrayLike | None = None,
    gallery_cameras: ArrayLike | None = None,
    junk_label: int | str | None = None,
    sample_weight: ArrayLike | None = None,
) -> tuple[Array, Array, Array]:
    """Return FPIR and DIR, as :func:`dir_at_fpir` defines them, at every threshold.

    Several gallery samples of one identity are fused by their median.

    Parameters
    ----------
    {y_true} {y_score} {k} {labels} {score_type} {fusion} {ties} {cameras}
    {gallery_cameras} {junk_label} {sample_weight}

    Returns
    -------
    fpir : ndarray
        The false positive identification rates, rising from 0 to 1.
    dir : ndarray
        The detection and identification rates.
    thresholds : ndarray
        An infinity that accepts nothing, then the scores of the probes' mates and
        best candidates, from strict to lenient.

    Examples
    --------
    >>> from skcmc import open_set_curve
    >>> open_set_curve([1, 9], [[0.9, 0.1], [0.6, 0.2]], labels=[1, 2])
    (array([0., 0., 1.]), array([0., 1., 1.]), array([inf, 0.9, 0.6]))
    """
    check_count("k", k)
    search = prepare_search(
        y_true,
        y_score,
        labels=labels,
        score_type=score_type,
        fusion=fusion,
        cameras=cameras,
        gallery_cameras=gallery_cameras,
        junk_label=junk_label,
        sample_weight=sample_weight,
    )
    return IdentificationResult(rank_probes(search, ties, "miss")).open_set_curve(k)
