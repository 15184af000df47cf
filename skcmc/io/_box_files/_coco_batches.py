"""A fast path for COCO's usual records: half the time, and a third of the memory.

Records are decoded in short batches, whose Python objects fit the cache, and their
numbers go straight into arrays. Any other file, good or bad, takes the general path.
"""

import re
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

import msgspec
import numpy as np
from msgspec import Struct

from skcmc._utils._arrays import Array

_PlainBox = tuple[float, float, float, float]

_BLOCK_BYTES = 1 << 17
_DOUBLE = 0xCB  # the byte that precedes one in MessagePack
_UP_TO_LAST_GAP = re.compile(rb"(?s)(.*\})\s{0,99},(?=\s{0,99}\{)")
_UP_TO_LIST_END = re.compile(rb"(?s)(.*?\})\s{0,99}\]")


# The usual records. All their numbers are floats, so that `as_doubles` can take them.
class _PlainAnnotation(Struct, gc=False):
    image_id: float
    category_id: float
    bbox: _PlainBox
    area: float
    iscrowd: float = 0.0
    ignore: float = 0.0
    id: float = np.nan


class _PlainResult(Struct, gc=False):
    image_id: float
    category_id: float
    bbox: _PlainBox
    score: float


class _PlainRle(Struct, gc=False):
    size: tuple[float, float]
    counts: str


class _PlainMask(_PlainResult):
    segmentation: _PlainRle


class _BareMask(_PlainMask, kw_only=True):
    bbox: None = None  # type: ignore[assignment]


_NO_BOX, _NO_MASK = (0.0, 0.0, 0.0, 0.0), _PlainRle((0.0, 0.0), "")
_BLANKS: dict[tuple[str, str], list[Struct]] = {
    ("truth", "bbox"): [_PlainAnnotation(0.0, 0.0, _NO_BOX, 0.0)],
    ("detections", "bbox"): [_PlainResult(0.0, 0.0, _NO_BOX, 0.0)],
    ("detections", "segm"): [
        _PlainMask(0.0, 0.0, _NO_BOX, 0.0, _NO_MASK),
        _BareMask(0.0, 0.0, score=0.0, segmentation=_NO_MASK),
    ],
}


def decode(
    content: bytes, side: str, iou_type: str, kind: Any
) -> tuple[Any, dict[str, Any]] | None:
    """Return the file without its records, and their columns, if they are plain."""
    for blank in _BLANKS.get((side, iou_type), []):
        with suppress(ValueError, msgspec.DecodeError, RecursionError):
            return _decode_like(blank, content, kind)
    return None


def as_doubles(records: list[Any], blank: Any) -> list[Array]:
    """Return an array for each number of the records, which hold only floats.

    In MessagePack such records all have the layout of `blank`, so NumPy can pick out
    their doubles: several times faster than visiting each number in Python.
    """
    template, packed = map(msgspec.msgpack.encode, (blank, records))
    size, n_records = len(template), len(records)
    body = memoryview(packed)[len(packed) - size * n_records :]
    shape = max(size - 7, 0), n_records
    at_each_byte = np.ndarray(shape, ">f8", body, strides=(1, size))
    return [at_each_byte[at + 1] for at, byte in enumerate(template) if byte == _DOUBLE]


def _decode_like(
    blank: Struct, content: bytes, kind: Any
) -> tuple[Any, dict[str, Any]]:
    """Raise `ValueError` or `DecodeError` unless all records are like `blank`."""
    opening = re.match(rb"\s*\[", content)
    opening = opening or re.search(rb'"annotations"\s*:\s*\[', content)
    head = content[: opening.end() if opening else 0]
    first_records = content[len(head) : len(head) + _BLOCK_BYTES]
    if b'"category_name"' in first_records or b'"file_name"' in first_records:
        raise ValueError("The records may go by names.")
    if not head.lstrip().startswith(b"["):  # then the key must be at the top level
        msgspec.json.decode(head + b"]}", type=msgspec.Raw)
    numbers, strings, end = _read_numbers(content, len(head), blank)
    if b'"annotations"' in (tail := content[end:]):
        raise ValueError("The key may be repeated, and then its last value counts.")
    rest = msgspec.json.decode(head + b"]" + tail, type=kind, strict=False)
    is_exact = max(-numbers[:2].min(), numbers[:2].max()) < 2**53
    if not is_exact or ((ids := numbers[:2].astype(np.int64)) != numbers[:2]).any():
        raise ValueError("An id is no whole number that a float holds exactly.")
    columns: dict[str, Any] = {"counts": strings}
    for field, value in msgspec.structs.asdict(blank).items():
        if n := len(as_doubles([], value)):
            own, numbers = numbers[:n], numbers[n:]
            columns[field] = own[0] if n == 1 else own.T
    return rest, columns | {"image_id": ids[0], "category_id": ids[1]}


def _read_numbers(
    content: bytes, opening: int, blank: Struct
) -> tuple[Array, list[str], int]:
    """Return a row for each number of a record, any masks' strings, and the end."""
    numbers, strings, stop = np.empty((len(as_doubles([], blank)), 0)), [], 0
    for records, end in _batches(content, opening, type(blank)):
        for record in records if isinstance(blank, _PlainMask) else ():
            strings.append(record.segmentation.counts)
            record.segmentation.counts = ""
        start, stop = stop, stop + len(records)
        if stop > numbers.shape[1]:  # make room for as many as the file seems to hold
            room = int(1.2 * stop * (len(content) - opening) / (end - opening))
            numbers, before = np.empty((len(numbers), room)), numbers
            numbers[:, :start] = before[:, :start]
        for row, doubles in zip(numbers, as_doubles(records, blank), strict=True):
            row[start:stop] = doubles
    return numbers[:, :stop], strings, end


def _batches(content: bytes, at: int, record: Any) -> Iterator[tuple[list[Any], int]]:
    """Yield the rest of a list in batches, each with the position after it.

    A cut inside a record or a string, or past the end of the list, leaves text that
    is no valid list. So the batches that decode hold the list's own items.
    """
    decoder, has_ended = msgspec.json.Decoder(list[record]), False
    while not has_ended:
        for pattern in (_UP_TO_LAST_GAP, _UP_TO_LIST_END):
            if batch := pattern.match(content, at, at + _BLOCK_BYTES):
                with suppress(msgspec.DecodeError):
                    records = decoder.decode(b"[%b]" % batch[1])
                    break
        else:
            raise ValueError("A record is of another kind, or longer than a block.")
        has_ended, at = pattern is _UP_TO_LIST_END, batch.end()
        yield records, at
