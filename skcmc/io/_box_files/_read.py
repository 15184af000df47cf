"""The public readers of box files."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

from skcmc._storage import public
from skcmc._utils._messages import option
from skcmc.detection._geometries import BoxFormat
from skcmc.detection._table import Boxes
from skcmc.io._box_files._classes import NamesLike
from skcmc.io._box_files._coco_json import without_derived_boxes
from skcmc.io._box_files._formats import read_pair
from skcmc.io._box_files._options import Options
from skcmc.io._box_files._recognition import is_json
from skcmc.io._box_files._sizes import ImageSizes
from skcmc.io._text import PathLike, ReadError, as_file


@public
def read_coco(
    truth: PathLike | Mapping[str, Any] | Boxes,
    detections: PathLike | Sequence[Any] | Mapping[str, Any] | None = None,
    *,
    iou_type: str = "auto",
    prediction_names: NamesLike | None = None,
    first_class_id: int | None = None,
    check_input: bool = True,
) -> tuple[Boxes, Boxes | None]:
    """Read COCO or LVIS annotations and results. Images come in the order of ids.

    Parameters
    ----------
    truth : path, dict, pycocotools.coco.COCO or Boxes
        An annotation file, its loaded JSON, or the truth that any reader returned.
    detections : path, list or dict, default=None
        A list of results, which refers to the truth's ids; or a second data set
        with scores, which is joined by file name and class name.
    iou_type : {"auto", "bbox", "segm", "keypoints", "obb"}, default="auto"
        Whether to read each record's ``bbox``, ``segmentation`` or ``keypoints``,
        or beside oriented truth from another reader, each result's ``poly``. "auto"
        takes boxes if the detections state boxes, and otherwise the one kind of shape
        that both sides hold.
    prediction_names : list of str, mapping or path, default=None
        The name of each class number in the detections, from 0: a list, a mapping, a
        file with one name per line, or a ``data.yaml``. By default the truth's
        numbering.
    first_class_id : int, default=None
        The ``category_id`` of class 0, in results that count a list of classes:
        Ultralytics writes 1, and its older versions 0. The list is `prediction_names`,
        or else the truth's classes in order. For truth from a ``data.yaml``, the
        default is the numbering that fits.
    check_input : bool, default=True
        Whether files that are clearly being misread are refused, here or when they
        are evaluated.

    Returns
    -------
    y_true : Boxes
        The ground truth, in continuous xyxy.
    y_pred : Boxes or None
        The detections of the same images in the same order; None without `detections`.

    Notes
    -----
    Results may also be joined by their own ``file_name`` and ``category_name``. As in
    pycocotools, one of an unknown category is left out. Beside this truth, integer
    labels in dicts are category ids. "auto" passes over the boxes that ``loadRes``
    adds. A missing ``area`` is that of the shape, or for keypoints 0.53 times that of
    the box. A file with ``neg_category_ids`` gets LVIS's rules.

    Examples
    --------
    >>> from skcmc import detection_average_precision_score
    >>> from skcmc.io import read_coco
    >>> box = {"image_id": 7, "category_id": 1, "bbox": [10, 10, 40, 30]}
    >>> truth = {
    ...     "images": [{"id": 7}],
    ...     "categories": [{"id": 1, "name": "cat"}],
    ...     "annotations": [box],
    ... }
    >>> y_true, y_pred = read_coco(truth, [box | {"score": 0.9}])
    >>> detection_average_precision_score(y_true, y_pred)
    1.0
    """
    options = Options(
        iou_type=iou_type,
        prediction_names=prediction_names,
        first_class_id=first_class_id,
        check_input=check_input,
    )
    # pycocotools' objects keep their JSON in `dataset`.
    true, detected = (getattr(side, "dataset", side) for side in (truth, detections))
    if iou_type != "bbox":
        detected = without_derived_boxes(detected)
    return read_pair("coco", true, detected, options)


@public
def read_voc(
    truth: PathLike | Boxes,
    detections: PathLike | None = None,
    *,
    prediction_names: NamesLike | None = None,
    check_input: bool = True,
) -> tuple[Boxes, Boxes | None]:
    """Read PASCAL VOC annotations, and detections in the devkit's text files.

    Coordinates are inclusive pixels, so 1 is added to ``xmax`` and ``ymax``.

    Parameters
    ----------
    truth : path or Boxes
        A folder with one XML file per image; the devkit's list of a split, such as
        ``VOC2007/ImageSets/Main/test.txt``; or the truth that any reader returned.
    detections : path, default=None
        A folder with one file per class, ``comp4_det_test_<class>.txt`` or
        ``<class>.txt``, and lines of ``image score xmin ymin xmax ymax``; or with
        one file per image, and lines of ``class score xmin ymin xmax ymax``.
    prediction_names : list of str, mapping or path, default=None
        The name of each class number in the detections, from 0: a list, a mapping, a
        file with one name per line, or a ``data.yaml``. By default the truth's
        numbering.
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
    >>> from skcmc.io import read_voc
    >>> xml = '''<annotation><object><name>cat</name><bndbox><xmin>1</xmin>
    ... <ymin>1</ymin><xmax>9</xmax><ymax>9</ymax></bndbox></object></annotation>'''
    >>> with TemporaryDirectory() as folder:
    ...     _ = Path(folder, "yard.xml").write_text(xml)
    ...     _ = Path(folder, "comp4_det_test_cat.txt").write_text("yard 0.9 1 1 9 8")
    ...     y_true, y_pred = read_voc(folder, folder)
    >>> y_true[0]["boxes"].tolist(), y_pred[0]["boxes"].tolist()
    ([[1.0, 1.0, 10.0, 10.0]], [[1.0, 1.0, 10.0, 9.0]])
    """
    options = Options(prediction_names=prediction_names, check_input=check_input)
    return read_pair("voc", truth, detections, options)


@public
def read_yolo(
    truth: PathLike | Boxes,
    detections: PathLike | Sequence[Mapping[str, Any]] | None = None,
    *,
    names: NamesLike | None = None,
    prediction_names: NamesLike | None = None,
    image_sizes: ImageSizes | None = None,
    score_column: int | str = "auto",
    split: str = "val",
    first_class_id: int | None = None,
    iou_type: str = "auto",
    check_input: bool = True,
) -> tuple[Boxes, Boxes | None]:
    """Read a YOLO project or folders of its labels, as Ultralytics writes them.

    Parameters
    ----------
    truth : path or Boxes
        A project's ``data.yaml``; a folder with one file per image and lines of
        ``class cx cy w h``, in fractions of the image; or the truth that any reader
        returned. For boxes, a polygon gives the box around it, and keypoints are
        skipped.
    detections : path or list, default=None
        A folder of such files with a score in each line, where an image without a file
        has no detections; or a ``predictions.json``, as :func:`read_coco` takes it.
    names : list of str, mapping or path, default=None
        The name of each class number, from 0: a list, a mapping, a file with one name
        per line, or a ``data.yaml``. By default the project's; without any,
        classes are labelled by number.
    prediction_names : list of str, mapping or path, default=None
        The same for the detections, if they number the classes differently.
    image_sizes : (width, height), mapping or path, default=None
        One size for all images, one for each file stem, or the folder of the images.
        By default a project's images or the truth supply them. Without any, boxes stay
        fractions, and figures by object size are NaN.
    score_column : int or "auto", default="auto"
        The score's position in a line: -1 is last, 1 is right after the class. "auto"
        is -1, but refuses files in which it clearly follows the class.
    split : str, default="val"
        Which of a project's sets of images to read.
    first_class_id : int, default=None
        The ``category_id`` of class 0 in JSON: Ultralytics writes 1, and its older
        versions 0. By default the one that fits a project, and otherwise 0.
    iou_type : {"auto", "bbox", "segm", "keypoints", "obb"}, default="auto"
        The shapes to read: those of Ultralytics' detect, segment, pose or OBB task.
        "auto" takes boxes if the detections state boxes, and otherwise the kind of
        shape that both sides hold. Masks and keypoints need the images' sizes.
    check_input : bool, default=True
        Whether files that are clearly being misread are refused, here or when they
        are evaluated.

    Returns
    -------
    y_true : Boxes
        The ground truth, with axis-aligned boxes in continuous xyxy.
    y_pred : Boxes or None
        The detections of the same images in the same order; None without `detections`.

    Notes
    -----
    A line may also hold a polygon, four corners, or a box with keypoints. Ultralytics
    writes the scores with ``save_conf=True``. Without ``kpt_oks_sigmas`` in the
    ``data.yaml``, each of k keypoints has the sigma 1 / k, unless ``kpt_shape`` is
    COCO's [17, 3].

    Ultralytics skips ``.jfif`` and ``.gif`` images, and labels that mix boxes and
    polygons or leave [-0.01, 1.01]. If both sides are read together, such images
    without detections are left out, with a warning, unless most of their kind have
    detections.

    Examples
    --------
    >>> from pathlib import Path
    >>> from tempfile import TemporaryDirectory
    >>> from skcmc.io import read_yolo
    >>> with TemporaryDirectory() as folder:
    ...     _ = Path(folder, "yard.txt").write_text("1 0.5 0.5 0.25 0.5")
    ...     y_true, _ = read_yolo(folder, names=["cat", "dog"], image_sizes=(80, 60))
    >>> y_true[0]["labels"].tolist(), y_true[0]["boxes"].tolist()
    (['dog'], [[30.0, 15.0, 50.0, 45.0]])
    """
    truth, detections = as_file(truth), as_file(detections)
    options = Options(
        truth,
        names=names,
        prediction_names=prediction_names,
        image_sizes=image_sizes,
        score_column=score_column,
        split=None if split == "val" else split,
        first_class_id=first_class_id,
        iou_type=iou_type,
        check_input=check_input,
    )
    format = "coco" if is_json(detections) else "yolo"
    if first_class_id is not None and detections is not None and format == "yolo":
        raise ReadError(
            option("first_class_id") + " is for results in JSON. For text files that "
            "number the classes differently, pass " + option("prediction_names") + "."
        )
    return read_pair("yolo", truth, detections, options, format)


@public
def read_dota(
    truth: PathLike | Boxes,
    detections: PathLike | None = None,
    *,
    iou_type: str = "auto",
    check_input: bool = True,
) -> tuple[Boxes, Boxes | None]:
    """Read oriented boxes in DOTA's formats.

    Parameters
    ----------
    truth : path or Boxes
        A folder such as ``labelTxt``, with one file per image and lines of
        ``x1 y1 x2 y2 x3 y3 x4 y4 class difficult``; or oriented truth that any reader
        returned. The header and the flag are optional.
    detections : path, default=None
        A folder with a ``Task1_<class>.txt`` for each class, and lines of
        ``image score x1 y1 x2 y2 x3 y3 x4 y4``; or with a ``Task2_<class>.txt``, and
        lines of ``image score xmin ymin xmax ymax``.
    iou_type : {"auto", "obb", "bbox"}, default="auto"
        "bbox" is Task 2, which takes the bounding box of each object, in inclusive
        pixels. "auto" is "obb", unless the detections are axis-aligned boxes.
    check_input : bool, default=True
        Whether files that are clearly being misread are refused, here or when they
        are evaluated.

    Returns
    -------
    y_true : Boxes
        The ground truth, with eight numbers for each oriented box.
    y_pred : Boxes or None
        The detections of the same images in the same order; None without `detections`.

    Notes
    -----
    A flag of 1 or 2 means difficult. Equal scores rank by line, so the devkit's
    unstable sort can move the fourth decimal.

    Examples
    --------
    >>> from pathlib import Path
    >>> from tempfile import TemporaryDirectory
    >>> from skcmc.io import read_dota
    >>> with TemporaryDirectory() as folder:
    ...     _ = Path(folder, "P0001.txt").write_text("5 0 9 4 4 9 0 5 ship 0")
    ...     y_true, _ = read_dota(folder)
    >>> y_true[0]["labels"].tolist(), y_true[0]["boxes"].tolist()
    (['ship'], [[5.0, 0.0, 9.0, 4.0, 4.0, 9.0, 0.0, 5.0]])
    """
    options = Options(iou_type=iou_type, check_input=check_input)
    return read_pair("dota", truth, detections, options)


@public
def read_box_table(
    truth: Any,
    detections: Any = None,
    *,
    columns: Mapping[str, str | int] | None = None,
    box_format: BoxFormat | None = "auto",
    names: NamesLike | None = None,
    prediction_names: NamesLike | None = None,
    image_sizes: ImageSizes | None = None,
    check_input: bool = True,
) -> tuple[Boxes, Boxes | None]:
    """Read tables with one row per box: CSV, Excel, Parquet or data frames.

    The images are those of both tables, sorted. Within an image, boxes keep the order
    of their rows.

    Parameters
    ----------
    truth : path, DataFrame or Boxes
        A table with an image, a class and four numbers in each row; or the truth that
        any reader returned. A row without numbers is an image without objects.
    detections : path or DataFrame, default=None
        Such a table with a score in each row.
    columns : mapping, default=None
        The header name, or the position from 0, of columns whose names do not tell
        their role: ``"image"``, ``"label"``, ``"score"``, ``"iscrowd"``,
        ``"difficult"``, and ``"x1"``, ``"y1"``, ``"x2"``, ``"y2"`` or ``"x"``, ``"y"``
        (the top left), ``"width"``, ``"height"``. One mapping serves both tables.
    box_format : str or pair of str, default="auto"
        What the four numbers are, as in :func:`skcmc.evaluate_detections`. "auto" is
        what their columns say, in continuous coordinates.
    names, prediction_names : list of str, mapping or path, default=None
        The name of each class number, as in :func:`read_yolo`.
    image_sizes : (width, height), mapping or path, default=None
        As in :func:`read_yolo`, for a table whose boxes are fractions of the image.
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
    >>> import pandas as pd
    >>> from skcmc.io import read_box_table
    >>> box = {"image": "pier", "bird": "gull", "x": 6, "y": 3, "width": 8, "height": 5}
    >>> truth = pd.DataFrame([box])
    >>> found = pd.DataFrame([box, box | {"image": "bay"}]).assign(score=[0.9, 0.2])
    >>> y_true, y_pred = read_box_table(truth, found, columns={"label": "bird"})
    >>> [(item["image_id"], item["boxes"].tolist()) for item in y_true]
    [('bay', []), ('pier', [[6.0, 3.0, 14.0, 8.0]])]
    """
    options = Options(
        columns=columns,
        box_format=box_format,
        names=names,
        prediction_names=prediction_names,
        image_sizes=image_sizes,
        check_input=check_input,
    )
    return read_pair("table", truth, detections, options)


@public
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
