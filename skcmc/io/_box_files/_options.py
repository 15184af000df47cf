"""The arguments of the box readers."""

from numbers import Integral
from typing import Any

from skcmc._utils._messages import option
from skcmc._utils._validation import check_flag, check_option
from skcmc.detection._geometries import GEOMETRIES, box_format_pair, check_box_formats
from skcmc.detection._table import BoxTable
from skcmc.io._box_files._classes import Names, keep_apart, read_names
from skcmc.io._box_files._columns import Columns
from skcmc.io._box_files._folders import is_yaml
from skcmc.io._box_files._sizes import ImageSizes
from skcmc.io._text import ReadError, as_file, quote


class Options:
    """The readers' arguments, checked. Each format looks at those that concern it."""

    def __init__(
        self,
        truth: Any = None,
        *,
        names: Any = None,
        prediction_names: Any = None,
        image_sizes: ImageSizes | None = None,
        score_column: Any = "auto",
        box_format: Any = None,
        columns: Any = None,
        split: Any = None,
        first_class_id: Any = None,
        iou_type: str = "bbox",
        check_input: bool = True,
    ) -> None:
        self.check_input = check_flag("check_input", check_input)
        check_option("iou_type", iou_type, ("auto", *GEOMETRIES))
        self.iou_type, self.image_sizes = iou_type, image_sizes
        self.columns = Columns(columns)

        listed = read_names("names", names := as_file(names))
        self.names = listed and keep_apart(listed)
        prediction_names = as_file(prediction_names)
        self.prediction_names = read_names("prediction_names", prediction_names)
        self.yaml_file = next(filter(is_yaml, (truth, names)), None)

        self.states_score_column = str(score_column) != "auto"
        score_column = score_column if self.states_score_column else -1
        if not isinstance(score_column, Integral) or score_column == 0:
            raise ReadError(
                option("score_column") + " must be the position of the score in a "
                f"line, such as 1 (after the class) or -1 (last); got {score_column!r}."
            )
        self.score_column = int(score_column)

        if not (split is None or (isinstance(split, str) and is_yaml(truth))):
            raise ReadError(
                option("split", split) + " must name a set of images, such as 'test', "
                "and needs a data.yaml as the truth."
            )
        self.split = "val" if split is None else split

        first = first_class_id
        if isinstance(first, bool) or not isinstance(first, Integral | None):
            raise ReadError(
                option("first_class_id") + " must be the category_id of class 0, such "
                f"as 1; got {quote(first)}."
            )
        self.first_class_id = None if first is None else int(first)

        self.box_format = "auto" if box_format is None else box_format
        self.truth_layout, self.detection_layout = check_box_formats(
            self.box_format, auto="xyxy_inclusive"
        )

    def states_layout(self, is_truth: bool) -> bool:
        """Tell whether the caller said what one side's four numbers are."""
        return box_format_pair(self.box_format)[not is_truth] not in (None, "auto")

    def skipped_checks(self, is_truth: bool) -> list[str]:
        """Name the checks of one side that these options turn off."""
        checks = {
            "all": not self.check_input,
            "layout": self.states_layout(is_truth),
            "classes": not is_truth and self.first_class_id is not None,
        }
        return [name for name, is_skipped in checks.items() if is_skipped]

    def detection_names(self, truth: BoxTable) -> Names | None:
        """Return what the class numbers of detections stand for, if that is known."""
        listed = truth.categories if truth.numbering == "names" else None
        return self.prediction_names or self.names or listed
