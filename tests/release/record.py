"""Record what a release stores: ``python -m tests.release.record FOLDER``.

Run it in a checkout of the release, on the lower bounds of its dependencies: a newer
NumPy opens older pickles, but not the other way round.
"""

import json
import lzma
import pickle
import sys
import tempfile
from pathlib import Path

import skcmc.io
from tests.release.stored import answers, build

if __name__ == "__main__":
    target = Path(sys.argv[1])
    target.mkdir(exist_ok=True)
    with tempfile.TemporaryDirectory() as folder:
        objects = build(Path(folder))
    stored = {
        name: (pickle.dumps(value), answers(value)) for name, value in objects.items()
    }
    (target / "stored.pickle.xz").write_bytes(lzma.compress(pickle.dumps(stored)))
    modules = {
        f"{package.__name__}.{name}": getattr(package, name).__module__
        for package in (skcmc, skcmc.io)
        for name in package.__all__
        if not name.startswith("read_")  # no scorer or search holds a reader
    }
    (target / "modules.json").write_text(json.dumps(modules, indent=0) + "\n")
