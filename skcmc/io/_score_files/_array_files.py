"""Loading NumPy's .npy and .npz files, without unpickling, and MATLAB's .mat files.

SciPy trusts the types and sizes that a MAT-file states, and a damaged one can crash
it. So it loads the variables in a worker process.
"""

import io
import math
import multiprocessing
import os
import struct
import threading
import zipfile
import zlib
from collections.abc import Iterator
from concurrent.futures import BrokenExecutor
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
from numpy.lib import format as npy

from skcmc._utils._arrays import Array
from skcmc.io._text import ReadError, check_expansion, quote, read_bytes

NPY_SIGNATURE = b"\x93NUMPY"

_HEADER_READERS = {(1, 0): npy.read_array_header_1_0, (2, 0): npy.read_array_header_2_0}
_HOW_TO_SAVE = "In MATLAB or Octave, use save('scores.mat', '-v7', ...)."
_HEADER_SIZE, _TAG_SIZE, _COMPRESSED = 128, 8, 15
_TAG_FORMATS = {b"\x00\x01IM": "<II", b"\x01\x00MI": ">II"}  # a type and a size
_UNREAD_CLASSES = {"struct", "object", "sparse", "function", "opaque"}
_IDLE_SECONDS = 3
_ONE_FILE_AT_A_TIME = threading.Lock()  # so that a crash is blamed on the right one


def first_bytes(path: Path) -> bytes:
    """Return how a file begins. A pipe can be read only once, and gives nothing."""
    if not path.is_file():
        return b""
    with path.open("rb") as stream:
        return stream.read(32)


@contextmanager
def _refusing_damage(path: Path, fix: str) -> Iterator[None]:
    try:
        yield
    except (ReadError, MemoryError, FileNotFoundError, PermissionError):
        raise
    except Exception as error:  # the parsers raise a dozen kinds
        problem = f"{path} is damaged or cut short ({quote(str(error))})."
        raise ReadError(f"{problem} {fix}") from None


def load_npy(path: Path) -> Array:
    """Return a vector, a row or a column of scores as a vector."""
    with _refusing_damage(path, "Save floats, not pickled objects, with numpy.save."):
        # A map neither unpickles nor allocates what a damaged header announces.
        scores = np.load(path, mmap_mode="r", allow_pickle=False)
    if not scores.size or scores.size not in scores.shape or scores.dtype.kind == "b":
        raise ReadError(
            f"{path} holds {scores.dtype} of shape {scores.shape}, but a list of "
            "scores is needed. Save a matrix with its labels, or scores with their "
            "flags, in one file with numpy.savez."
        )
    return np.array(scores).ravel()


def load_npz(path: Path) -> dict[str, Array]:
    """Return the archive's arrays by name."""
    fix = "Save it again with numpy.savez."
    with _refusing_damage(path, fix), zipfile.ZipFile(path) as archive:
        members = [m for m in archive.infolist() if m.filename.endswith(".npy")]
        if not members:
            raise ReadError(
                f"{path} is a zip archive without NumPy arrays. Save a workbook as "
                "CSV, and tensors with numpy.savez."
            )
        size = sum(member.file_size for member in members)
        check_expansion(path, size, "its arrays", "Save it without compression.")
        names = [m.filename for m in members if _holds_array(path, archive, m)]
        with np.load(path, allow_pickle=False) as arrays:
            return {name.removesuffix(".npy"): arrays[name] for name in names}


def _holds_array(path: Path, archive: zipfile.ZipFile, member: zipfile.ZipInfo) -> bool:
    """Look at a member's header, since NumPy allocates whatever that announces."""
    name = quote(member.filename.removesuffix(".npy"))
    if member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
        raise ValueError(f"{name} is not compressed as NumPy does it")
    with archive.open(member) as stream:
        shape, _, dtype = _HEADER_READERS[npy.read_magic(stream)](stream)
        if not shape:  # a note or a setting, perhaps a pickled one
            return False
        if dtype.hasobject:
            raise ReadError(
                f"{path}: {name} holds pickled objects, which are never loaded, since "
                "they can run code. Save ids as numpy.asarray(ids, dtype=str)."
            )
        if math.prod(shape) * max(dtype.itemsize, 1) > member.file_size - stream.tell():
            raise ValueError(f"{name} is too short for shape {shape}")
    return True


def load_mat(path: Path) -> dict[str, Array | None]:
    """Return the variables by name; None for one that is not numbers or text."""
    with _refusing_damage(path, "Save it again."):
        variables = _load_apart(list(_split_variables(path)))
    # MATLAB keeps its own data under names that do not begin with a letter.
    named = [(name, array) for name, array in variables if name[:1].isalpha()]
    if len(dict(named)) < len(named):
        raise ReadError(f"{path} has two variables of one name. Save it again.")
    return dict(named)


def _split_variables(path: Path) -> Iterator[tuple[bytes, int]]:
    """Yield each variable as a file of its own, with the size that it unpacks to.

    On a whole file, `whosmat` fails at the first ``string`` or ``datetime``, and
    tells neither how much a cell array holds nor that the file is cut short.
    """
    content = memoryview(read_bytes(path))
    header = bytes(content[:_HEADER_SIZE])
    if header.startswith(b"MATLAB 7.3"):
        raise ReadError(f"{path} is a version 7.3 (HDF5) MAT-file. {_HOW_TO_SAVE}")
    tag = _TAG_FORMATS.get(header[_HEADER_SIZE - 4 :])
    if tag is None or not header.startswith(b"MATLAB"):
        raise ReadError(
            f"{path} is not a whole MAT-file of version 5 to 7. {_HOW_TO_SAVE}"
        )
    rest, total = content[_HEADER_SIZE:], 0
    while rest:
        kind, size = struct.unpack_from(tag, rest)
        if kind != _COMPRESSED and b"Octave" in header:
            size -= size % 8  # it counts 4 too many for a matrix of 3 or 4 characters
        variable, rest = rest[: _TAG_SIZE + size], rest[_TAG_SIZE + size :]
        if len(variable) < _TAG_SIZE + size:
            raise ValueError("a variable runs past its end")
        if kind == _COMPRESSED:
            start = zlib.decompressobj().decompress(variable[_TAG_SIZE:], _TAG_SIZE)
            _, size = struct.unpack(tag, start)
            total += size
            check_expansion(path, total, "its arrays", "Save it with '-v6'.")
        yield header + variable, size


def _load_apart(variables: list[tuple[bytes, int]]) -> list[tuple[str, Array | None]]:
    if multiprocessing.current_process().daemon:  # a pool's worker may start no other
        return _load_all(variables)
    with _ONE_FILE_AT_A_TIME:
        try:
            return _worker(os.getpid()).submit(_load_all, variables).result()
        except BrokenExecutor:
            _worker.cache_clear()
            raise ValueError("the process that loaded it died") from None


@cache
def _worker(process_id: int) -> Any:
    """Keep a worker apart from joblib's shared ones, whose jobs a crash would end.

    A forked process has another `process_id`, and so gets its own.
    """
    from joblib.externals.loky import ProcessPoolExecutor

    quiet = {"PYTHONFAULTHANDLER": "", "PYTHONWARNINGS": "ignore"}
    return ProcessPoolExecutor(1, timeout=_IDLE_SECONDS, env=quiet)


def _load_all(variables: list[tuple[bytes, int]]) -> list[tuple[str, Array | None]]:
    try:
        return [_load(io.BytesIO(content), size) for content, size in variables]
    except MemoryError:  # the sizes are checked, so a damaged shape asked for it
        raise ValueError("a variable is too short for its shape") from None


def _load(stream: io.BytesIO, size: int) -> tuple[str, Array | None]:
    from scipy.io import loadmat, whosmat

    try:
        ((name, shape, kind),) = whosmat(stream, chars_as_strings=False)
    except TypeError:  # an object such as a string
        *_, (name, value) = loadmat(stream).items()
        # SciPy before 1.18 files it under "None", with its name as the first field.
        return value.item()[0].decode("latin-1") if name == "None" else name, None
    if kind in _UNREAD_CLASSES or len(shape) > 3 or not name[:1].isalpha():
        return name, None
    if kind in ("cell", "char") and math.prod(shape) > size:  # allocated by shape
        raise ValueError(f"{name!r} is too short for shape {shape}")
    array = loadmat(stream)[name]
    if kind == "cell":
        return name, _unpack_cells(array)
    return name, array if _is_plain(array) else None


def _is_plain(array: object) -> bool:
    """Tell real numbers and text from sparse, complex and nested arrays."""
    return isinstance(array, np.ndarray) and array.dtype.kind in "biufU"


def _unpack_cells(array: Array) -> Array | None:
    """Turn a cell array with one id per cell into an array of those ids."""
    if not all(_is_plain(cell) and cell.size == 1 for cell in array.flat):
        return None
    ids = np.array([cell.item() for cell in array.flat], dtype=object)
    return ids.reshape(array.shape)
