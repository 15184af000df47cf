"""The module paths that pickles of formats 1 and 2 name, but which are gone."""

import sys
from collections import namedtuple
from importlib.machinery import ModuleSpec
from types import ModuleType, SimpleNamespace
from typing import Any

_PATHS = """
    _comparison _pickling _resampling _warnings
    _scores _scores._distances _scores._fusion _scores._pairwise _scores._products
    _scores._search _scores._sweep
    detection._area_range detection._boxes detection._curves detection._geometry
    detection._matches detection._ordering detection._threshold_metrics
    detection._upright_boxes
    identification._cmc identification._open_set identification._open_set_metrics
    identification._probe_table identification._ranks
    io._boxes io._boxes._classes io._boxes._names io._scores io._scores._table
    verification._counts verification._operating_point verification._pairs
""".split()  # noqa: SIM905
# The private classes of format 1. The migrations only read their fields.
_CLASSES = """
    AreaRange Blocks BoxColumns Chunk ColumnFuser Curves Gallery Heads Images Matches
    MetricDistances OpenSet Pairs Probes ProbeTable ProductDistances TabulatedRanks
    TiedRanks _Reread
""".split()  # noqa: SIM905
_DICTS = ("Categories", "Names")


class RetiredModules:
    """A finder and loader for `sys.meta_path`. It acts only when pickle imports one."""

    def find_spec(self, name: str, path: Any, target: Any = None) -> ModuleSpec | None:
        """Claim a retired path."""
        if name.startswith("skcmc.") and name.removeprefix("skcmc.") in _PATHS:
            return ModuleSpec(name, self, is_package=True)  # type: ignore[arg-type]
        return None

    def create_module(self, spec: ModuleSpec) -> None:
        """Ask for a plain module."""

    def exec_module(self, module: ModuleType) -> None:
        """Let the module look its names up."""
        vars(module)["__getattr__"] = _look_up


def _look_up(name: str) -> Any:
    """Return the public object of that name, or a bare class for a private one."""
    if name == "blank":
        return _blank
    if name == "Counts":
        return namedtuple(name, "costs tp fp")
    if name in _CLASSES or name in _DICTS:
        return type(name, (dict if name in _DICTS else SimpleNamespace,), {})
    package = sys.modules["skcmc"]
    for home in (package, package.io):
        if name in home.__all__:
            return getattr(home, name)
    raise AttributeError(name)


def _blank(name: str) -> Any:
    """Return an instance of a public class, for pickle to fill."""
    return object.__new__(_look_up(name))
