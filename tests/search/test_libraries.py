"""A short script does not wait for libraries that it has no use for."""

import os
import subprocess
import sys
from pathlib import Path

SLOW_TO_IMPORT = {"sklearn", "scipy", "joblib", "threadpoolctl", "tqdm", "pandas"}
SCRIPT = """
import sys
import numpy as np
import skcmc

rng = np.random.default_rng(0)
y, labels = np.arange(2100) % 50, np.arange(2100) // 42
scores = rng.integers(9, size=(2100, 2100), dtype=np.int8) + (y[:, None] == labels)
skcmc.cmc_rank_k(y, scores, labels=labels)
y, scores = y[:50], scores[:50]
for evaluate in (skcmc.evaluate_identification, skcmc.evaluate_verification):
    evaluate(y, scores, labels=labels, exclude=scores == 0).summary()
skcmc.evaluate_reid(y, -scores, labels=labels).summary()
skcmc.evaluate_verification([0, 1, 1], [0.1, 0.5, 0.7]).summary()
print(*sys.modules)
"""


def run(script, **variables):
    return subprocess.check_output(
        [sys.executable, "-c", script],
        cwd=Path(__file__).parents[2],
        env=os.environ | variables,
        text=True,
    ).split()


def test_slow_libraries_stay_unloaded():
    assert not SLOW_TO_IMPORT.intersection(run(SCRIPT))


LONGEST_READS = """
import numpy as np
import skcmc

class Table:
    shape, longest = (600, 600), 0

    def __getitem__(self, rows):
        scores = np.eye(600)[rows]
        self.longest = max(self.longest, len(scores))
        return scores

for _ in range(2):
    skcmc.cmc_rank_k(range(600), table := Table(), check_input=False)
    print(table.longest)
    import sklearn
"""


def test_working_memory_is_the_same_before_sklearn_is_imported():
    before, after = map(int, run(LONGEST_READS, SKLEARN_WORKING_MEMORY="1"))
    assert before == after <= 2**20 / (8 * 600)
