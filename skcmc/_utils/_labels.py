"""Identities, classes and cameras: checking them and turning them into codes."""

from collections import defaultdict
from itertools import count
from numbers import Integral, Real
from typing import Any

import numpy as np

from skcmc._utils._arrays import Array
from skcmc._utils._validation import as_array, is_missing, to_host


def as_labels(name: str, values: Any) -> Array:
    """Return a 1-D array that is all numbers or all strings, with none missing."""
    labels = as_array(name, values)
    if labels.dtype.kind in "USf" and isinstance(values, list | tuple) and labels.size:
        # NumPy turns [1, "a"] into strings, and [1, 2**63] into floats.
        labels = np.array(values, dtype=object)
    if labels.ndim == 2 and labels.shape[1] == 1:
        labels = labels[:, 0]
    if labels.ndim != 1:
        raise ValueError(
            f"{name} must be a 1-D sequence of labels, not one-hot rows; "
            f"got {type(values).__name__} of shape {labels.shape}."
        )
    if labels.dtype.kind in "OT":
        labels = _unbox(name, labels.tolist())
    if labels.dtype.kind == "S":
        return np.strings.decode(labels, "utf-8", "surrogateescape")
    if labels.dtype.kind not in "biufUO":
        raise ValueError(f"{name} must hold integers or strings; got {labels.dtype}.")
    if labels.dtype.kind == "f" and np.isnan(labels).any():
        raise _missing_label(name, int(np.isnan(labels).argmax()), np.nan)
    return labels


def as_label_vector(name: str, values: Any) -> Array:
    """Do as `as_labels`, and also take one row of labels, as MATLAB stores them."""
    if isinstance(values := to_host(values), list | tuple):
        is_row = len(values) == 1 and np.ndim(values[0]) == 1
    else:
        shape = tuple(getattr(values, "shape", ()))
        is_row = len(shape) == 2 and shape[0] == 1
        values = as_array(name, values) if is_row else values
    return as_labels(name, values[0] if is_row else values)


def _unbox(name: str, items: list[Any]) -> Array:
    kinds = set(map(type, items))
    if any(hasattr(k, "shape") and not issubclass(k, np.generic) for k in kinds):
        return _unbox(name, [as_array(name, tensor).tolist() for tensor in items])
    for family in (str, bytes, Real | np.bool_):
        if all(issubclass(kind, family) for kind in kinds):
            return _pack(items)
    for position, item in enumerate(items):
        if is_missing(item) or (isinstance(item, float) and item != item):
            raise _missing_label(name, position, item)
    found = " and ".join(sorted(kind.__name__ for kind in kinds))
    raise ValueError(
        f"{name} holds values of type {found}. Use all integers or all strings."
    )


def _pack(items: list[Any]) -> Array:
    """Build an array in which no two integers are rounded into one float."""
    labels = np.array(items)
    is_rounded = labels.size and labels.dtype.kind == "f"
    if is_rounded and all(isinstance(item, Integral) for item in items):
        return np.array(list(map(int, items)), np.uint64 if min(items) >= 0 else object)
    return labels


def concatenate_labels(parts: list[Array]) -> Array:
    """Join labels, without rounding signed and unsigned integers into floats."""
    if len({part.dtype.kind for part in parts}) == 1:
        return np.concatenate(parts)
    return _pack([label for part in parts for label in part.tolist()])


def _missing_label(name: str, position: int, value: object) -> ValueError:
    return ValueError(
        f"{name}[{position}] is {value}. Give it a label, or remove that sample."
    )


def is_text(labels: Array) -> bool:
    """Tell strings from numbers."""
    return labels.dtype.kind == "U"


def check_comparable(name_a: str, a: Array, name_b: str, b: Array) -> None:
    """Refuse strings on one side and numbers on the other, which never match."""
    if a.size and b.size and is_text(a) != is_text(b):
        first_a, first_b = a.item(0), b.item(0)
        raise ValueError(
            f"{name_a} holds {type(first_a).__name__} values such as {first_a!r}, but "
            f"{name_b} holds {type(first_b).__name__} values such as {first_b!r}, so "
            "no label can match. Convert both to the same type."
        )


def distinct(labels: Array) -> tuple[Array, Array]:
    """Return the sorted distinct labels, and each entry's index among them."""
    if labels.dtype.kind in "iu" and labels.size:
        low, high = int(labels.min()), int(labels.max())
        if low >= 0 and high <= 4 * labels.size:  # a lookup table avoids the sort
            present = np.zeros(high + 1, dtype=bool)
            present[labels] = True
            values = present.nonzero()[0].astype(labels.dtype)
            return values, (present.cumsum() - 1)[labels]
    if is_text(labels):  # a dict is many times faster than sorting text
        names = labels.tolist()
        codes = {name: code for code, name in enumerate(sorted(set(names)))}
        indices = np.fromiter(map(codes.__getitem__, names), np.intp, len(names))
        return np.array(list(codes), dtype=labels.dtype), indices
    return np.unique(labels, return_inverse=True)


def in_order_of_appearance(labels: Array) -> tuple[Array, Array]:
    """Return the distinct labels as they first appear, and each entry's index."""
    values, first, codes = np.unique(labels, return_index=True, return_inverse=True)
    order = np.argsort(first)
    return values[order], np.argsort(order)[codes]


def encode(labels: Array, vocabulary: Array) -> Array:
    """Return each label's index in a vocabulary without repeats, or -1."""
    values, codes = distinct(labels)
    # Python compares any two numbers exactly; NumPy would round int64 with uint64.
    index = {label: position for position, label in enumerate(vocabulary.tolist())}
    indices = [index.get(label, -1) for label in values.tolist()]
    return np.array(indices, dtype=np.intp)[codes]


def union(a: Array, b: Array) -> Array:
    """Return the sorted labels that occur on either side."""
    return _pack(sorted({*a.tolist(), *b.tolist()}))


def preview(labels: Array, limit: int = 5) -> str:
    """Show the first few distinct labels, for a message."""
    values = list(dict.fromkeys(labels[:10_000].tolist()))
    return ", ".join(map(repr, values[:limit])) + (", ..." if values[limit:] else "")


def numbering() -> dict[Any, int]:
    """Return a dict that numbers its keys as they are first looked up."""
    return defaultdict(count().__next__)
