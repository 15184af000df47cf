"""Cross-validation on identities that the model has never seen."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

import numpy as np
from sklearn.model_selection import BaseCrossValidator, GroupKFold

from skcmc._storage import public
from skcmc._utils._arrays import Array
from skcmc._utils._labels import as_labels, distinct
from skcmc._utils._validation import check_length, to_host


@public
class IdentityKFold(BaseCrossValidator):
    """K-fold cross-validation in which no identity is on both sides.

    It is :class:`~sklearn.model_selection.GroupKFold` with `y` as the groups, so
    nothing more needs to be passed or routed. A plain ``cv=5`` is stratified for
    classifiers such as LDA, which leaks every identity into training.

    Parameters
    ----------
    n_splits : int, default=5
        The number of folds.
    shuffle : bool, default=False
        Whether to assign identities to folds at random. Otherwise the folds
        get about the same number of samples.
    random_state : int or RandomState, default=None
        The seed for `shuffle`.

    Examples
    --------
    >>> from skcmc import IdentityKFold
    >>> y = ["a", "a", "a", "b", "b", "c"]
    >>> [test.tolist() for _, test in IdentityKFold(2).split(y, y)]
    [[0, 1, 2], [3, 4, 5]]
    """

    def __init__(
        self, n_splits: int = 5, *, shuffle: bool = False, random_state: Any = None
    ) -> None:
        self.n_splits = n_splits
        self.shuffle = shuffle
        self.random_state = random_state
        self._by_group()  # refuses bad options now, not in the middle of a search

    def split(
        self, X: Any, y: Any = None, groups: Any = None
    ) -> Iterator[tuple[Array, Array]]:
        """Yield the training and test indices of each fold; `y` is the identities."""
        if y is None:
            raise ValueError("IdentityKFold splits by y. Pass the identities as y.")
        identities, codes = distinct(as_labels("y", y))
        if groups is not None:
            _check_groups(distinct(as_labels("groups", groups))[1], codes)
        if len(identities) < self.n_splits:
            raise ValueError(
                f"y has {len(identities)} identities, too few for "
                f"n_splits={self.n_splits}. Use fewer splits."
            )
        return self._by_group().split(to_host(X), groups=codes)

    def get_n_splits(self, X: Any = None, y: Any = None, groups: Any = None) -> int:
        """Return the number of folds."""
        return self.n_splits

    def _by_group(self) -> GroupKFold:
        return GroupKFold(
            self.n_splits, shuffle=self.shuffle, random_state=self.random_state
        )


def _check_groups(groups: Array, identities: Array) -> None:
    """Refuse groups that a split by identity would put on both sides."""
    check_length("groups", groups, len(identities), "sample")
    identity_of_group = np.zeros_like(identities)
    identity_of_group[groups] = identities
    if (identity_of_group[groups] != identities).any():
        raise ValueError(
            "IdentityKFold splits by y, but some groups hold several identities, and "
            "would be on both sides. Pass cv=GroupKFold() to split by them, or omit "
            "groups."
        )
