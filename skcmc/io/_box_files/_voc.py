"""PASCAL VOC: an XML file per image, and detections by class or by image."""

import re
from xml.etree.ElementTree import Element, ParseError, fromstring

import numpy as np

from skcmc.detection._table import BoxTable, Images
from skcmc.io._box_files import _plain_text
from skcmc.io._box_files._classes import clean_name
from skcmc.io._box_files._columns import FLAGS
from skcmc.io._box_files._folders import (
    FORMATS_READ,
    detection_files,
    file_stem,
    label_text,
    truth_files,
)
from skcmc.io._box_files._options import Options
from skcmc.io._box_files._rows import Rows, truth_table
from skcmc.io._box_files._sizes import as_size
from skcmc.io._cells import as_numbers, is_number
from skcmc.io._coded import Coded
from skcmc.io._text import File, ReadError, quote

_CORNERS = ("xmin", "ymin", "xmax", "ymax")
# A declaration of Unicode often outlives a change of encoding, so only others count.
_DECLARED_ENCODING = re.compile(
    rb"""\s*<\?xml[^>]{0,80}?encoding\s*=\s*["']"""
    rb"(?!utf|unicode|(?:us-)?ascii|ansi|idna|punycode|raw)([\w.-]+)",
    re.IGNORECASE,
)
# Only a DOCTYPE can declare entities. A namespace is copied into every tag.
_UNBOUNDED = re.compile(r"""<!DOCTYPE|xmlns[^=<]{0,500}=\s*("[^"]{500}|'[^']{500})""")
_DECLARATION = re.compile(r"\A\s*<\?xml\s[^>]*\?>")


def read_truth(source: File, options: Options) -> BoxTable:
    """Read an XML file for each image."""
    is_split = is_image_set(source)
    files = _listed_files(source) if is_split else truth_files(source, ".xml")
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
            cells += [boxes[0].findtext(tag, "").strip() for tag in _CORNERS]

    def place(index: int) -> str:
        if index < len(cells):
            return f"{places[index // 4]}, <{_CORNERS[index % 4]}>"
        return f"{files[(index - len(cells)) // 2]}, <size>"

    sides = [side if is_number(side) else "nan" for side in sides]  # such as "Unknown"
    numbers = as_numbers(cells + sides, place, points_may_group=True, are_pixels=True)
    corners, sizes = np.split(numbers, [len(cells)])
    for at in np.flatnonzero(np.isnan(corners))[:1]:
        raise ReadError(f"{place(at)}: {quote(cells[at])} is not a number.")
    labels = Coded.of(names, places.__getitem__)
    stems = [file_stem(file) for file in files]
    owned = Coded(stems, np.array(owners, int), labels.place)
    rows = Rows("voc", owned, labels, corners.reshape(-1, 4), "xyxy_inclusive")
    usable = [as_size(*size) for size in sizes.reshape(-1, 2).tolist()]
    images = Images(stems, file_names, usable)
    return truth_table(rows, images, is_difficult=np.array(flags, dtype=bool))


def read_detections(source: File, truth: BoxTable, options: Options) -> Rows:
    """Read a file for each class, or else for each image."""
    files, layout = detection_files(source), options.detection_layout
    if _plain_text.are_per_class(files, truth):
        return _plain_text.read_per_class("voc", files, layout, truth, options)
    return _plain_text.read_detections(source, truth, options)


def is_image_set(file: File) -> bool:
    """Tell whether this is a list of images, such as ImageSets/Main/test.txt."""
    folders = [folder.lower() for folder in file.path.absolute().parts[-3:-1]]
    return folders[:1] == ["imagesets"] and file.suffix == ".txt"


def _listed_files(listing: File) -> list[File]:
    folder = File(listing.path.absolute().parents[2] / "Annotations")
    if not (lines := {line.strip() for line in listing.text().split("\n")} - {""}):
        raise ReadError(f"{listing} lists no images.")
    files = {file_stem(file): file for file in truth_files(folder, ".xml")}
    # The list of one class has a flag after each name.
    names = {n if n in files else re.sub(r"\s-?[01]$", "", n).strip() for n in lines}
    if unknown := names - files.keys():
        raise ReadError(f"{listing} lists {min(unknown)!r:.60}, which {folder} lacks.")
    return [files[name] for name in sorted(names)]


def _text(element: Element | None, tag: str) -> str:
    return "" if element is None else element.findtext(tag, "").strip()


def _parse(file: File) -> Element:
    """Return the tree with its tags in lower case, and without namespaces."""
    declared = _DECLARED_ENCODING.match(file.content)
    text = label_text(file, declared[1].decode() if declared else None)
    file.forget()
    # The text is decoded now, and people leave blank lines above the declaration.
    text = _DECLARATION.sub(lambda match: "\n" * match[0].count("\n"), text)
    if _UNBOUNDED.search(text):
        raise ReadError(
            f"{file} has a <!DOCTYPE> or a namespace of over 500 characters, which can "
            "expand without bound. Remove it."
        )
    try:
        root = fromstring(text)
    except (ParseError, UnicodeError) as error:
        raise ReadError(
            f"{file} is not well-formed XML ({error}). It may be empty, cut short or "
            "another kind of file."
        ) from None
    for element in root.iter():
        if "}" in (tag := element.tag) or not tag.islower():
            element.tag = tag.rpartition("}")[2].lower()
    if root.tag != "annotation":
        raise ReadError(
            f"{file} is not a PASCAL VOC file: its root is <{root.tag:.60}>, not "
            "<annotation>." + FORMATS_READ
        )
    return root
