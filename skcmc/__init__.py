"""Judge recognition and detection systems, the scikit-learn way."""

import sys

import lazy_loader

from skcmc._storage._retired_modules import RetiredModules

__version__ = "0.2.0"

# The public names are listed in __init__.pyi. They load on first use, so that
# `skcmc --help` does not wait for scikit-learn.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
# `from skcmc import *` must not hide the standard library's io.
__all__ = [name for name in __all__ if name != "io"]

sys.meta_path.append(RetiredModules())  # for older pickles
