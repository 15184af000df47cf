"""Reading text as people save it, and the one error that all readers raise."""

import json
import os
import re
from pathlib import Path
from typing import TypeAlias

PathLike: TypeAlias = str | os.PathLike[str]

# What a spreadsheet calls a row or a column that sums up the others.
SUMMARY = re.compile(r"(grand )?totals?|sum|mean|average|summe|mittelwert", re.I)


class ReadError(ValueError):
    """A file cannot be read as what it should be. The message names the place.

    Examples
    --------
    >>> from skcmc.io import ReadError, read_coco
    >>> try:
    ...     read_coco({"annotations": []})
    ... except ReadError as error:
    ...     print("images" in str(error))
    True
    """


def read_bytes(path: Path) -> bytes:
    """Return a file's content. A missing file raises Python's own `OSError`."""
    if path.is_dir():
        raise ReadError(f"{path} is a folder, but a file is needed here.")
    return path.read_bytes()


def decode(content: bytes, path: Path) -> str:
    """Decode UTF-8, UTF-16 or UTF-32, with or without a mark, or else Windows-1252."""
    encoding = json.detect_encoding(content)
    try:
        text = content.decode(encoding)
    except UnicodeDecodeError as error:
        if encoding != "utf-8":
            raise ReadError(
                f"{path} begins as {encoding} but breaks off at byte {error.start}. "
                "It may be cut short, or not be text."
            ) from None
        text = content.decode("cp1252", "surrogateescape")
    if "\0" in text:
        raise ReadError(f"{path} holds binary data, not text. Check the path.")
    return text


def read_lines(path: Path) -> list[str]:
    """Return a text file's lines, whichever way they end."""
    text = decode(read_bytes(path), path)
    return text.replace("\r\n", "\n").replace("\r", "\n").split("\n")
