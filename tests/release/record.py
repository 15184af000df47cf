"""Record what a release promises: ``python -m tests.release.record FOLDER``.

Run it in a checkout of the release, on the lower bounds of its dependencies: a newer
NumPy opens older pickles, but not the other way round.
"""

import json
import lzma
import pickle
import sys
import tempfile
from pathlib import Path

from tests.release.stored import answers, build
from tests.release.surface import modules, surface

if __name__ == "__main__":
    target = Path(sys.argv[1])
    target.mkdir(exist_ok=True)
    with tempfile.TemporaryDirectory() as folder:
        objects = build(Path(folder))
    stored = {
        name: (pickle.dumps(value), answers(value)) for name, value in objects.items()
    }
    (target / "stored.pickle.xz").write_bytes(lzma.compress(pickle.dumps(stored)))
    for name, listing in (("surface", surface()), ("modules", modules())):
        (target / f"{name}.json").write_text(json.dumps(listing, indent=0) + "\n")
