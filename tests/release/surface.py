"""The public names, parameters, defaults and flags of the skcmc that is imported."""

import contextlib
import inspect
import io
import re

import skcmc
import skcmc.io
from skcmc._cli import main

# Functions return these. Users read them, but never call their constructors.
_RETURNED = ("Result", "Boxes", "Menagerie", "Breakdown", "Point", "ScoreTable")


def surface():
    """Map each name to its parameters, written as in a signature, and each flag."""
    names = {}
    for module in (skcmc, skcmc.io):
        for name in module.__all__:
            value, path = getattr(module, name), f"{module.__name__}.{name}"
            names[path] = "" if name.endswith(_RETURNED) else _parameters(value)
            for member in _own_members(value):
                names[f"{path}.{member}"] = _parameters(getattr(value, member, None))
    for command in ("cmc", "detect"):
        names |= {f"skcmc {command} {flag}": "" for flag in _flags(command)}
    return dict(sorted(names.items()))


def modules():
    """Map each public function and class to the module under which it pickles."""
    return {
        f"{package.__name__}.{name}": getattr(package, name).__module__
        for package in (skcmc, skcmc.io)
        for name in package.__all__
        if not name.startswith("read_")  # no scorer or search holds a reader
    }


def _own_members(value):
    """List what users may use of a class, but for what it inherits from elsewhere."""
    ours = [c for c in getattr(value, "__mro__", ()) if c.__module__[:5] == "skcmc"]
    members = {name for c in ours for name in (*vars(c), *inspect.get_annotations(c))}
    return [
        name
        for name in members
        if name == "__call__" or not (name.startswith(("_", "set_")) or name[-1] == "_")
    ] + ["set_score_request"] * ("get_metadata_routing" in members)


def _parameters(value):
    if not callable(value) or (inspect.isclass(value) and issubclass(value, Exception)):
        return ""
    words = []
    for p in inspect.signature(value).parameters.values():
        if p.kind is p.KEYWORD_ONLY and "*" not in words:
            words.append("*")
        if p.kind is p.VAR_KEYWORD:
            words.append("**")
        else:
            words.append(p.name if p.default is p.empty else f"{p.name}={p.default!r}")
    return " ".join(words)


def _flags(command):
    with (
        contextlib.redirect_stdout(io.StringIO()) as out,
        contextlib.suppress(SystemExit),
    ):
        main([command, "--help"])
    return re.findall(r"(?m)^  (--[a-z-]+)", out.getvalue())
