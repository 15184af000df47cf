"""Text files with a box in each line: one file per image, or one per class."""

import re
from collections import Counter
from pathlib import Path
from statistics import fmean

import numpy as np

from skcmc._utils._arrays import positions_in_runs
from skcmc._utils._messages import option, warn, wording
from skcmc.detection._geometry import BoxFormat
from skcmc.detection._table import Boxes, BoxTable, Images
from skcmc.detection._upright_boxes import are_fractions
from skcmc.io._box_files import _classes, _lines
from skcmc.io._box_files._classes import NamesLike, known_labels, plain_spelling
from skcmc.io._box_files._folders import IMAGE_SUFFIX, detection_files, truth_files
from skcmc.io._box_files._formats import Options, read_pair
from skcmc.io._box_files._images import ImageIndex
from skcmc.io._box_files._rows import Rows, truth_table
from skcmc.io._coded import Coded
from skcmc.io._text import PathLike, ReadError

_DEVKIT_PREFIX = re.compile(r"(?:(?:comp\d.*?_)?det_[^_]+|task1)_(?=.)", re.IGNORECASE)


def read_box_text(
    truth: PathLike | Boxes,
    detections: PathLike | None = None,
    *,
    box_format: BoxFormat = "auto",
    names: NamesLike | None = None,
    prediction_names: NamesLike | None = None,
    check_input: bool = True,
) -> tuple[Boxes, Boxes | None]:
    """Read folders with one text file per image, and one box per line.

    Parameters
    ----------
    truth : path or Boxes
        A folder of files with lines of a class, four numbers and perhaps the word
        ``difficult``; or the truth that any reader returned.
    detections : path, default=None
        A folder of files with lines of a class, a score and four numbers. An
        image without a file has no detections.
    box_format : str or pair of str, default="auto"
        What the four numbers are, as in :func:`skcmc.evaluate_detections`. A pair
        gives the truth's and the detections'. "auto" is "xyxy_inclusive", checked.
    names : list of str, mapping or path, default=None
        The name of each class number, from 0: a list, a mapping, a file with one name
        per line, or a ``data.yaml``. Without names, classes are labelled by number.
    prediction_names : list of str, mapping or path, default=None
        The same for the detections, if they number the classes differently.
    check_input : bool, default=True
        Whether files that are clearly being misread are refused, here or when they
        are evaluated.

    Returns
    -------
    y_true : Boxes
        The ground truth, in continuous xyxy.
    y_pred : Boxes or None
        The detections of the same images in the same order; None without `detections`.

    Examples
    --------
    >>> from pathlib import Path
    >>> from tempfile import TemporaryDirectory
    >>> from skcmc.io import read_box_text
    >>> with TemporaryDirectory() as folder:
    ...     _ = Path(folder, "street.txt").write_text("traffic light 10 20 19 49")
    ...     y_true, _ = read_box_text(folder)
    >>> y_true[0]["labels"].tolist(), y_true[0]["boxes"].tolist()
    (['traffic light'], [[10.0, 20.0, 20.0, 50.0]])
    """
    options = Options(
        box_format=box_format,
        names=names,
        prediction_names=prediction_names,
        check_input=check_input,
    )
    return read_pair("text", truth, detections, options)


def read_truth(path: PathLike, options: Options) -> BoxTable:
    """Read a file for each image, with lines of a class and a box."""
    layout, names = options.truth_layout, set((options.names or {}).values())
    columns = ["class", *_lines.box_columns(layout)]
    lines = _read_truth_lines(truth_files(path), columns, names)
    expected = (
        "a class and four numbers. If it has a score, pass the ground truth first"
    )
    _refuse_more_columns(lines, names, expected)
    labels = _classes.truth_labels(lines.heads, options.names)
    rows = Rows("text", lines.stems, labels, lines.values.reshape(-1, 4), layout)
    images = Images(lines.stems.values, are_normalized=are_fractions(rows.coordinates))
    return truth_table(rows, images, options.names, is_difficult=lines.is_difficult)


def read_detections(path: PathLike, truth: BoxTable, options: Options) -> Rows:
    """Read a file for each image, with lines of a class, a score and a box."""
    files, layout = detection_files(path), options.detection_layout
    names = options.detection_names(truth)
    known = known_labels(truth).union((names or {}).values())
    columns = ["class", "score", *_lines.box_columns(layout)]
    lines = _lines.read_box_lines(files, columns, is_name=known.__contains__)
    images = lines.stems._replace(values=ImageIndex(truth).find_files(files))
    expected = "a class, a score and four numbers. Remove the other columns"
    _refuse_more_columns(lines, known, expected)
    labels = _classes.detection_labels(lines.heads, truth, names)
    numbers = lines.values.reshape(-1, 5)
    rows = Rows("text", images, labels, numbers[:, 1:], layout, numbers[:, 0].copy())
    message = (
        f"The detections in {path} would fit the truth far better if the score were "
        "the last number of a line. It must come right after the class."
    )
    rows.other_readings = [(message, {"coordinates": numbers[:, :4]})]
    return rows


def _read_truth_lines(
    files: list[Path], columns: list[str], names: set[str]
) -> _lines.BoxLines:
    """Skip "# cat" as a comment. "#cat" is one too if "cat" is a class."""
    comments: set[str] = set()

    def is_name(head: str) -> bool:
        return head in names or not (head in comments or re.match("(#+|//|%) ", head))

    lines = _lines.read_box_lines(files, columns, is_name=is_name)
    heads = lines.heads.values
    classes = names.union(head for head in heads if not head.startswith("#"))
    marked = [head for head in heads if head not in classes and head != "#"]
    if comments := {head for head in marked if head.lstrip("#") in classes}:
        lines = _lines.read_box_lines(files, columns, is_name=is_name)
    if classes and (unclear := [head for head in marked if head not in comments]):
        warn(
            f"{lines.heads.place_of(unclear[0])}: {unclear[0]!r:.60} is read as a "
            "class. If the line is a comment, put a space after the #. If not, list "
            "the classes in " + option("names") + "."
        )
    return lines


def _refuse_more_columns(
    lines: _lines.BoxLines, known: set[str], expected: str
) -> None:
    """Keep row numbers, image names and a number too many out of class names."""
    heads, is_value = lines.heads, _lines.is_value
    words = [head.split() for head in heads.values]
    if words and min(map(len, words)) > 1:
        numbers = [
            int(w[0]) if w[0].isdecimal() and len(w[0]) < 9 else -1 for w in words
        ]
        row_numbers = positions_in_runs(np.bincount(lines.stems.codes))
        are_images = all(IMAGE_SUFFIX.search(w[0]) for w in words)
        if are_images or (heads.expand(numbers) == row_numbers).all():
            raise ReadError(
                f"{heads.place(0)}: found {words[0][0]!r:.60} before the class. Save "
                "one file per image, without a column of row numbers or image names."
            )
    all_end_in_two = all(len(w) > 2 and all(map(is_value, w[-2:])) for w in words)
    for name in heads.values:  # "cat 0.9" is no class, but "route 66" may be
        start, _, last = name.rpartition(" ")
        if not start or name in known or not is_value(last):
            continue
        if all_end_in_two or not last.isdigit() or is_value(start) or start in known:
            raise heads.error(
                name,
                f"the line has more numbers than {expected}. If {name!r:.60} is the "
                "name of a class, list it in " + option("names") + ".",
            )


def read_per_class(
    format: str, files: list[Path], layout: str, truth: BoxTable, options: Options
) -> Rows:
    """Read a file for each class, with lines of an image, a score and a box."""
    index, columns = ImageIndex(truth), ["image", "score", *_lines.box_columns(layout)]
    lines = _lines.read_box_lines(
        files, columns, is_name=lambda name: index.get(name) is not None
    )
    images, classes = index.find(lines.heads), _classes_of(files, known_labels(truth))
    classes = _classes.detection_labels(classes, truth, options.detection_names(truth))
    labels = lines.stems._replace(values=classes.values)
    numbers = lines.values.reshape(-1, len(columns) - 1)
    return Rows(format, images, labels, numbers[:, 1:], layout, numbers[:, 0].copy())


def are_per_class(files: list[Path], truth: BoxTable) -> bool:
    """Tell whether files are named after classes and their lines after images."""
    index, classes = ImageIndex(truth), set(map(plain_spelling, known_labels(truth)))
    stems = [file.stem for file in files]
    if any(_DEVKIT_PREFIX.match(s) and index.get(s) is None for s in stems):
        return True
    heads = [" ".join(fields[:-5]) for fields in _lines.sample_lines(files)]

    def share_of_images(names: list[str]) -> float:
        return fmean([at is not None for at in index.positions(names)] or [0])

    def share_of_classes(names: list[str]) -> float:
        return fmean([plain_spelling(name) in classes for name in names] or [0])

    if share_of_images(stems) > 0.5 and not share_of_classes(stems):
        return False
    by_class = share_of_images(heads) + share_of_classes(stems)
    by_image = share_of_images(stems) + share_of_classes(heads)
    if by_class == by_image == 2 and set(heads + stems) != {stems[0]}:
        flag = option("detection_format", "text")
        as_text = wording(python="read_box_text", command_line=flag)
        raise ReadError(
            f"{files[0]} may hold the detections of an image or of a class, since both "
            "go by such names. Call each class's file comp4_det_test_<class>.txt, or "
            "read one file per image with " + as_text + "."
        )
    return by_class > by_image


def _classes_of(files: list[Path], known: set[str]) -> Coded:
    """Return each file's class. A file name may spell a space as "_" or "-"."""

    def spelling(name: str) -> str:
        return plain_spelling(name).replace("-", " ")

    spellings = Counter(map(spelling, known))
    alike = {spelling(name): name for name in known if spellings[spelling(name)] == 1}
    stems = [file.stem for file in files]
    prefix = _shared_prefix(stems, set(map(plain_spelling, known)))
    names = []
    for name in stems:
        if name not in known:
            devkit = _DEVKIT_PREFIX.match(name)
            name = name[len(prefix) or (devkit.end() if devkit else 0) :]
        names.append(name if name in known else alike.get(spelling(name), name))
    classes = Coded.of(names, lambda row: str(files[row]))
    if len(classes.values) < len(files):
        name = Counter(names).most_common(1)[0][0]
        first, second = [f for f, n in zip(files, names, strict=True) if n == name][:2]
        raise ReadError(f"{first} and {second} both hold class {name!r}. Remove one.")
    if len(names) == 1 and names[0] not in known and names[0].endswith(tuple(known)):
        warn(
            f"{files[0]} is read as class {names[0]!r}, which the truth lacks. Call "
            "the file <class>.txt."
        )
    return classes


def _shared_prefix(stems: list[str], known: set[str]) -> str:
    """Return a prefix such as "run_2_", if removing it leaves several known classes."""
    cuts = (
        [0, *(mark.end() for mark in re.finditer("[_-]", stems[0]))] if stems else [0]
    )
    ends = [end for end in cuts if len({stem[:end] for stem in stems}) <= 1]
    hits = [sum(plain_spelling(s[end:]) in known for s in stems) for end in ends]
    return stems[0][: ends[hits.index(max(hits))]] if max(hits) > 1 else ""
