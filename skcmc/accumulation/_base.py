"""What both accumulators do: count each sample once, in an order that is fixed."""

from __future__ import annotations

import sys
from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from copy import deepcopy
from typing import Any, Generic, Protocol, Self, TypeVar

import numpy as np

from skcmc._storage import State, Stored, _schema
from skcmc._utils._arrays import Array
from skcmc._utils._messages import Message, option, parts_of, warn
from skcmc._utils._printing import describe_counts
from skcmc._utils._validation import check_flag, to_host


class Batch(Protocol):
    """Validated samples in main memory, which nothing modifies."""

    @property
    def ids(self) -> list[Any]:
        """The id of each sample, or None."""

    def form(self) -> dict[str, Any]:
        """Return what all batches must share, by its name in a message."""

    def take(self, rows: Array) -> Self:
        """Return some samples."""

    def difference(self, row: int, other: Self, other_row: int) -> str | None:
        """Compare two samples: "truth" or "output" if that differs beyond rounding."""

    @classmethod
    def join(cls, batches: Sequence[Self]) -> Self:
        """Concatenate one or more batches."""

    def state(self) -> State:
        """Return plain values, for a pickle."""

    @classmethod
    def from_state(cls, state: State) -> Self:
        """Undo `state`."""


B = TypeVar("B", bound=Batch)


class _Samples(Generic[B]):
    """Batches without repeats. `noun` is what a sample is called."""

    def __init__(self, noun: str, check_input: bool) -> None:
        self._noun, self._check_input = noun, check_input
        self._form: dict[str, Any] = {}
        self._places: dict[Any, tuple[B, int]] = {}  # where each id first stands
        self.batches: list[B] = []
        self.size = 0

    def add(self, batch: B, outputs_may_differ: bool = False) -> None:
        """Keep the samples that are new. After an error, nothing has changed."""
        form = batch.form()
        _check_form(form, self._form)
        new: dict[Any, tuple[B, int]] = {}
        kept = []
        for row, key in enumerate(batch.ids):
            if first := self._places.get(key) or new.get(key):
                self._check_repeat(batch, row, first, outputs_may_differ)
                continue
            kept.append(row)
            if key is not None:
                new[key] = batch, row
        if kept:
            is_whole = len(kept) == len(batch.ids)
            self.batches.append(batch if is_whole else batch.take(np.array(kept)))
            self._form |= form
            self._places |= new
            self.size += len(kept)

    def joined(self) -> B | None:
        """Return all samples in the order in which they came, if there are any."""
        return self.batches[0].join(self.batches) if self.batches else None

    def _check_repeat(
        self, batch: B, row: int, first: tuple[B, int], outputs_may_differ: bool
    ) -> None:
        difference = batch.difference(row, *first)
        problem = (
            f"{self._noun} {row} has the id {batch.ids[row]!r}, which came before "
        )
        if difference == "truth":
            raise ValueError(
                problem + "with another truth. Give each an id that is unique in the "
                "whole data set."
            )
        if difference and self._check_input and not outputs_may_differ:
            raise ValueError(
                problem + "with another output of the model. Call reset() after each "
                "epoch, and put the model in evaluation mode. To keep the first "
                "output, pass " + option("check_input", False) + "."
            )


class Accumulator(Stored, ABC, Generic[B]):
    """Collects batches, to evaluate them together."""

    _noun: str
    _batch_type: type[B]

    def __init__(self, gather: bool, options: dict[str, Any]) -> None:
        self._gather = check_flag("gather", gather)
        self._options = {
            name: value if callable(value) else deepcopy(to_host(value))
            for name, value in options.items()
        }
        self.reset()

    def __len__(self) -> int:
        return self._samples.size

    def __repr__(self) -> str:
        return f"<{type(self).__name__}: {describe_counts({self._noun: len(self)})}>"

    def reset(self) -> None:
        """Forget all batches, as at the end of an epoch."""
        self._samples, self._n_updates = self._no_samples(), 0

    def merge(self, *others: Self) -> Self:
        """Add what other accumulators have collected. They stay as they are.

        Parameters
        ----------
        *others : accumulators
            Of this class, and with the same options.

        Returns
        -------
        self
            This accumulator. After an error, it is as it was.
        """
        for number, other in enumerate(others):
            if type(other) is not type(self) or other._settings() != self._settings():
                raise ValueError(
                    f"merge takes a {type(self).__name__} with this one's options, "
                    f"{self._settings()}, but argument {number} is not one."
                )
        merged = self._no_samples()
        for number, each in enumerate((self, *others)):
            if (batch := each._samples.joined()) is not None:
                with _errors_starting(f"In accumulator {number}: "):
                    merged.add(batch)
        self._samples = merged
        return self

    def _update(self, *arguments: Any) -> None:
        with _errors_starting(f"In batch {self._n_updates}: "):
            self._samples.add(self._read(*arguments))
        self._n_updates += 1

    @abstractmethod
    def _read(self, *arguments: Any) -> B:
        """Validate and copy the arguments of `update`."""

    def _all_samples(self, gather: bool | None) -> B | None:
        """Return the samples of all processes, in the order in which they came."""
        batch = self._samples.joined()
        gather = self._gather if gather is None else check_flag("gather", gather)
        parts = _from_all_processes(batch) if gather else [batch]
        if len(parts) == 1:
            return batch
        batches = [part for part in parts if part is not None]
        samples = self._no_samples()
        if batches:
            with _errors_starting("Across the processes: "):
                # A model's output for a sample can depend on the rest of its batch.
                samples.add(_interleaved(batches), outputs_may_differ=True)
        if len(batches) == len(parts) and (n := _count_padding(batches)):
            warn(
                f"Left out as a DistributedSampler's padding: "
                f"{describe_counts({self._noun: n})}, judging by the content alone. "
                f"To be sure, give each {self._noun} an id."
            )
            return samples.batches[0].take(np.arange(samples.size - n))
        return samples.joined()

    def _no_samples(self) -> _Samples[B]:
        return _Samples(self._noun, self._options.get("check_input", True))

    def _settings(self) -> dict[str, str]:
        """Spell the options in a way that is the same in every process."""
        return {k: getattr(v, "__name__", repr(v)) for k, v in self._options.items()}

    def _state(self) -> State:
        batch = self._samples.joined()
        return _schema.ACCUMULATOR.dump(self, samples=batch and batch.state())

    def _restore(self, state: State) -> None:
        vars(self).update(_schema.ACCUMULATOR.load(state))
        self._samples = self._no_samples()
        if state["samples"] is not None:
            self._samples.add(self._batch_type.from_state(state["samples"]))


def order_of_ids(batch: Batch) -> list[int] | None:
    """Return the rows by ascending id, or None if they are to stay as they are."""
    ids = batch.ids
    if None in ids:
        return None
    rows = list(range(len(ids)))
    try:
        order = sorted(rows, key=ids.__getitem__)
    except TypeError:  # such as numbers and text
        order = sorted(rows, key=lambda row: repr(ids[row]))
    return None if order == rows else order


@contextmanager
def _errors_starting(start: str) -> Iterator[None]:
    try:
        yield
    except ValueError as error:
        raise ValueError(Message(start, *parts_of(error))) from None


def _check_form(form: dict[str, Any], before: dict[str, Any]) -> None:
    for name, value in form.items():
        if before.get(name, value) != value:
            raise ValueError(
                f"{name} is {value!r} here, but {before[name]!r} in the batches "
                "before. Give every batch the same form."
            )


def _from_all_processes(batch: B | None) -> list[B | None]:
    """Return each process's batch. torch is used only if it is already imported."""
    distributed = sys.modules.get("torch.distributed")
    if not (
        distributed and distributed.is_available() and distributed.is_initialized()
    ):
        return [batch]
    parts: list[B | None] = [None] * distributed.get_world_size()
    distributed.all_gather_object(parts, batch)
    return parts


def _interleaved(batches: list[B]) -> B:
    """Undo a sampler's dealing of the samples to the processes in turn."""
    form: dict[str, Any] = {}
    for batch in batches:
        _check_form(batch.form(), form)
        form |= batch.form()
    turns = np.concatenate([np.arange(len(batch.ids)) for batch in batches])
    return batches[0].join(batches).take(np.argsort(turns, kind="stable"))


def _count_padding(batches: list[B]) -> int:
    """Count the samples without an id that even out a `DistributedSampler`'s shares.

    To add n, it gives the first samples of the first n processes to the last n as their
    last.
    """
    if len({len(batch.ids) for batch in batches}) > 1:
        return 0
    last = len(batches[0].ids) - 1
    for n in range(len(batches) - 1, 0, -1):
        if all(
            late.ids[last] is None and not late.difference(last, early, 0)
            for late, early in zip(batches[-n:], batches[:n], strict=True)
        ):
            return n
    return 0
