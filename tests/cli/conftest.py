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
        assert self.status == 0, self.err
        return json.loads(self.out)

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
