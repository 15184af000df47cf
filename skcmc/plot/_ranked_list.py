"""The Display of the worst probes beside their top matches."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike

from skcmc._diagnostics._searches import checked_search
from skcmc._search._masks import contains
from skcmc._search._problem import Search
from skcmc._storage import public
from skcmc._utils._arrays import Array
from skcmc._utils._printing import plain, shortened
from skcmc._utils._validation import check_count
from skcmc.identification._ranking import rank_probes
from skcmc.identification._reid import best_candidates
from skcmc.identification._table import ProbeTable
from skcmc.plot._base import check_matplotlib, pyplot
from skcmc.plot._pictures import load, sample_getter

_MATE, _NON_MATE, _PROBE = "#00a878", "#e02b20", "black"
_TILE_WIDTH = 1.1
_MOST_TILES = 500


class Tile(NamedTuple):
    """One image, with its caption and the colour of its frame."""

    pixels: Array
    caption: str
    color: str


@public
@dataclass(kw_only=True, eq=False, repr=False)
class RankedListDisplay:
    """The worst probes, each at the left of a row of its best gallery samples.

    Create it with :meth:`from_predictions`. The worst probe is the one whose first mate
    comes last, or else the one with the lowest AP. Probes without a mate are left out.
    A mate has a thick green frame and a tick, and a non-mate a thin red frame.

    Attributes
    ----------
    probes : ndarray of shape (n_probes,)
        The position of each drawn probe in ``y_true``.
    indices : ndarray of shape (n_probes, k)
        The gallery columns in each row, or -1 past the end of a list.
    axes_ : ndarray of shape (n_probes, 1 + k)
        The matplotlib Axes of each image.
    figure_ : matplotlib Figure
        The figure.

    Examples
    --------
    >>> from sklearn.datasets import load_digits
    >>> from skcmc import PairwiseDistances, RankedListDisplay
    >>> digits = load_digits()
    >>> distances = PairwiseDistances(digits.data)
    >>> display = RankedListDisplay.from_predictions(
    ...     digits.target, distances, digits.images, digits.images, n_probes=2, k=3
    ... )
    >>> display.axes_.shape
    (2, 4)
    """

    rows: list[list[Tile]]
    probes: Array
    indices: Array

    def plot(self) -> Self:
        """Draw a new figure, and return this display."""
        n_rows, n_columns = len(self.rows), 1 + self.indices.shape[1]
        shapes = np.array([row[0].pixels.shape for row in self.rows])
        aspect = np.clip(np.median(shapes[:, 0] / shapes[:, 1]), 0.3, 3)
        size = (
            _TILE_WIDTH * n_columns + 0.4,
            (_TILE_WIDTH * aspect + 0.25) * n_rows + 0.2,
        )
        self.figure_, self.axes_ = pyplot().subplots(
            n_rows, n_columns, figsize=size, squeeze=False, layout="constrained"
        )
        for ax in self.axes_.flat:
            ax.set(xticks=[], yticks=[], visible=False)
        for axes, row in zip(self.axes_, self.rows, strict=True):
            for ax, (pixels, caption, color) in zip(axes, row, strict=False):
                ax.set_visible(True)
                ax.imshow(pixels)
                ax.spines[:].set(color=color, linewidth=4 if color == _MATE else 1.5)
                ax.set_xlabel(caption, fontsize="small", parse_math=False)
        for place, ax in enumerate(self.axes_[0]):
            ax.set_title(str(place or "Probe"), fontsize="medium")
        return self

    @classmethod
    def from_predictions(
        cls,
        y_true: ArrayLike,
        y_score: Any,
        probe_images: Any,
        gallery_images: Any,
        *,
        n_probes: int = 5,
        k: int = 10,
        n_jobs: int | None = None,
        verbose: bool = False,
        check_input: bool = True,
        **options: Any,
    ) -> Self:
        """Rank the gallery's samples without fusion, and draw the worst probes.

        Parameters
        ----------
        y_true, y_score, n_jobs, verbose, check_input, **options
            As in :func:`top_candidates`.
        probe_images, gallery_images : path, sequence or callable
            What gives a path, a Pillow image or an array for a row or a column of
            `y_score`. Or a folder, whose files are taken in the order of their names:
            for each identity in turn, if they or their folders are named after it.
        n_probes : int, default=5
            The number of probes.
        k : int, default=10
            The number of gallery samples beside each. At most 500 images are drawn.

        Returns
        -------
        RankedListDisplay
            The display.
        """
        check_matplotlib()
        if check_count("n_probes", n_probes) * (1 + check_count("k", k)) > _MOST_TILES:
            raise ValueError(
                f"n_probes={n_probes} and k={k} give over {_MOST_TILES} images. "
                "Lower them."
            )
        search = checked_search(
            y_true, y_score, check_input=check_input, fusion=None, **options
        )
        labels = _column_labels(search)
        get_probe = sample_getter("probe_images", probe_images, search.labels.tolist())
        get_sample = sample_getter("gallery_images", gallery_images, labels)
        table = rank_probes(
            search, "first", "ignore", method="step", n_jobs=n_jobs, verbose=verbose
        )
        probes, ranks = worst_probes(table)[:n_probes], table.ranks.expected()
        indices = best_candidates(search, k, n_jobs, verbose).indices[probes]
        rows = []
        for probe, columns in zip(probes.tolist(), indices, strict=True):
            caption = f"{_caption(table.labels[probe])}\n{describe_rank(ranks[probe])}"
            row = [Tile(load("probe_images", get_probe, probe).pixels, caption, _PROBE)]
            for column in columns[columns >= 0].tolist():
                pixels = load("gallery_images", get_sample, column).pixels
                is_mate = _is_mate(search, probe, column)
                caption = _caption(labels[column]) + " ✓" * is_mate
                row.append(Tile(pixels, caption, _MATE if is_mate else _NON_MATE))
            rows.append(row)
        return cls(rows=rows, probes=probes, indices=indices).plot()


def worst_probes(table: ProbeTable) -> Array:
    """Return the mated probes by descending rank, and then by ascending AP."""
    ranks = table.ranks.expected()
    precision = table.retrieval.average_precision if table.retrieval else ranks
    order = np.lexsort((precision, -ranks))
    return order[(table.has_mate & (table.weights > 0))[order]]


def describe_rank(rank: float) -> str:
    """Say where a probe's first mate is."""
    return f"mate at {rank:g}" if rank < np.inf else "mate not found"


def _column_labels(search: Search) -> list[Any]:
    """Return the identity of each column. Junk has its usual label, -1."""
    gallery = search.gallery
    kept = gallery.identities[gallery.codes].tolist()
    return [kept[place] if place >= 0 else -1 for place in gallery.places.tolist()]


def _is_mate(search: Search, probe: int, column: int) -> bool:
    gallery, probes = search.gallery, search.probes
    if probes.relevant is not None:
        return bool(contains(probes.relevant, np.array([probe]), np.array([column]))[0])
    return bool(gallery.codes[gallery.places[column]] == probes.codes[probe])


def _caption(label: object) -> str:
    return shortened(plain(str(label)), 14)
