"""Columns of ids: cleaning and comparing them, and their likely mistakes."""

import re
import unicodedata
from collections.abc import Iterable, Sequence
from itertools import filterfalse, islice
from pathlib import Path
from typing import NamedTuple, Self

import numpy as np

from skcmc._utils._arrays import Array
from skcmc._utils._messages import warn
from skcmc.io._cells import LINE_BREAK
from skcmc.io._coded import Coded, factorize
from skcmc.io._score_files._names import describes_a_sample, is_summary
from skcmc.io._text import check_expansion, quote

_OUTER_IDS = 500
_RENAMED = re.compile(r"(.+)(\.1|_duplicated_0)")


class PairIds(NamedTuple):
    """Pair i compares ``names[codes[i, 0]]`` with ``names[codes[i, 1]]``."""

    names: list[str]
    codes: Array

    @classmethod
    def of(cls, first: Coded, second: Coded) -> Self:
        """Give an id one code on both sides."""
        names, codes, _ = Coded.concatenate([first, second], str)
        return cls(names, codes.astype(np.int32).reshape(2, -1).T)

    def followed_by(self, other: Self) -> Self:
        """Join two lists end to end."""
        names, codes, _ = Coded.of(self.names + other.names, str)
        renumbered = codes[len(self.names) :].astype(np.int32)[other.codes]
        return type(self)(names, np.concatenate([self.codes, renumbered]))

    def numbers(self) -> Array:
        """Return one number for each pair, which only equal pairs share."""
        return self.codes[:, 0].astype(np.int64) * len(self.names) + self.codes[:, 1]


def clean_id(name: str) -> str:
    """Strip an id, and store its accents and line breaks in one way."""
    if name.isascii():
        return name.strip()
    return unicodedata.normalize("NFC", name.strip().replace(LINE_BREAK, "\n"))


def cleaned(ids: Coded) -> Coded:
    """Merge the ids that `clean_id` makes equal."""
    values = list(map(clean_id, ids.values))
    return ids if values == ids.values else ids._replace(values=values).merged()


def as_strings(ids: Coded | Sequence[str], path: Path) -> Array:
    """Return the id of each row. NumPy pads each to the length of the longest."""
    values, codes, _ = ids if isinstance(ids, Coded) else cleaned(Coded.of(ids, str))
    n_bytes = 4 * max(map(len, values)) * max(len(codes), len(values))
    check_expansion(path, n_bytes, "the ids", "Shorten the longest id.")
    return np.array(values)[codes]


def combine(columns: Iterable[Coded]) -> Array:
    """Number the distinct combinations of several columns as they first appear."""
    first, *others = columns
    codes = first.codes
    for column in others:
        _, codes = factorize(codes * len(column.values) + column.codes)
    return codes


def first_repeat(keys: Array) -> list[int]:
    """Return the first two rows that have the same key, if there are any."""
    first_rows, codes = factorize(keys)
    later = int((codes != np.arange(len(keys))).argmax())
    return [first_rows[codes[later]], later] if later else []


def are_equal(a: Coded, b: Coded) -> Array:
    """Compare two columns entry by entry."""
    in_b = {name: code for code, name in enumerate(b.values)}
    as_in_b = np.array([in_b.get(name, -1) for name in a.values], dtype=np.int32)
    return as_in_b[a.codes] == b.codes


def warn_of_ids(path: Path, probes: list[str], gallery: list[str]) -> None:
    """Look for a likely mistake among the ids that only one side has."""
    shared = set(probes) & set(gallery)
    only_probes, only_gallery = (_outer(ids, shared) for ids in (probes, gallery))
    unshared = only_probes + only_gallery
    for name in unshared:
        # Max and Min are people too, and a summary comes last.
        is_extreme = name.lower() in ("max", "min") and name == gallery[-1]
        if is_extreme or is_summary(name) or describes_a_sample(name):
            warn(
                f"{path}: {quote(name)} counts as an identity. If it sums up the "
                "others, or holds something other than scores, remove it."
            )
            break
    spellings = dict(zip(_folded(only_probes), only_probes, strict=False))
    entries = zip(_folded(gallery), gallery, strict=False) if spellings else ()
    renamed = filter(None, map(_RENAMED.fullmatch, only_gallery))
    lookalikes = {
        "{} and {} count as two identities. Begin a comment with '# '": (
            (name, name[1:])
            for name in unshared
            if name[0] == "#" and name[1:] in shared
        ),
        "the probe {} and the gallery's {} differ. If they are one, spell them alike": (
            (spellings[folded], name) for folded, name in entries if folded in spellings
        ),
        "{} and {} differ, as when pandas or R rename repeated columns. Undo that": (
            (match[1], match[0]) for match in renamed if match[1] in shared
        ),
    }
    for message, pairs in lookalikes.items():
        for pair in islice(pairs, 1):
            warn(f"{path}: {message.format(*map(quote, pair))}.")


def _outer(ids: list[str], shared: set[str]) -> list[str]:
    """Return the first and last of the unshared ids: mistakes show there too."""
    only = list(filterfalse(shared.__contains__, ids))
    del only[_OUTER_IDS:-_OUTER_IDS]
    return only


def _folded(ids: list[str]) -> list[str]:
    """Drop letter case and final dots, in one call. Text files hold no NUL."""
    text = unicodedata.normalize("NFKC", "\0".join(ids)).casefold()
    return [name.rstrip(".") for name in text.split("\0")]
