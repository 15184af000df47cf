"""Real `torch.distributed`, on the gloo backend over loopback."""

import pickle
import re
import subprocess
import sys
import warnings
from datetime import timedelta
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_equal

from skcmc import DetectionAccumulator, EmbeddingAccumulator, EvaluationWarning
from tests.accumulation.data import embeddings, images, options_of

torch = pytest.importorskip("torch")
N = 43  # which neither two nor three processes divide
ROOT = Path(__file__).parents[2]


def results(indices, gather=True):
    """Return each accumulator's rows, with ids and without."""
    found = {}
    for has_ids in (True, False):
        masks = DetectionAccumulator("coco", **options_of("segm"))
        samples = EmbeddingAccumulator(ties="first")
        for batch in np.array_split(np.array(indices, dtype=int), 3):
            y_true, y_pred = images(batch, "segm")
            for item in y_true:
                item["image_id"] = item["image_id"] if has_ids else None
            masks.update(y_true, y_pred)
            y, points = map(torch.tensor, embeddings(batch))
            samples.update(y, points, ids=batch if has_ids else None)
        detected = masks.compute(gather=gather)
        found[has_ids] = (
            detected.summary(),
            detected.rows("detection"),
            samples.compute(gather=gather).rows(),
        )
    return found


def after_a_bad_batch(rank):
    """Let one process refuse a batch, and another have a width of its own."""
    accumulator = EmbeddingAccumulator()
    if rank == 1:
        with pytest.raises(ValueError, match="In batch 0"):
            accumulator.update([0], [[np.nan]])
    accumulator.update([rank], np.ones((1, 1 + rank)))
    with pytest.raises(ValueError, match="Across the processes: the width"):
        accumulator.compute()


def work(rank, n_processes, folder):
    torch.distributed.init_process_group(
        "gloo", (folder / "store").as_uri(), timedelta(seconds=100), n_processes, rank
    )
    sampler = torch.utils.data.DistributedSampler
    share = list(sampler(range(N), shuffle=False))
    after_a_bad_batch(rank)
    with pytest.warns(EvaluationWarning, match="Left out as a DistributedSampler's"):
        padded = results(share)
    warnings.simplefilter("ignore", EvaluationWarning)
    found = {
        "padded": padded,
        "few": [results(list(sampler(range(n), shuffle=False))) for n in (1, 2)],
        "shuffled": results(list(sampler(range(N), shuffle=True)))[True],
        "one is idle": results(range(rank - 1, N, n_processes - 1) if rank else []),
        "local": results(range(N), gather=False),
    }
    torch.distributed.destroy_process_group()
    (folder / str(rank)).write_bytes(pickle.dumps(found))


@pytest.mark.parametrize("n_processes", [2, 3])
def test_every_process_gets_the_result_of_one(n_processes, tmp_path, monkeypatch):
    if sys.platform == "linux":
        monkeypatch.setenv("GLOO_SOCKET_IFNAME", "lo")
    torch.multiprocessing.spawn(work, (n_processes, tmp_path), n_processes)
    expected = results(range(N))
    with pytest.warns(EvaluationWarning, match="NaN"):
        few = [results(range(n)) for n in (1, 2)]
    for rank in range(n_processes):
        found = pickle.loads((tmp_path / str(rank)).read_bytes())
        assert_equal(found.pop("few"), few)
        assert_equal(found.pop("shuffled"), expected[True])
        assert_equal(found, dict.fromkeys(found, expected))


def test_the_plain_loop_of_the_manual():
    page = (ROOT / "docs" / "training-loops.md").read_text("utf-8")
    recipe = re.search(r"(?s)```python\n(.*?)```", page)[1]
    example = ROOT / "examples" / "training_loop.py"
    assert recipe in example.read_text("utf-8")
    out = subprocess.check_output(
        [sys.executable, "-m", "examples.training_loop"], cwd=ROOT, text=True
    )
    first, *_, last = map(float, re.findall(r"mAP (\S+)", out))
    assert first < last
