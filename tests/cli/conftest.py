import json
from pathlib import Path
from typing import NamedTuple

import pytest

from skcmc._cli import main


class Outcome(NamedTuple):
    status: int
    out: str
    err: str

    @property
    def models(self):
        """The objects of --json, without their settings."""
        assert self.status == 0, self.err
        return [
            {key: value for key, value in model.items() if key != "settings"}
            for model in json.loads(self.out)
        ]

    @property
    def settings(self):
        return [model["settings"] for model in json.loads(self.out)]

    @property
    def error(self):
        """The one line of a failed run."""
        assert (self.status, self.out) == (1, "")
        (line,) = self.err.splitlines()
        assert line.startswith("skcmc: error: ")
        return line


@pytest.fixture
def run(capsys, tmp_path, monkeypatch):
    """Run a command line, split at spaces, in a folder with some small files."""
    monkeypatch.chdir(tmp_path)
    Path("good.csv").write_text(",a,b,c\na,0.9,0.1,0.2\nb,0.3,0.8,0.4\nc,0.5,0.6,0.7\n")
    Path("poor.csv").write_text(",a,b,c\na,0.9,0.1,0.2\nb,0.8,0.7,0.4\nc,0.5,0.6,0.7\n")
    Path("pairs.txt").write_text("a a 0.9\na b 0.6\nb b 0.5\nc a 0.1\n")

    def run(command, *more):
        status = main([*command.split(), *map(str, more)])
        return Outcome(status, *capsys.readouterr())

    return run


@pytest.fixture
def box_files(run):
    files = {
        "truth/1.txt": "cat 0 0 39 39\n$dog$ 100 100 139 139\n",
        "exact/1.txt": "cat 0.9 0 0 39 39\n$dog$ 0.8 100 100 139 139\n",
        "loose/1.txt": "cat 0.9 0 0 39 24\nbird 0.5 0 0 9 9\n",
        "labels/1.txt": "0 0.5 0.5 0.2 0.2\n",
        "found/1.txt": "1 0.9 0.5 0.5 0.2 0.2\n",
        "names.txt": "cat\n",
        "other.txt": "dog\ncat\n",
    }
    box = {"image_id": 1, "category_id": 1, "bbox": [0, 0, 40, 40]}
    files["found.json"] = json.dumps([box | {"bbox": [0, 0, 40, 25], "score": 0.9}])
    files["truth.json"] = json.dumps(
        {
            "images": [{"id": 1}],
            "categories": [{"id": 1, "name": "cat"}],
            "annotations": [box | {"id": 1}],
        }
    )
    for name, text in files.items():
        Path(name).parent.mkdir(exist_ok=True)
        Path(name).write_text(text)
