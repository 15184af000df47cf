"""A script that loads the MAT-file on its input, and pickles its variables.

It writes the bytes that they unpack to, and the variables unless that is more than its
argument allows. It imports nothing of skcmc, so that it starts quickly.
"""

import io
import math
import pickle
import struct
import sys
import zlib
from typing import Any

import numpy as np

_HEADER_SIZE, _TAG_SIZE, _COMPRESSED = 128, 8, 15
_UNREAD_CLASSES = {"struct", "object", "sparse", "function", "opaque"}


def _load_version_5(content: bytes, limit: int) -> tuple[int, dict[str, Any]]:
    """Load each variable as a file of its own, once its size is known.

    On a whole file, `whosmat` fails at the first ``string`` or ``datetime``, and tells
    neither how much a cell array holds nor that the file is cut short.
    """
    header, rest = content[:_HEADER_SIZE], memoryview(content)[_HEADER_SIZE:]
    tag = {b"IM": "<II", b"MI": ">II"}[header[-2:]]  # a type and a size
    total, variables = 0, {}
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
        if (total := total + size) > limit:
            return total, {}
        name, array = _load_variable(io.BytesIO(header + variable), size)
        if name in variables:
            raise ValueError(f"two variables are called {name!r}")
        if name[:1].isalpha():  # MATLAB keeps its own data under other names
            variables[name] = array
    return total, variables


def _load_variable(stream: io.BytesIO, size: int) -> tuple[str, Any]:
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
    return name, _plain(loadmat(stream)[name])


def _load_version_7_3(content: bytes, limit: int) -> tuple[int, dict[str, Any]]:
    """Load an HDF5 file, whose arrays are transposed and whose cells are references."""
    import h5py

    total = 0

    def load(node: Any, is_cell: bool = False) -> Any:
        nonlocal total
        if not isinstance(node, h5py.Dataset) or node.external or node.is_virtual:
            return None
        if {"MATLAB_empty", "MATLAB_object_decode"} & node.attrs.keys():
            return None
        total += max(node.size, math.prod(node.chunks or [0])) * node.dtype.itemsize
        if total > limit:
            return None
        array, kind = node[()].T, node.attrs.get("MATLAB_class")
        if kind in (b"char", "char"):
            rows = np.atleast_2d(array).astype("<u2")
            return np.array([row.tobytes().decode("utf-16-le") for row in rows])
        if h5py.check_ref_dtype(node.dtype) and not is_cell:
            cells = np.empty(array.size, dtype=object)
            for index, reference in enumerate(array.flat):
                cells[index] = load(file[reference], is_cell=True)
            return cells.reshape(array.shape)
        return array

    with h5py.File(io.BytesIO(content), "r") as file:
        variables = {
            name: _plain(load(file[name]))
            for name in file
            if name[:1].isalpha()
            and isinstance(file.get(name, getlink=True), h5py.HardLink)
        }
    return total, variables if total <= limit else {}


def _plain(array: Any) -> Any:
    """Keep real numbers and text, and a cell array with one id in each cell."""

    def is_plain(value: Any) -> bool:
        return isinstance(value, np.ndarray) and value.dtype.kind in "biufU"

    if not isinstance(array, np.ndarray) or array.dtype != object:
        return array if is_plain(array) else None
    if not all(is_plain(cell) and cell.size == 1 for cell in array.flat):
        return None
    return np.array([cell.item() for cell in array.flat], object).reshape(array.shape)


if __name__ == "__main__":
    mat = sys.stdin.buffer.read()
    loader = _load_version_7_3 if mat.startswith(b"MATLAB 7.3") else _load_version_5
    pickle.dump(loader(mat, int(sys.argv[1])), sys.stdout.buffer, protocol=5)
