"""The few points that draw a ROC of any size, and the common points of several."""

import numpy as np

from skcmc._utils._arrays import Array, ratio
from skcmc.plot._base import Curve
from skcmc.verification._roc import Roc

_GRID_LINES = 2000
# An FRR of 0 lies off a logarithmic axis. To draw a segment that ends there, the grid
# extends down to this fraction of the smallest positive FRR.
_FRR_GRID_FLOOR = 1e-3


def smallest_rates(roc: Roc) -> tuple[float, float]:
    """Return the smallest FAR and the smallest FRR that the axes should show.

    Each is the rate of one error. With sample weights, it is the smallest positive
    rate on the curve if that is lower.
    """
    _, tp, fp = roc.corners
    fewest_false_accepts = fp[fp.searchsorted(fp[0], "right")]
    fewest_false_rejects = tp[-1] - tp[tp.searchsorted(tp[-1]) - 1]
    return (
        min(fewest_false_accepts / fp[-1], 1 / max(roc.pairs.n_impostors, 2)),
        min(fewest_false_rejects / tp[-1], 1 / max(roc.pairs.n_genuine, 2)),
    )


def error_rates(roc: Roc) -> Curve:
    """Return the FAR and the FRR at enough points to draw the ROC, by ascending FAR.

    The ROC may have millions of corners. Only those next to a line of a fine grid are
    kept, so the drawing time does not grow with the data. Where genuine and impostor
    scores tie, the ROC has a diagonal segment. That bends on a logarithmic axis, so
    it also gets a point at each grid line that it crosses.

    A position on the curve is a fractional index: 2.5 is halfway from corner 2 to 3.
    """
    _, tp, fp = roc.corners
    min_far, min_frr = smallest_rates(roc)
    far_crossings = _positions_of(fp, _grid(min_far) * fp[-1])
    frr_crossings = _positions_of(tp, (1 - _grid(min_frr * _FRR_GRID_FLOOR)) * tp[-1])
    crossings = np.r_[far_crossings, frr_crossings]

    before, after = _corners_around(crossings)
    on_diagonal = (tp[before] < tp[after]) & (fp[before] < fp[after])
    start, end = far_crossings[0], len(tp) - 1
    positions = np.unique(np.r_[start, before, after, crossings[on_diagonal], end])
    positions = positions[positions >= start]

    # Interpolate the counts between the corners on either side of each position.
    before, after = _corners_around(positions)
    fraction = positions - before
    false_accepts = fp[before] + fraction * (fp[after] - fp[before])
    false_rejects = (tp[-1] - tp[before]) - fraction * (tp[after] - tp[before])
    return false_accepts / fp[-1], false_rejects / tp[-1]


def at_common_far(curves: list[Curve]) -> Curve:
    """Return FARs that all the curves reach, and a row of each one's rates there."""
    start = max(far[0] for far, _ in curves)
    common = _grid(start) if start else np.r_[0, _grid(1 / _GRID_LINES)]
    return common, np.array([np.interp(common, far, rates) for far, rates in curves])


def _grid(lowest: float) -> Array:
    """Return rates from `lowest` to 1, dense on both a linear and a log axis."""
    return np.union1d(
        np.geomspace(lowest, 1, _GRID_LINES), np.linspace(lowest, 1, _GRID_LINES)
    )


def _positions_of(counts: Array, levels: Array) -> Array:
    """Return the fractional index at which ascending counts first reach each level."""
    # Searching integers for floats would make NumPy convert the whole of `counts`.
    keys = levels if counts.dtype.kind == "f" else np.ceil(levels).astype(counts.dtype)
    after = counts.searchsorted(keys).clip(1, len(counts) - 1)
    rise = counts[after] - counts[after - 1]
    return np.asarray(after - ratio(counts[after] - levels, rise, 1.0))


def _corners_around(positions: Array) -> tuple[Array, Array]:
    return np.floor(positions).astype(np.intp), np.ceil(positions).astype(np.intp)
