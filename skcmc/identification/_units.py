"""Resampling probes by identity, with the gallery fixed."""

import numpy as np

from skcmc._arrays import Array, ratio
from skcmc._labels import distinct
from skcmc._resampling import Units
from skcmc.identification._open_set import OpenSet
from skcmc.identification._probe_table import ProbeTable


def identity_totals(table: ProbeTable, values: Array) -> tuple[Array, Array]:
    """Return each identity's weighted sum of one value a probe, and its weight."""
    codes, n_units = _identity_codes(table)
    sums, weights = (
        np.bincount(codes, table.counted * v, n_units) for v in (values, 1)
    )
    return sums, weights


def mean_units(table: ProbeTable, values: Array) -> Units:
    """Resample the mean of one value a probe, from each identity's sums."""
    sums, weights = identity_totals(table, values)
    totals = np.column_stack([sums, weights])

    def mean(counts: Array) -> Array:
        return ratio(*(counts @ totals).T)

    return Units("identities", len(totals), mean, int(np.count_nonzero(weights)))


def dir_units(open_set: OpenSet, fpir: float) -> Units:
    """Resample the DIR, whose threshold moves with the non-mated identities drawn."""
    table = open_set.table
    codes, n_units = _identity_codes(table)
    hits = table.ranks.within(1)

    def rates(counts: Array) -> Array:
        return np.array(
            [open_set.dir_at(fpir, table.weights * row[codes], hits) for row in counts]
        )

    kinds = open_set.is_mated, open_set.is_non_mated
    return Units(
        "identities of each kind",
        n_units,
        rates,
        min(len(np.unique(codes[k])) for k in kinds),
    )


def _identity_codes(table: ProbeTable) -> tuple[Array, int]:
    """Number the identities that have weight; other probes get 0."""
    counts = table.weights > 0
    codes = np.zeros(len(counts), dtype=np.intp)
    identities, codes[counts] = distinct(table.labels[counts])
    return codes, len(identities)
