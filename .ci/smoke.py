"""Check an installed skcmc that has no extras."""

from importlib.resources import files
from importlib.util import find_spec

import skcmc

assert find_spec("matplotlib") is None
assert "site-packages" in skcmc.__file__
assert files("skcmc").joinpath("py.typed").is_file()
assert files("skcmc").joinpath("report", "report.html").is_file()
assert all(getattr(skcmc, name) for name in skcmc.__all__)
assert all(getattr(skcmc.io, name) for name in skcmc.io.__all__)
assert skcmc.cmc_rank_k([0, 1], [[0.9, 0.1], [0.6, 0.4]]) == 0.5
