"""Loading NumPy's .npy and .npz files, without unpickling, and MATLAB's .mat files."""

import io
import math
import os
import pickle
import subprocess
import sys
import zipfile
from pathlib import Path
from typing import IO

import numpy as np
from numpy.lib import format as npy

from skcmc._utils._arrays import Array
from skcmc.io._containers import refusing_damage
from skcmc.io._text import File, ReadError, quote

_HEADER_READERS = {(1, 0): npy.read_array_header_1_0, (2, 0): npy.read_array_header_2_0}
_SECONDS, _BYTES_A_SECOND = 30, 10**6  # past which loading a MAT-file has hung


def checked_scores(file: File, name: str, array: Array) -> Array:
    """Refuse anything but real numbers without NaN, and undo a foreign byte order."""
    if array.dtype.kind not in "biuf":
        raise ReadError(f"{file}: {name} must hold real numbers, not {array.dtype}.")
    if np.isnan(array.min()):
        at = tuple(map(int, np.unravel_index(np.isnan(array).argmax(), array.shape)))
        raise ReadError(
            f"{file}: {name} is NaN at {at}, counting from 0. Give a failed comparison "
            "the worst score (-inf, or inf for a distance), or remove that sample."
        )
    return array.astype(array.dtype.newbyteorder("="), copy=False)


def load_npy(file: File) -> Array:
    """Return a vector, a row or a column of scores as a vector."""
    with refusing_damage(file, "Save it again with numpy.save."):
        scores = _read_array(file, "it", io.BytesIO(file.content), len(file.content))
    if scores is None or scores.size not in scores.shape or scores.dtype == bool:
        found = (
            "nothing" if scores is None else f"{scores.dtype} of shape {scores.shape}"
        )
        raise ReadError(
            f"{file} holds {found}, but a list of scores is needed. Save a matrix with "
            "its labels, or scores with their flags, in one file with numpy.savez."
        )
    return checked_scores(file, "it", scores).ravel()


def load_npz(file: File) -> dict[str, Array | None]:
    """Return the archive's arrays by name."""
    arrays = {}
    with (
        refusing_damage(file, "Save it again with numpy.savez."),
        zipfile.ZipFile(io.BytesIO(file.content)) as archive,
    ):
        members = [m for m in archive.infolist() if m.filename.endswith(".npy")]
        if not members:
            raise ReadError(
                f"{file} is a zip archive without NumPy arrays. Unpack it, or save "
                "tensors with numpy.savez."
            )
        file.check_size(sum(member.file_size for member in members), "its arrays")
        for member in members:
            name = member.filename.removesuffix(".npy")
            if member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
                raise ValueError(f"{quote(name)} is not compressed as NumPy does it")
            with archive.open(member) as stream:
                arrays[name] = _read_array(file, quote(name), stream, member.file_size)
    return {name: array for name, array in arrays.items() if array is not None}


def _read_array(file: File, name: str, stream: IO[bytes], size: int) -> Array | None:
    """Look at the header first, since NumPy allocates whatever that announces."""
    shape, _, dtype = _HEADER_READERS[npy.read_magic(stream)](stream)
    if not shape or 0 in shape:  # a note or a setting, perhaps a pickled one
        return None
    if dtype.hasobject:
        raise ReadError(
            f"{file}: {name} holds pickled objects, which are never loaded, since they "
            "can run code. Save ids as numpy.asarray(ids, dtype=str)."
        )
    if math.prod(shape) * max(dtype.itemsize, 1) > size - stream.tell():
        raise ValueError(f"{name} is too short for shape {shape}")
    stream.seek(0)
    return npy.read_array(stream, allow_pickle=False)


def load_mat(file: File) -> dict[str, Array | None]:
    """Return the variables by name; None for one that is not numbers or text.

    A damaged file can crash SciPy or hang HDF5, so another process loads it.
    """
    if file.content.startswith(b"MATLAB 7.3"):
        file.import_extra("h5py", "hdf5")
    elif not file.content.startswith(b"MATLAB"):
        raise ReadError(
            f"{file} is not a MAT-file of version 5 to 7.3. In MATLAB or Octave, use "
            "save('scores.mat', '-v7', ...)."
        )
    script = Path(__file__).with_name("_mat_loader.py")
    with refusing_damage(file):
        run = subprocess.run(
            [sys.executable, "-P", script, str(file.limit())],
            input=file.content,
            capture_output=True,
            env=os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)},
            timeout=_SECONDS + len(file.content) / _BYTES_A_SECOND,
        )
        if run.returncode:
            cause = run.stderr.decode(errors="replace").strip().rpartition("\n")[2]
            raise ValueError(cause or "the process that loaded it died")
        n_bytes, variables = pickle.loads(run.stdout)
    file.check_size(n_bytes, "its arrays")
    return variables
