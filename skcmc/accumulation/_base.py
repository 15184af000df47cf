"""What both accumulators do: count each sample once, in an order that is fixed."""

from __future__ import annotations

import sys
from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Any, Generic, Protocol, Self, TypeVar

import numpy as np

from skcmc._storage import State, Stored, _schema
from skcmc._utils._arrays import Array
from skcmc._utils._messages import Message, option, parts_of
from skcmc._utils._printing import describe_counts
from skcmc._utils._validation import check_flag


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
        for name, value in form.items():
            if self._form.get(name, value) != value:
                raise ValueError(
                    f"{name} is {value!r} here, but {self._form[name]!r} in the "
                    "batches before. Give every batch the same form."
                )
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
        self._gather, self._options = check_flag("gather", gather), options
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
        parts = [each._samples.joined() for each in (self, *others)]
        self._samples = self._combined(parts, "accumulator")
        return self

    def _update(self, *arguments: Any) -> None:
        try:
            self._samples.add(self._read(*arguments))
        except ValueError as error:
            start = f"In batch {self._n_updates}: "
            raise ValueError(Message(start, *parts_of(error))) from None
        self._n_updates += 1

    @abstractmethod
    def _read(self, *arguments: Any) -> B:
        """Validate and copy the arguments of `update`."""

    def _all_samples(self, gather: bool | None) -> B | None:
        """Return the samples of all processes, in the order of their ids."""
        batch = self._samples.joined()
        gather = self._gather if gather is None else check_flag("gather", gather)
        parts = _from_all_processes(batch) if gather else [batch]
        if len(parts) > 1:
            parts = _without_padding(parts)
            batch = self._combined(parts, "process").joined()
        if batch is None:
            return None
        keys: list[Any] = batch.ids
        if None not in keys:
            # Ids of several types, such as numbers and text, are sorted as text.
            keys = keys if len(set(map(type, keys))) == 1 else list(map(str, keys))
        elif any(key is not None for key in keys):
            return batch
        else:  # a sampler deals the samples to the processes in turn
            keys = [n for part in parts if part for n in range(len(part.ids))]
        order = sorted(range(len(keys)), key=keys.__getitem__)
        return batch if order == list(range(len(keys))) else batch.take(np.array(order))

    def _combined(self, parts: list[B | None], source: str) -> _Samples[B]:
        samples = self._no_samples()
        for number, part in enumerate(parts):
            try:
                if part is not None:
                    # A model's output for a sample can depend on the rest of its batch.
                    samples.add(part, outputs_may_differ=source == "process")
            except ValueError as error:
                start = f"In {source} {number}: "
                raise ValueError(Message(start, *parts_of(error))) from None
        return samples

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


def _without_padding(parts: list[B | None]) -> list[B | None]:
    """Drop the samples with which a `DistributedSampler` evens out the processes.

    To add n, it gives the first samples of the first n processes to the last n as their
    last. Without ids, these are known by their content.
    """
    batches = [part for part in parts if part is not None]
    if len(batches) < len(parts) or len({len(b.ids) for b in batches}) > 1:
        return parts
    last = len(batches[0].ids) - 1

    def repeats(late: B, early: B) -> bool:
        if (key := late.ids[last]) is not None:
            return key == early.ids[0] and late.difference(last, early, 0) != "truth"
        return not late.difference(last, early, 0)

    for start in range(1, len(batches)):
        if all(map(repeats, batches[start:], batches)):
            rest = (b.take(np.arange(last)) if last else None for b in batches[start:])
            return [*batches[:start], *rest]
    return parts
