"""A file's bytes and text, and the one error that all readers raise."""

from __future__ import annotations

import gzip
import io
import os
import re
import unicodedata
import zlib
from collections.abc import Callable, Collection
from functools import cached_property
from importlib import import_module
from itertools import islice
from pathlib import Path
from types import ModuleType
from typing import Any, TypeAlias

from skcmc._storage import public
from skcmc._utils._messages import Message, option

PathLike: TypeAlias = str | os.PathLike[str]
Place: TypeAlias = Callable[[int], str]  # names the file, and a row's line or field

# What a spreadsheet calls a row or a column that sums up the others.
SUMMARY = re.compile(r"((grand )?totals?|sum|mean|average|summe|mittelwert):?", re.I)

_ENCODINGS = "ascii utf-8 utf-8-sig utf-16 utf-16-le utf-16-be cp1252".split()  # noqa: SIM905
_END_OF_FILE = "\x1a"  # the Ctrl-Z that DOS programs append
_MIB, _MAX_EXPANSION, _SAMPLED_BYTES = 2**20, 100, 2**16
_ALLOWED_ARRAYS, ALLOWED_TEXT = 256 * _MIB, 32 * _MIB  # however small the file is


@public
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


class File:
    """A path whose content is read once, so that it may be a pipe."""

    def __init__(self, path: PathLike) -> None:
        self.path = path if isinstance(path, Path) else Path(path)

    def __str__(self) -> str:
        return str(self.path)

    @property
    def suffix(self) -> str:
        """The extension in lower case, without that of gzip."""
        return os.path.splitext(self.path.name.lower().removesuffix(".gz"))[1]

    @cached_property
    def _stored(self) -> bytes:
        try:
            return self.path.read_bytes()
        except IsADirectoryError:
            raise ReadError(f"{self} is a folder, but a file is needed.") from None

    @cached_property
    def content(self) -> bytes:
        """The bytes, unpacked if they are gzip's."""
        if not self._stored.startswith(b"\x1f\x8b"):
            return self._stored
        limit = self.limit(ALLOWED_TEXT)
        try:
            content = gzip.GzipFile(fileobj=io.BytesIO(self._stored)).read(limit + 1)
        except (OSError, EOFError, zlib.error) as error:
            raise ReadError(f"{self} is damaged or cut short ({error}).") from None
        if len(content) > limit:
            raise ReadError(
                f"{self} unpacks to over {limit // _MIB} MiB, the limit for a file of "
                "its size. Unpack it first."
            )
        return content

    @cached_property
    def encoding(self) -> str:
        """UTF-8, UTF-16 or Windows-1252."""
        import chardet

        content = self.content.removesuffix(_END_OF_FILE.encode())
        # The only accent may be in the last line. Without any, the first lines do.
        size = _SAMPLED_BYTES if content.isascii() else len(content) + 1
        detected = chardet.detect(content, max_bytes=size, include_encodings=_ENCODINGS)
        found = detected["encoding"]
        # A crash leaves zeros in place of some lines.
        if found is None or (b"\0" in content and "16" not in found):
            raise ReadError(f"{self} holds binary data, not text. Check the path.")
        return found

    def text(self, encoding: str | None = None) -> str:
        """Return the text, in which a line feed stands for any kind of line end."""
        try:
            text = self.content.decode(encoding or self.encoding)
        except (UnicodeError, LookupError) as error:
            raise ReadError(f"{self} is cut short, or is not text ({error}).") from None
        return text.replace("\r\n", "\n").replace("\r", "\n").rstrip(_END_OF_FILE)

    def lines(self) -> io.TextIOWrapper:
        """Return the lines, decoded one by one, so that a large file is held once."""
        return io.TextIOWrapper(io.BytesIO(self.content), self.encoding)

    def forget(self) -> None:
        """Free the content, unless it came from a pipe and cannot be read again."""
        if self.path.is_file():
            vars(self).pop("_stored", None)
            vars(self).pop("content", None)

    def limit(self, allowed: int = _ALLOWED_ARRAYS) -> int:
        """Return the most bytes into which the file may expand."""
        return max(allowed, _MAX_EXPANSION * len(self._stored))

    def check_size(
        self, n_bytes: int, what: str, allowed: int = _ALLOWED_ARRAYS
    ) -> None:
        """Refuse to turn the file into far more bytes than it has."""
        if n_bytes > self.limit(allowed):
            raise ReadError(
                f"{self}: {what} would take {n_bytes // _MIB} MiB. The limit is the "
                f"larger of {allowed // _MIB} MiB and {_MAX_EXPANSION} times the file. "
                "Save it without compression, or with less padding."
            )

    def import_extra(self, module: str, extra: str) -> ModuleType:
        """Import the library for this kind of file, or say how to install it."""
        try:
            return import_module(module)
        except ImportError:
            raise ImportError(
                f"Reading {self} needs {module.partition('.')[0]}. Install it with "
                f"pip install 'skcmc[{extra}]'."
            ) from None


def as_file(source: Any) -> Any:
    """Return a path as a `File`. Anything else, such as loaded JSON, stays as it is."""
    return File(source) if isinstance(source, str | os.PathLike) else source


def misread(message: str) -> ReadError:
    """Make the error of a check that ``check_input=False`` skips."""
    way_out = " To take the file as it is, pass " + option("check_input", False)
    return ReadError(message + way_out + ".")


def refuse_rows(is_wrong: Any, place: Place, problem: str, values: Any = None) -> None:
    """Raise an error about the first wrong row, if any, and show its `values`."""
    if is_wrong.any():
        row = int(is_wrong.argmax())
        shown = "" if values is None else f"{values[row].tolist()} "
        raise ReadError(f"{place(row)}: {shown}" + problem)


def advise(*choices: str) -> Message:
    """Make the sentence that offers these options."""
    parts = [part for choice in choices for part in (", or ", choice)]
    return Message(" Pass ", *parts[1:], ".")


def quote(value: object) -> str:
    """Show a user's value in a message, without flooding it."""
    if isinstance(value, str):
        return repr(value if len(value) <= 60 else value[:57] + "...")
    return f"{value!r:.60}"


def listing(values: Collection[Any], limit: int = 8) -> str:
    """Show the first few of several values."""
    shown = ", ".join(map(quote, islice(values, limit)))
    return shown + ", ..." * (len(values) > limit)


def clean(name: str) -> str:
    """Strip a name, and join the accents that macOS stores apart."""
    return unicodedata.normalize("NFC", name.strip())
