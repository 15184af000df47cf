"""PASCAL VOC: an XML file per image, and detections by class or by image."""

import codecs
import re
from pathlib import Path
from typing import NoReturn
from xml.etree.ElementTree import Element, TreeBuilder

import numpy as np
from defusedxml import DefusedXmlException, ElementTree

from skcmc.detection._table import Boxes, BoxTable, Images
from skcmc.io._box_files import _plain_text
from skcmc.io._box_files._classes import NamesLike, clean_name
from skcmc.io._box_files._folders import as_path, detection_files, truth_files
from skcmc.io._box_files._formats import Options, read_pair
from skcmc.io._box_files._images import as_size
from skcmc.io._box_files._rows import Rows, as_coordinates, truth_table
from skcmc.io._box_files._sheets import FLAGS
from skcmc.io._coded import Coded
from skcmc.io._numbers import check_marks, parse_numbers
from skcmc.io._text import PathLike, ReadError, decode, read_bytes, read_lines

_DEEPEST_XML = 100
_DECLARED_ENCODING = re.compile(rb"\s*<\?xml[^>]{0,80}?encoding\s*=\s*[\"']([\w.-]+)")
_DECLARATION = re.compile(r"\A\s*<\?xml\s[^>]*\?>")
_LONG_NAMESPACE = re.compile(r"""xmlns[^=<]{0,500}=\s*(?:"[^"]{500}|'[^']{500})""")
_NOT_FOR_FILES = ("idna", "punycode", "unicode-escape", "raw-unicode-escape")
_CORNERS = ("xmin", "ymin", "xmax", "ymax")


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


def read_truth(source: PathLike, options: Options) -> BoxTable:
    """Read an XML file for each image."""
    path = as_path("truth", source)
    files = _listed_files(path) if is_image_set(path) else truth_files(path, ".xml")
    file_names, sides, cells = [], list[str](), list[str]()
    owners, places, names, flags = [], [], [], []
    for image, file in enumerate(files):
        root = _parse(file)
        file_names.append(_text(root, "filename") or None)
        sides += [_text(root.find("size"), tag) for tag in ("width", "height")]
        # The boxes of an object's <part> elements are not objects.
        for number, element in enumerate(root.iter("object"), 1):
            at = f"{file}, object {number}"
            if len(boxes := element.findall("bndbox")) != 1:
                raise ReadError(f"{at}: expected one <bndbox>, but found {len(boxes)}.")
            if (flag := _text(element, "difficult")).lower() not in FLAGS:
                raise ReadError(f"{at}: <difficult> must be 0 or 1; got {flag!r:.40}.")
            owners.append(image)
            places.append(at)
            names.append(clean_name(_text(element, "name"), f"{at}, <name>"))
            flags.append(FLAGS[flag.lower()])
            cells += [_text(boxes[0], tag) for tag in _CORNERS]

    def place(index: int) -> str:
        if index < len(cells):
            return f"{places[index // 4]}, <{_CORNERS[index % 4]}>"
        return f"{files[(index - len(cells)) // 2]}, <size>"

    check_marks(cells + sides, place, doubts_points=True)
    corners = as_coordinates(cells, place).reshape(-1, 4)
    labels = Coded.of(names, places.__getitem__)
    stems = Coded([file.stem for file in files], np.array(owners, int), labels.place)
    sizes = [as_size(*size) for size in parse_numbers(sides).reshape(-1, 2).tolist()]
    rows = Rows("voc", stems, labels, corners, "xyxy_inclusive")
    images = Images(stems.values, file_names, sizes)
    return truth_table(rows, images, is_difficult=np.array(flags, dtype=bool))


def read_detections(path: PathLike, truth: BoxTable, options: Options) -> Rows:
    """Read a file for each class, or else for each image."""
    files, layout = detection_files(path), options.detection_layout
    if _plain_text.are_per_class(files, truth):
        return _plain_text.read_per_class("voc", files, layout, truth, options)
    return _plain_text.read_detections(path, truth, options)


def is_image_set(path: Path) -> bool:
    """Tell whether this is a list of images, such as ImageSets/Main/test.txt."""
    folders = [folder.lower() for folder in path.absolute().parts[-3:-1]]
    return folders[:1] == ["imagesets"] and path.suffix.lower() == ".txt"


def _listed_files(path: Path) -> list[Path]:
    folder = path.absolute().parents[2] / "Annotations"
    lines = {line.strip() for line in read_lines(path)} - {""}
    if not lines:
        raise ReadError(f"{path} lists no images.")
    files = {file.stem: file for file in truth_files(folder, ".xml")}
    # The list of one class has a flag after each name.
    names = {n if n in files else re.sub(r"\s-?[01]$", "", n).strip() for n in lines}
    if unknown := names - files.keys():
        raise ReadError(f"{path} lists {min(unknown)!r:.60}, which {folder} lacks.")
    return [files[name] for name in sorted(names)]


def _text(element: Element | None, tag: str) -> str:
    return "" if element is None else element.findtext(tag, "").strip()


def _parse(path: Path) -> Element:
    """Return the tree with its tags in lower case, and without namespaces."""
    text = _decode(read_bytes(path), path).rstrip("\x1a")
    # The text is decoded now, and people leave blank lines above the declaration.
    text = _DECLARATION.sub(lambda match: "\n" * match[0].count("\n"), text, count=1)
    parser = ElementTree.XMLParser(target=(builder := TreeBuilder()))
    expat = parser.parser
    expat.AttlistDeclHandler = _forbid
    # Twice as fast as passing each tag through defusedxml's Python methods.
    expat.ordered_attributes = False
    expat.StartElementHandler, expat.EndElementHandler = builder.start, builder.end
    try:
        # Expat copies a namespace into each of a tag's attributes before it reports.
        if _LONG_NAMESPACE.search(text):
            _forbid()
        parser.feed(text)
        root = parser.close()
    except DefusedXmlException:
        raise ReadError(
            f"{path} declares XML entities, attribute defaults or a very long "
            "namespace, which can expand without bound. Remove the declaration."
        ) from None
    except (ElementTree.ParseError, UnicodeError) as error:
        raise ReadError(
            f"{path} is not well-formed XML ({error}). It may be empty, cut short or "
            "another kind of file."
        ) from None
    level, elements = [root], list(root.iter())
    if len(elements) > _DEEPEST_XML:
        for _ in range(_DEEPEST_XML):
            level = [child for element in level for child in element]
        if level:
            raise ReadError(f"{path} is nested more than {_DEEPEST_XML} levels deep.")
    for element in elements:
        if "}" in (tag := element.tag) or not tag.islower():
            element.tag = tag.rpartition("}")[2].lower()
    if root.tag != "annotation":
        raise ReadError(
            f"{path} is not a PASCAL VOC file: its root is <{root.tag:.60}>, not "
            "<annotation>. Export the labels as PASCAL VOC, with one file per image."
        )
    return root


def _forbid(*_: object) -> NoReturn:
    raise DefusedXmlException


def _decode(content: bytes, path: Path) -> str:
    """Decode as declared. A Unicode declaration often outlives a change of encoding."""
    declared = _DECLARED_ENCODING.match(content)
    name = declared[1].decode() if declared else "utf-8"
    if name.lower().startswith(("utf", "unicode", "ascii", "us-ascii", "ansi")):
        return decode(content, path)
    try:
        if codecs.lookup(name).name in _NOT_FOR_FILES:
            raise LookupError
        return content.decode(name)
    except (LookupError, UnicodeError):
        raise ReadError(
            f"{path}, line 1: the file is not in the encoding that it declares, "
            f"{name!r:.40}. Correct the declaration."
        ) from None
