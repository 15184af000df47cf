"""Checks of options and of numeric input."""

import re
from collections.abc import Collection
from contextlib import suppress
from numbers import Integral, Real
from typing import Any

import numpy as np

from skcmc._utils._arrays import Array
from skcmc._utils._messages import option


def check_option(name: str, value: object, options: Collection[str | None]) -> None:
    """Refuse a value that is not one of the named options."""
    if not isinstance(value, str | None) or value not in options:
        choices = ", ".join(map(repr, options))
        raise ValueError(option(name) + f" must be one of {choices}; got {value!r}.")


def check_count(name: str, value: object, minimum: int = 1) -> int:
    """Return a whole number that is at least `minimum`."""
    if isinstance(value, bool) or not isinstance(value, Integral) or value < minimum:
        raise ValueError(
            option(name) + f" must be an integer of at least {minimum}; got {value!r}."
        )
    return int(value)


def check_number(name: str, value: object) -> float:
    """Return a real number that is not NaN."""
    if getattr(value := to_host(value), "shape", None) == () and hasattr(value, "item"):
        value = value.item()
    if isinstance(value, bool) or not isinstance(value, Real) or value != value:
        raise ValueError(option(name) + f" must be a number; got {value!r}.")
    return float(value)


def check_fraction(name: str, value: object) -> float:
    """Return a number in [0, 1]."""
    fraction = check_number(name, value)
    if not 0 <= fraction <= 1:
        raise ValueError(
            option(name)
            + f" must be a fraction from 0 to 1, not a percentage; got {value!r}."
        )
    return fraction


def check_flag(name: str, value: object) -> bool:
    """Return True or False."""
    if not isinstance(value, bool | np.bool_):
        raise ValueError(f"{name} must be True or False; got {value!r}.")
    return bool(value)


def check_length(name: str, values: Array, expected: int, unit: str) -> None:
    """Refuse a vector that does not have one entry for each `unit`."""
    if len(values) != expected:
        raise ValueError(
            f"{name} has {len(values)} entries for {expected} {unit}s. "
            f"Pass one entry for each {unit}."
        )


def to_host(values: Any) -> Any:
    """Turn another library's array, on any device, into NumPy's. Leave all else.

    An array in main memory gives a view. Floats that NumPy lacks become float32. A list
    that starts with such an array gives a list of NumPy's.
    """
    if isinstance(values, np.ndarray):
        return values
    if isinstance(values, list | tuple):
        return list(map(to_host, values)) if _starts_with_foreign(values) else values
    if hasattr(values, "detach"):  # PyTorch exports neither gradients nor bfloat16
        with suppress(TypeError, AttributeError, RuntimeError):
            return values.numpy(force=True)  # much faster than the steps below
        values = values.detach()
        if re.search("bfloat16|float8", str(values.dtype)):
            values = values.float()
        values = values.cpu() if hasattr(values, "cpu") else values
    if not hasattr(values, "__dlpack__"):
        return values
    try:
        return np.from_dlpack(values, device="cpu")
    except (BufferError, TypeError, ValueError, RuntimeError):
        array = np.asarray(values)  # DLPack has neither text nor JAX's bfloat16
        is_unknown = array.dtype.kind == "V" and "float" in array.dtype.name
        return array.astype(np.float32) if is_unknown else array


def _starts_with_foreign(values: Any) -> bool:
    while isinstance(values, list | tuple) and values:
        values = values[0]
    return hasattr(values, "__dlpack__") and not isinstance(values, np.ndarray)


def as_array(name: str, values: Any) -> Array:
    """Convert a list, series, frame or any library's array, if possible as a view."""
    if type(values) is np.ndarray:
        return values
    # Testing the type first spares lists the slow import of numpy.ma.
    if not isinstance(values, list | tuple) and np.ma.is_masked(values):
        raise ValueError(f"{name} has masked entries. Fill or remove them.")
    try:
        return np.asarray(to_host(values))
    except (ValueError, TypeError, RuntimeError) as error:
        raise ValueError(f"{name} is not a rectangular array: {error}") from None


def as_numbers(name: str, values: Any) -> Array:
    """Convert to an array of real numbers in their own dtype; missing ones are NaN."""
    array = as_array(name, values)
    if array.dtype.kind in "biuf":
        return array
    if array.dtype.kind == "O":
        if set(map(type, array.flat)) == {float}:  # as from pandas' nullable floats
            return array.astype(float)
        items = [np.nan if is_missing(item) else item for item in array.flat]
        if all(isinstance(item, Real | np.bool_) for item in items):
            array = np.array(items).reshape(array.shape)
            return array.astype(float) if array.dtype.kind == "O" else array
    else:
        items = array.ravel()[:1].tolist()
    found = next((repr(item) for item in items if not isinstance(item, Real)), "none")
    raise ValueError(
        f"{name} must hold real numbers; found {found} (dtype {array.dtype}). "
        "Convert it, or leave out what is not a number."
    )


def is_missing(item: object) -> bool:
    """Tell whether an object is None or one of pandas' missing values."""
    return item is None or type(item).__name__ in ("NAType", "NaTType")


def check_weights(sample_weight: Any, n_samples: int, unit: str) -> Array | None:
    """Return a copy of the weights: finite, not negative, and not all zero."""
    if sample_weight is None:
        return None
    weights = as_numbers("sample_weight", sample_weight).astype(np.float64)
    if weights.ndim != 1:
        raise ValueError(f"sample_weight must be 1-D; got shape {weights.shape}.")
    check_length("sample_weight", weights, n_samples, unit)
    wrong = np.flatnonzero(~np.isfinite(weights) | (weights < 0))
    if wrong.size:
        raise ValueError(
            f"sample_weight[{wrong[0]}] is {weights[wrong[0]]}. "
            "Weights must be finite and not negative."
        )
    if not weights.any():
        raise ValueError(f"sample_weight is all zero. Give some {unit} a weight.")
    return weights
