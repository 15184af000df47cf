"""A checked problem: probes, a gallery, and the scores between them."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from skcmc._search._gallery import Gallery, Probes
from skcmc._search._masks import row_counts
from skcmc._search._pairing import count_same_camera
from skcmc._search._rows import read_rows
from skcmc._utils._arrays import Array
from skcmc._utils._labels import preview
from skcmc._utils._messages import Message, wording


@dataclass(frozen=True)
class Search:
    """Probes against a gallery. `labels` and `weights` have one entry per probe.

    `direction_is_known` is False if it was only assumed whether high or low scores are
    good, which the input checks then test.
    """

    probes: Probes
    gallery: Gallery
    labels: Array
    weights: Array | None
    direction_is_known: bool
    check_input: bool = False

    @property
    def has_identities(self) -> bool:
        """Whether `y_true` held identities. If it marked mates, `labels` are rows."""
        return self.probes.relevant is None

    @property
    def sides_share_identities(self) -> bool:
        """Whether a probe and a column with equal labels are the same identity."""
        return self.has_identities or self.probes.leave_one_out

    @property
    def options(self) -> dict[str, object]:
        """The choices behind the numbers, for printing."""
        gallery, probes = self.gallery, self.probes
        options: dict[str, object] = {
            "score_type": "distance" if gallery.is_distance else "similarity",
            "fusion": gallery.fusion if self.has_identities else None,
        }
        rules = {
            "list_length": probes.indices is not None and gallery.row_length,
            "leave_one_out": probes.leave_one_out,
            "camera_rule": gallery.cameras is not None,
            "junk_columns": gallery.n_columns - len(gallery.kept),
            "weighted": self.weights is not None,
        }
        options |= {name: value for name, value in rules.items() if value}
        if gallery.cameras is not None:
            n_left_out = count_same_camera(gallery, probes).sum()
            options["left_out_by_camera"] = int(n_left_out)
        if probes.excluded is not None:
            options["excluded_pairs"] = int(row_counts(probes.excluded).sum())
        return options

    @property
    def dtype(self) -> np.dtype[Any]:
        """The type of the caller's scores, or double for those that we compute."""
        gallery = self.gallery
        is_averaged = gallery.fuser is not None and gallery.fusion != "best"
        if gallery.distance_function is not None or is_averaged:
            return np.dtype(np.float64)
        return read_rows("y_score", self.probes.rows, slice(0, 1)).dtype

    def read_scores(self, rows: slice) -> Array:
        """Return the scores of some probes against all columns, before any rule."""
        scores = read_rows("y_score", self.probes.rows, rows)
        function = self.gallery.distance_function
        return scores if function is None else function(scores)


class NoMateError(ValueError):
    """No probe has a mate, or too few for the statistics to describe the data."""


def no_mate_error(search: Search) -> ValueError:
    """Explain why no probe has a mate."""
    gallery = search.gallery
    enrolled = search.probes.codes >= 0
    if search.weights is not None and enrolled.any():
        enrolled &= search.weights > 0
        if not enrolled.any():
            return ValueError("Every probe that has a mate has a sample_weight of 0.")
    if not enrolled.any() and not search.has_identities:
        cause = Message("y_true marks none.")
    elif not enrolled.any():
        cause = (
            f"the probes are {preview(search.labels)}, and the gallery holds "
            f"{preview(gallery.identities)}. Use the same labels on both sides"
        ) + wording(
            python=", in y_true and labels.",
            command_line=", or list each probe's mate in a file passed as --mates.",
        )
    elif search.probes.excluded is not None:
        cause = Message("exclude leaves them all out. True marks a pair to leave out.")
    elif gallery.cameras is not None:
        cause = (
            "the camera rule removed them all, since it leaves out gallery entries "
            "with the probe's identity and camera. If the data has one camera, "
        ) + wording(
            python="omit cameras and gallery_cameras.",
            command_line="save the file without cameras.",
        )
    else:
        cause = Message("leave-one-out needs identities with at least two samples.")
    return NoMateError("No probe has a mate in the gallery: " + cause)
