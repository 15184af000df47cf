"""How results are pickled. Pickles name `blank`, so it never moves."""

from importlib import import_module
from typing import Any, ClassVar

from skcmc._storage._migrations import FORMAT, migrate
from skcmc._storage._schema import Record, State

__all__ = ["State", "Stored", "blank"]


class Stored:
    """A public class that pickles as a format number and a plain `State`.

    It names its `_record` in the schema, or overrides `_state` and `_restore`.
    """

    _record: ClassVar[Record]

    def __reduce__(self) -> tuple[Any, ...]:
        public = next(c for c in type(self).__mro__ if c.__module__[:6] == "skcmc.")
        return blank, (public.__name__,), self.__getstate__()

    def __getstate__(self) -> tuple[int, State]:
        return FORMAT, self._state()

    def __setstate__(self, stored: Any) -> None:
        self._restore(migrate(type(self).__name__, stored))

    def _state(self) -> State:
        return self._record.dump(self)

    def _restore(self, state: State) -> None:
        vars(self).update(self._record.load(state))


def blank(name: str) -> Any:
    """Return an instance of a public class, for pickle to fill."""
    package = import_module("skcmc")
    return object.__new__(getattr(package, name, None) or getattr(package.io, name))
