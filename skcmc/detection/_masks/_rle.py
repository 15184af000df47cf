"""Masks as runs of pixels, and COCO's compressed RLE, for many masks at once.

Pixels are numbered down each column in turn, and counts of background and of the mask
take turns. From the fourth on, each is written as its difference from the last but
one. A number takes five bits a character, the lowest first; a sixth bit says that more
follow, and the last character holds the sign.
"""

from collections.abc import Callable, Collection, Iterator, Sized
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from skcmc._utils._arrays import Array, reduce_runs, run_starts, running_total

PIXEL_BITS = 31  # `mask << PIXEL_BITS | pixel` orders the pixels of many masks
_BATCH = 2**18
_ZERO, _MORE = ord("0"), 32
_MOST_CHARACTERS = 7  # of one number
_REMEDY = " Encode the mask again, at the size that is stated."


class Faults(NamedTuple):
    """Raises errors of this `kind`. `place` says where a row's mask is in the input."""

    place: Callable[[int], str]
    kind: type[ValueError] = ValueError

    def among(self, rows: Array | range) -> "Faults":
        """Return the same for a subset, whose row i is ``rows[i]`` here."""
        return Faults(lambda row: self.place(int(rows[row])), self.kind)

    def refuse(self, is_wrong: Any, problem: str | Callable[[int], str]) -> None:
        """Raise for the first row that is flagged, if any."""
        if is_wrong.any():
            row = int(is_wrong.argmax())
            raise self.error(row, problem if isinstance(problem, str) else problem(row))

    def error(self, row: int, problem: str) -> ValueError:
        """Return the error about one row."""
        return self.kind(f"{self.place(row)}: " + problem)


class Runs(NamedTuple):
    """Where each run starts and stops, and how many runs each mask has."""

    starts: Array
    stops: Array
    sizes: Array

    @classmethod
    def united(cls, starts: Array, stops: Array, n_masks: int) -> "Runs":
        """Merge runs that may touch or be empty, given as sorted keys."""
        is_first = np.ones(len(starts) + 1, dtype=bool)
        is_first[1:-1] = starts[1:] > stops[:-1]
        starts, stops = starts[is_first[:-1]], stops[is_first[1:]]
        is_filled = stops > starts
        starts, stops = starts[is_filled], stops[is_filled]
        sizes = np.diff(starts.searchsorted(np.arange(n_masks + 1) << PIXEL_BITS))
        return cls(starts & 2**PIXEL_BITS - 1, stops & 2**PIXEL_BITS - 1, sizes)

    def strings(self, totals: Array) -> list[str]:
        """Return the compressed RLE of masks with `totals` pixels."""
        flips = np.column_stack([self.starts, self.stops]).ravel()
        has_tail = reduce_runs(np.maximum, self.stops, self.sizes, 0) < totals
        flips = np.insert(flips, 2 * np.cumsum(self.sizes)[has_tail], totals[has_tail])
        counts, sizes = np.diff(flips, prepend=0), 2 * self.sizes + has_tail
        counts[run_starts(sizes)] = flips[run_starts(sizes)]
        return encode(counts, sizes)

    def measures(self, heights: Array) -> tuple[Array, Array]:
        """Return each mask's number of pixels, and its corners, or zeros if empty."""
        n_pixels, corners = np.zeros(len(heights)), np.zeros((len(heights), 4))
        rows = np.flatnonzero(self.sizes)
        sizes, heights = self.sizes[rows], heights[rows].astype(self.starts.dtype)
        firsts, lengths = run_starts(sizes), self.stops - self.starts
        n_pixels[rows] = np.add.reduceat(lengths, firsts, dtype=lengths.dtype)
        each = np.repeat(heights, sizes)
        tops = self.starts - (self.starts / each).astype(each.dtype) * each  # a fast %
        bottom = np.maximum.reduceat(tops + lengths, firsts)
        # A run that goes on in the next column touches both borders.
        top = np.minimum.reduceat(tops, firsts) * (bottom <= heights)
        left = self.starts[firsts] // heights
        right = (self.stops[firsts + sizes - 1] - 1) // heights + 1
        corners[rows] = np.column_stack([left, top, right, np.minimum(bottom, heights)])
        return n_pixels, corners

    def shared_with(self, others: "Runs", partners: Array) -> Array:
        """Count the pixels that each mask shares with its partner among `others`."""
        flips = others._flips(np.arange(len(others.sizes)))
        covered = np.repeat(running_total(others.stops - others.starts), 2)[1:-1]
        # The pixels covered up to a point rise with a slope of 0 or 1: this is exact.
        before = np.interp(self._flips(partners), flips, covered)
        return reduce_runs(np.add, before[1::2] - before[::2], self.sizes, 0)

    def _flips(self, numbers: Array) -> Array:
        """Return the starts and stops in turn, as keys of masks with these numbers."""
        keys = np.repeat(numbers * 2.0**PIXEL_BITS, self.sizes)
        flips = np.empty(2 * len(keys))
        np.add(keys, self.starts, out=flips[::2])
        np.add(keys, self.stops, out=flips[1::2])
        return flips


def runs_of_bitmap(bitmap: Array) -> Runs:
    """Return the runs of one boolean array. Only its bounding box is scanned."""
    rows = np.flatnonzero(bitmap.any(axis=1))
    if not rows.size:
        return Runs(rows, rows, np.zeros(1, dtype=np.intp))
    band = bitmap[rows[0] : rows[-1] + 1]
    columns = np.flatnonzero(band.any(axis=0))
    framed = np.zeros((len(columns), len(band) + 2), dtype=bool)
    framed[:, 1:-1] = band.T[columns]
    x, y = np.divmod(np.flatnonzero(framed[:, 1:] != framed[:, :-1]), len(band) + 1)
    flips = columns[x] * len(bitmap) + y + rows[0]
    return Runs.united(flips[::2], flips[1::2], 1)


def batches(weights: Array) -> Iterator[slice]:
    """Cut a list into chunks of about `_BATCH` in total weight, to fit the cache."""
    totals = run_starts(weights + 1)
    cuts = np.flatnonzero(np.diff(totals // _BATCH, prepend=-1)).tolist()
    return (slice(*ends) for ends in pairwise([*cuts, len(weights)]))


def lengths_of(items: Collection[Sized]) -> Array:
    """Return the length of each string, or other item."""
    return np.fromiter(map(len, items), np.intp, len(items))


def split(text: bytes, bounds: Array) -> list[str]:
    """Cut ASCII text into strings."""
    whole = text.decode()
    return [whole[start:stop] for start, stop in pairwise(bounds.tolist())]


def encode(counts: Array, sizes: Array) -> list[str]:
    """Compress plain RLE, of which each mask has `sizes` counts."""
    numbers = counts.astype(np.int32)
    numbers[2:] -= counts[:-2]
    heads = (run_starts(sizes)[:, None] + np.arange(3))[np.arange(3) < sizes[:, None]]
    numbers[heads] = counts[heads]
    widths = np.ones(len(numbers), dtype=np.intp)
    longer = [np.flatnonzero((numbers < -16) | (numbers > 15))]
    while (rows := longer[-1]).size:
        widths[rows] += 1
        rest = numbers[rows] >> 5 * len(longer)
        longer.append(rows[(rest < -16) | (rest > 15)])
    places = running_total(widths)
    codes = np.empty(places[-1], dtype=np.uint8)
    codes[places[:-1]] = numbers & 31
    for digit, rows in enumerate(longer, 1):
        at = places[rows] + digit
        codes[at - 1] |= _MORE
        codes[at] = numbers[rows] >> 5 * digit & 31
    return split((codes + _ZERO).tobytes(), places[running_total(sizes)])


def decode(strings: Array, totals: Array, faults: Faults) -> Runs:
    """Return the runs of masks with `totals` pixels. None of the runs is empty."""
    numbers, sizes, is_odd, tails = _numbers(strings, faults)
    rows = np.flatnonzero(sizes)
    firsts = run_starts(sizes)[rows]
    lasts = firsts + sizes[rows] - 1
    leads, numbers[2 * firsts] = numbers[2 * firsts], 0
    gaps, lengths = (_accumulated(numbers[kind::2], firsts) for kind in (0, 1))
    tails[rows] += gaps[lasts]
    tails *= is_odd
    gaps[firsts] = leads
    stops = _accumulated(gaps + lengths, firsts)
    starts = stops - lengths

    # A sum that overflows turns negative too.
    shortest = lengths.min(initial=1)
    if min(shortest, *(v.min(initial=0) for v in (gaps, starts, stops, tails))) < 0:
        signs = gaps | lengths | starts | stops
        is_wrong = (reduce_runs(np.minimum, signs, sizes, 0) < 0) | (tails < 0)
        faults.refuse(is_wrong, "the RLE has a negative or huge count." + _REMEDY)
    tails[rows] += stops[lasts]
    faults.refuse(
        tails != totals,
        lambda row: (
            f"the RLE's counts add up to {tails[row]} pixels, but its size "
            f"has {totals[row]}." + _REMEDY
        ),
    )
    if shortest > 0:
        return Runs(starts, stops, sizes)
    kept = np.flatnonzero(lengths)
    sizes = np.diff(kept.searchsorted(running_total(sizes)))
    return Runs(starts[kept], stops[kept], sizes)


def _numbers(strings: Array, faults: Faults) -> tuple[Array, Array, Array, Array]:
    """Decode the characters into numbers, without undoing their differences.

    Returns all the pairs of a gap and a run, flat, and for each string its number of
    pairs, whether one number is left over, and its last number.
    """
    listed = strings.tolist()
    lengths = lengths_of(listed)
    faults.refuse(lengths == 0, "the RLE has no counts." + _REMEDY)
    bounds, text = running_total(lengths), "".join(listed)

    def damaged(position: int) -> ValueError:
        row = int(bounds.searchsorted(position, "right")) - 1
        return faults.error(
            row,
            f"the RLE is damaged or cut short at character {position - bounds[row]} of "
            f"{listed[row]!r:.40}. Encode the mask again, and decode bytes as ASCII.",
        )

    codes = np.frombuffer(text.encode(errors="backslashreplace"), np.uint8) - _ZERO
    if not text.isascii() or codes.max() >= 2 * _MORE:
        raise damaged(next(at for at, c in enumerate(text) if not "0" <= c <= "o"))
    goes_on, ends = codes >= _MORE, bounds[1:] - 1
    if goes_on[ends].any():
        raise damaged(ends[goes_on[ends].argmax()])

    # Each number is built at its last character, whose 5 bits are sign-extended. Most
    # have one or two characters, so those are done for all at once.
    wide = codes.astype(np.int16)
    short = (wide << 11) >> 11
    short[1:] += (wide[:-1] >> 5) * (31 * short[1:] + wide[:-1] - _MORE)
    numbers, is_last = short.astype(np.int32), ~goes_on
    at = np.flatnonzero(goes_on[:-2] & goes_on[1:-1] & is_last[2:]) + 2
    for digit in range(2, _MOST_CHARACTERS + 1):
        if not at.size:
            break
        high = numbers[at]
        if digit >= _MOST_CHARACTERS - 1:
            is_huge = (high < -(2**26)) | (high >= 2**26) | (digit == _MOST_CHARACTERS)
            if is_huge.any():
                raise damaged(at[is_huge.argmax()])
        numbers[at] = high * 32 + (codes[at - digit] & 31)
        at = at[goes_on[at - digit - 1]]

    n_numbers = np.add.reduceat(is_last.view(np.uint8), bounds[:-1], dtype=np.uint32)
    sizes, is_odd = n_numbers.astype(np.intp) // 2, n_numbers % 2 == 1
    is_last[ends[is_odd]] = False
    paired = numbers.take(is_last.nonzero()[0], mode="wrap")  # the fastest mode
    return paired, sizes, is_odd, numbers[ends].astype(np.int64)


def _accumulated(values: Array, firsts: Array) -> Array:
    """Return cumulative sums that restart at `firsts`. This overwrites `values`."""
    values[firsts[1:]] -= np.add.reduceat(values, firsts, dtype=values.dtype)[:-1]
    return np.cumsum(values, dtype=values.dtype)
