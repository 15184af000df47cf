"""The Display of the images on which a detector makes the most errors."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from skcmc._statistics._result import ScoreThreshold
from skcmc._storage import public
from skcmc._utils._arrays import Array
from skcmc._utils._printing import shortened
from skcmc.detection._items import Item
from skcmc.detection._metrics import evaluate_detections
from skcmc.detection._results import DetectionResult
from skcmc.plot._base import check_matplotlib, pyplot
from skcmc.plot._scenes import (
    STYLES,
    Scene,
    describe_outcomes,
    describe_threshold,
    draw_scene,
    worst_images,
)

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_COLUMNS, _PANEL_WIDTH = 4, 3.4


@public
@dataclass(kw_only=True, eq=False, repr=False)
class DetectionImageDisplay:
    """The images with the most errors, worst first, with their boxes, masks or poses.

    Create it with one of the ``from_*`` methods. A detection is *found* or *false*, and
    an object without one is *missed*, at the protocol's lowest IoU threshold. Crowds
    and whatever else the protocol ignores are not drawn. At most 25 shapes of an image
    are labelled with their class and score, the errors first.

    Attributes
    ----------
    positions : ndarray of shape (n_images,)
        The position of each drawn image in ``y_true``.
    score_threshold : float or mapping
        The least score of the detections that are drawn.
    axes_ : list of matplotlib Axes
        The axes of each image.
    figure_ : matplotlib Figure
        The figure.

    Examples
    --------
    >>> import numpy as np
    >>> from skcmc import DetectionImageDisplay
    >>> truth = [{"boxes": [[2, 2, 12, 12]], "labels": ["cat"]}] * 2
    >>> found = [truth[0] | {"scores": [0.8]}, dict(boxes=[], labels=[], scores=[])]
    >>> images = np.zeros((2, 20, 30))
    >>> DetectionImageDisplay.from_predictions(truth, found, images).positions
    array([1, 0])
    """

    scenes: list[Scene]
    positions: Array
    score_threshold: ScoreThreshold

    def plot(self, ax: Sequence[Axes] | None = None) -> Self:
        """Draw the images.

        Parameters
        ----------
        ax : array-like of matplotlib Axes, default=None
            The axes of each image. By default those of a new figure, with a legend.

        Returns
        -------
        DetectionImageDisplay
            This display.
        """
        axes = self._new_axes() if ax is None else list(np.ravel(np.array(ax, object)))
        if len(axes) < len(self.scenes):
            raise ValueError(
                f"ax has {len(axes)} axes for {len(self.scenes)} images. Pass "
                "one for each."
            )
        self.axes_, self.figure_ = axes[: len(self.scenes)], axes[0].figure
        for scene, own in zip(self.scenes, self.axes_, strict=True):
            draw_scene(own, scene)
            title = f"{shortened(scene.name)}\n{describe_outcomes(scene)}"
            own.set_title(title, fontsize="medium", parse_math=False)
        return self

    def _new_axes(self) -> list[Any]:
        plt, n_columns = pyplot(), min(len(self.scenes), _COLUMNS)
        n_rows = math.ceil(len(self.scenes) / n_columns)
        aspect = np.median(
            [height / width for width, height in (s.size for s in self.scenes)]
        )
        height = n_rows * (_PANEL_WIDTH * np.clip(aspect, 0.2, 2) + 0.5) + 0.6
        figure = plt.figure(
            figsize=(_PANEL_WIDTH * n_columns, height), layout="constrained"
        )
        figure.legend(
            [plt.Line2D([], [], **style) for style in STYLES.values()],
            list(STYLES),
            title=describe_threshold(self.score_threshold),
            loc="outside lower center",
            ncols=len(STYLES),
            frameon=False,
        )
        return [
            figure.add_subplot(n_rows, n_columns, i + 1)
            for i in range(len(self.scenes))
        ]

    @classmethod
    def from_result(
        cls,
        result: DetectionResult,
        images: Any = None,
        *,
        n_images: int = 8,
        score_threshold: ScoreThreshold = None,
        ax: Sequence[Axes] | None = None,
    ) -> Self:
        """Draw the worst images of a result.

        Parameters
        ----------
        result : DetectionResult
            What :func:`evaluate_detections` returned.
        images : path, sequence or callable, default=None
            The folder of the images, in which each is found by its ``file_name`` or
            ``image_id``. Or what gives a path, a Pillow image or an array for a
            position in ``y_true``. A YOLO project supplies its own.
        n_images : int, default=8
            The number of images, up to 100.
        score_threshold : float or mapping, default=None
            Keep detections with at least this score: one number, or one for each
            class. By default the result's ``best_threshold()``. ``-inf`` keeps all.
        ax
            As in :meth:`plot`.

        Returns
        -------
        DetectionImageDisplay
            The display.
        """
        check_matplotlib()
        worst = worst_images(result, images, n_images, score_threshold)
        return cls(**worst._asdict()).plot(ax)

    @classmethod
    def from_predictions(
        cls,
        y_true: Sequence[Item],
        y_pred: Sequence[Item],
        images: Any = None,
        *,
        n_images: int = 8,
        score_threshold: ScoreThreshold = None,
        ax: Sequence[Axes] | None = None,
        **options: Any,
    ) -> Self:
        """Evaluate detections, and draw the worst images.

        Parameters
        ----------
        y_true, y_pred, **options
            As in :func:`evaluate_detections`.
        images, n_images, score_threshold, ax
            As in :meth:`from_result`.

        Returns
        -------
        DetectionImageDisplay
            The display.
        """
        check_matplotlib()
        result = evaluate_detections(y_true, y_pred, **options)
        return cls.from_result(
            result, images, n_images=n_images, score_threshold=score_threshold, ax=ax
        )
