"""Sphinx settings for the manual."""

import os
import sys
from pathlib import Path
from typing import Any

import skcmc

sys.path.append(str(Path(__file__).parent / "_ext"))

project = "skcmc"
release = skcmc.__version__
extensions = [
    "myst_parser",
    "numpydoc",
    "sphinx.ext.autodoc",
    "sphinx.ext.autosummary",
    "sphinx.ext.intersphinx",
    "gallery",
    "mathml",
]
exclude_patterns = ["_build"]
templates_path = ["_templates"]
html_theme = "furo"
html_title = "skcmc"
html_static_path = ["_static"]
html_css_files = ["manual.css"]
html_math_renderer = "mathml"
html_show_copyright = False
default_role = "literal"
smartquotes = False
autodoc_typehints = "none"
myst_enable_extensions = ["dollarmath"]
myst_heading_anchors = 3

numpydoc_show_class_members = False
numpydoc_xref_param_type = True
numpydoc_xref_ignore = "all"
# numpydoc's own aliases would show as "python:int" in a build without a network.
_TYPES = [
    *("None", "bool", "int", "float", "str", "list", "tuple", "dict"),
    *("numpy.ndarray", "numpy.random.Generator", "numpy.random.RandomState"),
    *("matplotlib.axes.Axes", "matplotlib.figure.Figure", "matplotlib.lines.Line2D"),
    *(f"skcmc.{name}" for name in [*skcmc.__all__, "io.ScoreTable"]),
]
_TERMS = ["array-like", "callable", "estimator", "iterable", "mapping", "sequence"]
numpydoc_xref_aliases = {path.split(".")[-1]: f":obj:`~{path}`" for path in _TYPES}
numpydoc_xref_aliases |= {term: f":term:`{term}`" for term in _TERMS}

# Only a build that is told that it has a network fetches the other manuals' indexes.
if os.environ.get("SKCMC_DOCS_ONLINE") or os.environ.get("READTHEDOCS"):
    intersphinx_mapping = {
        "python": ("https://docs.python.org/3/", None),
        "numpy": ("https://numpy.org/doc/stable/", None),
        "sklearn": ("https://scikit-learn.org/stable/", None),
        "matplotlib": ("https://matplotlib.org/stable/", None),
    }
    intersphinx_timeout = 10
else:
    suppress_warnings = ["ref.term"]


def skip_inherited(app: Any, what: str, name: str, member: Any, *_: Any) -> bool | None:
    """Leave out scikit-learn's own methods, whose links lead into its manual."""
    return str(getattr(member, "__module__", "")).startswith("sklearn") or None


def setup(app: Any) -> None:
    app.connect("autodoc-skip-member", skip_inherited)
