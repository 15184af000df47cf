"""How strong evidence must be for a refusal, or for a warning."""

import math
import unicodedata
from typing import NoReturn

from skcmc._utils._messages import option, warn

# A call makes several checks, and should refuse good input only once in a million.
P_REFUSE, P_WARN = 2e-7, 1e-3


def refuse(message: str, error: type[ValueError] = ValueError) -> NoReturn:
    """Raise a `ValueError` that also says how to turn the checks off."""
    raise error(
        message
        + " To take the input as it is, pass "
        + option("check_input", False)
        + "."
    )


def report(p_value: float, message: str) -> bool:
    """Refuse or warn if `p_value` is small enough. Return whether it warned."""
    if p_value <= P_REFUSE:
        refuse(message)
    if p_value <= P_WARN:
        warn(message)
    return p_value <= P_WARN


def binomial_tail(k: int, n: int, p: float) -> float:
    """Return the chance of `k` or more successes, or 1 if `k` is not above the mean."""
    if k <= n * p:
        return 1.0
    return sum(
        math.exp(log_comb(n, i) + i * math.log(p) + (n - i) * math.log1p(-p))
        for i in range(k, n + 1)
    )


def normal_tail(z: float) -> float:
    """Return the chance that a standard normal variable exceeds `z`."""
    return math.erfc(z / math.sqrt(2)) / 2


def log_comb(n: int, k: int) -> float:
    """Return the logarithm of the binomial coefficient."""
    return math.lgamma(n + 1) - math.lgamma(k + 1) - math.lgamma(n - k + 1)


def loose_spelling(name: str) -> str:
    """Normalise letter case and width, spaces, underscores and a final full stop.

    A single character keeps its case, which is its meaning in text recognition.
    """
    words = unicodedata.normalize("NFKC", name).replace("_", " ").split()
    normalised = " ".join(words).rstrip(". ")
    return normalised.casefold() if len(normalised) > 1 else normalised or name
