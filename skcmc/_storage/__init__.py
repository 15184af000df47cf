"""How public objects are pickled: under their public names, and as plain states."""

from typing import Any, ClassVar, TypeVar

from skcmc._storage._migrations import FORMAT, migrate, with_added_parameters
from skcmc._storage._schema import Record, State

__all__ = ["State", "Stored", "StoredParameters", "StoredResult", "public", "required"]

T = TypeVar("T")


def public(value: T) -> T:
    """Give a class or a function its public path, so that its module may move."""
    is_io = value.__module__.startswith("skcmc.io.")
    value.__module__ = "skcmc.io" if is_io else "skcmc"
    return value


class Stored:
    """A public class that pickles as a format number and a plain `State`.

    It names its `_record` in the schema, or overrides `_state` and `_restore`.
    """

    _record: ClassVar[Record]

    def __getstate__(self) -> tuple[int, State]:
        return FORMAT, self._state()

    def __setstate__(self, stored: Any) -> None:
        migrate(self, stored, self._restore)

    def _state(self) -> State:
        return self._record.dump(self)

    def _restore(self, state: State) -> None:
        vars(self).update(self._record.load(state))


class StoredResult(Stored):
    """A result, which also keeps the warnings of its evaluation."""

    _warnings: tuple[str, ...] = ()

    def __getstate__(self) -> tuple[int, State]:
        return FORMAT, self._state() | {"warnings": self._warnings}

    def __setstate__(self, stored: Any) -> None:
        def restore(state: State) -> None:
            self._restore(state)
            self._warnings = state.get("warnings", ())

        migrate(self, stored, restore)


class StoredParameters:
    """A scorer or an estimator that gains the parameters which its pickle predates."""

    def __setstate__(self, state: State) -> None:
        restore = getattr(super(), "__setstate__", vars(self).update)
        restore(with_added_parameters(self, state))


def required(field: T | None, purpose: str) -> T:
    """Return a field of a result, unless it was pickled before that was kept."""
    if field is None:
        raise ValueError(
            f"This result was pickled without what {purpose} needs. Evaluate again."
        )
    return field
